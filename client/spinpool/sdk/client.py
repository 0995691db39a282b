"""The SDK: numpy in, numpy out."""

from collections.abc import Mapping
from typing import Any, Self, Unpack

from numpy.typing import ArrayLike

from spinpool.model.arguments import Settings, problem_terms
from spinpool.model.problem import Vartype
from spinpool.model.progress import ProgressBar
from spinpool.model.result import Result, SamplerInfo
from spinpool.model.sampling import Sampling
from spinpool.sdk import operations
from spinpool.sdk.discovery import find_pool
from spinpool.sdk.operations import JobQuery, Ticket
from spinpool.sdk.transport import Transport
from spinpool.wire.jobs import JobInfo, Status
from spinpool.wire.status import JobSummary, PoolStatus
from spinpool.wire.users import Account


class Job:
    """A job on the pool. `Client.job(id)` finds it again from any process."""

    def __init__(self, transport: Transport, ticket: Ticket) -> None:
        self.id, self._run, self._ticket = ticket.id, transport.run, ticket

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    def status(self) -> Status:
        return self._run(self._ticket.status())

    def result(self, timeout: float | None = None) -> Result:
        """Wait for the result. Raises `JobFailed` or `JobCancelled`; `WaitTimeout` leaves the job open."""
        with ProgressBar() as bar:
            return self._run(self._ticket.result(timeout, bar))

    def cancel(self, *, patience: float | None = None) -> bool:
        """True if the job is now cancelled, False if it had already ended another way."""
        return self._run(self._ticket.cancel(patience))

    def stop(self) -> None:
        """Have a `solve` job end now, with its best so far as its result. Other samplers refuse."""
        self._run(self._ticket.stop())

    def summary(self) -> JobSummary:
        """The job's state, with its diagnostics and a histogram of its energies in place of the samples."""
        return self._run(self._ticket.summary())

    def discard(self) -> None:
        """Free the storage that the finished job's result takes on the pool."""
        self._run(self._ticket.discard())


class Client(Sampling):
    """A connection to a pool, safe to share between threads and forked processes.

    `url` and `token` default to SPINPOOL_URL and SPINPOOL_TOKEN, then to your `spinpool login` or
    `spinpool up`. Calls ride out `patience` seconds of an unreachable or busy pool, and never run twice.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = 120) -> None:
        self.url, self.token = find_pool(url, token)
        self.transport = Transport(self.url, self.token, patience)

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def __deepcopy__(self, _: object) -> Self:
        """A connection is shared, not copied. scikit-learn copies an estimator's parameters."""
        return self

    def close(self) -> None:
        self.transport.close()

    def _sample(self, terms: dict[str, Any], settings: Mapping[str, Any], timeout: float | None) -> Result:
        with ProgressBar() as bar:
            return self.transport.run(operations.sample(terms, settings, timeout, bar=bar))

    def submit(
        self,
        h: ArrayLike,
        edges: ArrayLike = (),
        J: ArrayLike = (),
        *,
        vartype: Vartype = "SPIN",
        offset: ArrayLike = 0.0,
        **settings: Unpack[Settings],
    ) -> Job:
        """Like `sample`, but return as soon as the job is stored. Its result stays for a week."""
        terms = problem_terms(h, edges, J, vartype, offset)
        return Job(self.transport, self.transport.run(operations.submit(terms, settings)))

    def job(self, job_id: str) -> Job:
        return Job(self.transport, Ticket(job_id))

    def jobs(self, **query: Unpack[JobQuery]) -> list[JobInfo]:
        """Your jobs, newest first, without their results. A job must meet every filter that is given.

        Args:
            limit: The most to return, from 1 to 1,000. The default is 100.
            before: The id of the last job of the page before.
            user: For the admin: whose jobs, or `"*"` for everyone's.
            label: A part of the label, in any letter case.
            status: One status, such as `"failed"`, or a list of them.
            sampler: The sampler that was asked for.
            converged: True or False, for only the Monte Carlo results with that verdict.
        """
        return self.transport.run(operations.jobs(query))

    def cancel_all(self, *, label: str | None = None, user: str = "") -> int:
        """Cancel your queued and running jobs, and return how many there were.

        Args:
            label: Only the jobs with exactly this label. Unlike in `jobs`, a part of one does not match.
            user: For the admin: whose jobs. Without it, the admin too cancels only their own.
        """
        return self.transport.run(operations.cancel_all(label, user))

    def samplers(self) -> dict[str, SamplerInfo]:
        return self.transport.run(operations.samplers())

    def status(self) -> PoolStatus:
        """The queues and the workers."""
        return self.transport.run(operations.status())

    def usage(self, user: str = "") -> Account:
        """Your quota, and what you have spent of it."""
        return self.transport.run(operations.usage(user))
