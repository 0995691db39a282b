"""A client for a pool, and the jobs that it submits."""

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
    """A job on a pool. Get one from `Client.submit`, or from `Client.job` in any process.

    Attributes:
        id (str): The job's id. Keep it to find the job again later.

    Examples:
        >>> import spinpool
        >>> with spinpool.Client() as pool:
        ...     job = pool.submit([0, 0], [[0, 1]], [-1], seed=0)
        ...     result = pool.job(job.id).result()
        ...     print(job.status(), result.samples.shape)
        done (100, 2)
    """

    def __init__(self, transport: Transport, ticket: Ticket) -> None:
        self.id, self._run, self._ticket = ticket.id, transport.run, ticket

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    def status(self) -> Status:
        """Return `"queued"`, `"running"`, `"done"`, `"failed"` or `"cancelled"`."""
        return self._run(self._ticket.status())

    def result(self, timeout: float | None = None) -> Result:
        """Wait for the job to end, and return its result.

        Args:
            timeout: The most seconds to wait. By default there is no limit.

        Raises:
            WaitTimeout: `timeout` ran out. The job goes on, so you can wait again.
            JobFailed: The job gave no result, for example because its chains did not converge.
            InvalidRequest: The worker found that the sampler cannot take this problem.
            JobCancelled: The job was cancelled.
            ResultExpired: The pool no longer keeps the result.
            JobNotFound: You have no job with this id.
        """
        with ProgressBar() as bar:
            return self._run(self._ticket.result(timeout, bar))

    def cancel(self, *, patience: float | None = None) -> bool:
        """Cancel the job, if it is still queued or running.

        Args:
            patience: The most seconds to keep trying if the pool is unreachable or busy. The client's own
                `patience` is the default, and the upper limit.

        Returns:
            True if the job is now cancelled, and False if it had already finished or failed.
        """
        return self._run(self._ticket.cancel(patience))

    def stop(self) -> None:
        """End a job of the `solve` sampler now, with the best states so far as its result.

        Raises:
            InvalidRequest: The job uses another sampler. Use `cancel` for those.
        """
        self._run(self._ticket.stop())

    def summary(self) -> JobSummary:
        """Return the job's state, diagnostics and a histogram of its energies, without the samples."""
        return self._run(self._ticket.summary())

    def discard(self) -> None:
        """Delete the finished job's result from the pool, to free your share of its storage."""
        self._run(self._ticket.discard())


class Client(Sampling):
    """A connection to a pool, which is a server that samples for a whole lab.

    It has the same `sample`, `sample_model` and `samplers` as an `Engine`. It can also `submit` a job and
    collect the result later. Threads and forked processes can share one client. Use it in a `with` block, or
    call `close` when you are done.

    Args:
        url: The pool's address, such as `"http://127.0.0.1:8765"`. The default is the environment variable
            `SPINPOOL_URL`. If that is not set, it is the pool of your `spinpool login` or of your running
            `spinpool up`, whichever came later.
        token: Your secret token. The default is `SPINPOOL_TOKEN`, or else the token that one of those two
            commands saved for this address.
        patience: For how many seconds a call keeps trying while the pool is unreachable or busy. Trying again
            does not queue a job twice. An address that has never answered is tried for two seconds only.

    Raises:
        PoolUnavailable: No `url` was given, and no pool was found.
        BadToken: No token was given or found for the address.

    Examples:
        With `spinpool up` running, or after `spinpool login`:

        >>> import spinpool
        >>> with spinpool.Client() as pool:
        ...     result = pool.sample([0, 0], [[0, 1]], [-1], num_reads=50, seed=0)
        >>> result.samples.shape
        (50, 2)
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
        """Close the connections to the pool. Submitted jobs go on."""
        self.transport.close()

    def _sample(self, terms: dict[str, Any], settings: Mapping[str, Any], timeout: float | None) -> Result:
        with ProgressBar() as bar:
            return self.transport.run(operations.sample(terms, settings, timeout, bar=bar))

    def submit(
        self,
        h: ArrayLike | None = None,
        edges: ArrayLike = (),
        J: ArrayLike = (),
        *,
        vartype: Vartype = "SPIN",
        offset: ArrayLike = 0.0,
        **settings: Unpack[Settings],
    ) -> Job:
        """Queue a job, and return without waiting for its samples. Use it for long jobs.

        Args:
            h: The fields, as in `sample`.
            edges: The pairs of coupled variables, as in `sample`.
            J: The couplings, as in `sample`.
            vartype: `"SPIN"` or `"BINARY"`.
            offset: A constant that is added to every energy.
            **settings: The keywords of `sample`. Here `keep_seconds` is a week by default, and at most 90
                days.

        Returns:
            The job. Its `result` method waits for the samples.

        Raises:
            InvalidRequest: An argument is wrong or too large.
            QuotaExceeded: Your quota does not cover the job.
            NoWorker: No running worker offers the sampler.

        Examples:
            >>> import spinpool
            >>> with spinpool.Client() as pool:
            ...     job = pool.submit([0, 0], [[0, 1]], [-1], seed=0, label="first try")
            ...     print(job.result().samples.shape)
            (100, 2)
        """
        terms = problem_terms(h, edges, J, vartype, offset)
        return Job(self.transport, self.transport.run(operations.submit(terms, settings)))

    def job(self, job_id: str) -> Job:
        """Return the job with this id. A wrong id raises `JobNotFound` only when the job is used."""
        return Job(self.transport, Ticket(job_id))

    def jobs(self, **query: Unpack[JobQuery]) -> list[JobInfo]:
        """List your jobs, newest first, without their results.

        Args:
            **query: Any of the filters below. A job must pass every filter that you give.

        Other Parameters:
            limit (int): The most jobs to return, from 1 to 1,000. The default is 100.
            before (str): List only jobs that are older than the one with this id. Use it to get the next
                page.
            label (str | None): Text that the label must contain, in upper or lower case.
            status (str | list[str] | None): One status, such as `"failed"`, or a list of them.
            sampler (str | None): The sampler that was asked for.
            converged (bool | None): List only Monte Carlo jobs that converged (True) or did not (False).
            user (str): For the admin: whose jobs to list, or `"*"` for everyone's.

        Examples:
            >>> import spinpool
            >>> with spinpool.Client() as pool:
            ...     result = pool.submit([0.5], label="Scan 7").result()
            ...     print([(job.label, job.status) for job in pool.jobs(label="scan 7", limit=1)])
            [('Scan 7', 'done')]
        """
        return self.transport.run(operations.jobs(query))

    def cancel_all(self, *, label: str | None = None, user: str = "") -> int:
        """Cancel your queued and running jobs.

        Args:
            label: Cancel only the jobs with exactly this label. Unlike in `jobs`, part of a label does not
                match.
            user: For the admin: whose jobs to cancel. By default the admin too cancels only their own.

        Returns:
            How many jobs were cancelled.
        """
        return self.transport.run(operations.cancel_all(label, user))

    def samplers(self) -> dict[str, SamplerInfo]:
        """Return a description of each sampler that the pool has, by the sampler's name."""
        return self.transport.run(operations.samplers())

    def status(self) -> PoolStatus:
        """Return the lengths of the pool's queues, its workers, and your next unfinished jobs."""
        return self.transport.run(operations.status())

    def usage(self, user: str = "") -> Account:
        """Return your quota, and how much of it you have spent.

        Args:
            user: For the admin: the name of another user to report on.
        """
        return self.transport.run(operations.usage(user))
