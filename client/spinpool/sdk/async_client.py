"""The client for asyncio. Every method is that of `Client` or `Job`, awaited."""

from typing import Self, Unpack

from numpy.typing import ArrayLike

from spinpool.model.arguments import Settings, model_terms, problem_terms
from spinpool.model.problem import Vartype
from spinpool.model.result import Result, SamplerInfo
from spinpool.sdk import operations
from spinpool.sdk.discovery import find_pool
from spinpool.sdk.operations import JobQuery, Ticket
from spinpool.sdk.transport import AsyncTransport
from spinpool.wire.jobs import JobInfo, Status
from spinpool.wire.status import JobSummary, PoolStatus
from spinpool.wire.users import Account

_FIRST_WAIT_SECONDS = 0.1  # short, so that many calls are soon all queued and can be cancelled


class AsyncJob:
    """A `Job` whose methods are awaited. Get one from `AsyncClient.submit` or `AsyncClient.job`.

    Attributes:
        id (str): The job's id. Keep it to find the job again later.

    Examples:
        >>> import asyncio
        >>> import spinpool
        >>> async def main():
        ...     async with spinpool.AsyncClient() as pool:
        ...         job = await pool.submit([0, 0], [[0, 1]], [-1], seed=0)
        ...         return await job.result()
        >>> asyncio.run(main()).samples.shape
        (100, 2)
    """

    def __init__(self, transport: AsyncTransport, ticket: Ticket) -> None:
        self.id, self._run, self._ticket = ticket.id, transport.run, ticket

    def __repr__(self) -> str:
        return f"AsyncJob({self.id!r})"

    async def status(self) -> Status:
        """Return the job's status. See `Job.status`."""
        return await self._run(self._ticket.status())

    async def result(self, timeout: float | None = None) -> Result:
        """Wait for the job to end, and return its result. See `Job.result`."""
        return await self._run(self._ticket.result(timeout))

    async def cancel(self, *, patience: float | None = None) -> bool:
        """Cancel the job. See `Job.cancel`."""
        return await self._run(self._ticket.cancel(patience))

    async def stop(self) -> None:
        """End a job of the `solve` sampler with its best states so far. See `Job.stop`."""
        await self._run(self._ticket.stop())

    async def summary(self) -> JobSummary:
        """Return the job's state and diagnostics, without the samples. See `Job.summary`."""
        return await self._run(self._ticket.summary())

    async def discard(self) -> None:
        """Delete the finished job's result from the pool. See `Job.discard`."""
        await self._run(self._ticket.discard())


class AsyncClient:
    """A `Client` for asyncio, which can have any number of calls under way at once.

    Cancelling a task that is waiting in `sample` cancels its job. In a notebook, `await` the methods
    directly.

    Args:
        url: The pool's address. The default is found as for `Client`.
        token: Your secret token. The default is found as for `Client`.
        patience: For how many seconds a call keeps trying while the pool is unreachable or busy.

    Examples:
        >>> import asyncio
        >>> import spinpool
        >>> async def main():
        ...     async with spinpool.AsyncClient() as pool:
        ...         return await asyncio.gather(pool.sample([0.5], beta=1), pool.sample([0.5], beta=2))
        >>> [result.beta for result in asyncio.run(main())]
        [1.0, 2.0]
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = 120) -> None:
        self.url, self.token = find_pool(url, token)
        self.transport = AsyncTransport(self.url, self.token, patience)

    def __repr__(self) -> str:
        return f"AsyncClient({self.url!r})"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the connections to the pool. Submitted jobs go on."""
        await self.transport.close()

    async def sample(
        self,
        h: ArrayLike | None = None,
        edges: ArrayLike = (),
        J: ArrayLike = (),
        *,
        vartype: Vartype = "SPIN",
        offset: ArrayLike = 0.0,
        timeout: float | None = None,
        **settings: Unpack[Settings],
    ) -> Result:
        """Draw samples from the Boltzmann distribution. See `Client.sample`."""
        terms = problem_terms(h, edges, J, vartype, offset)
        return await self.transport.run(operations.sample(terms, settings, timeout, _FIRST_WAIT_SECONDS))

    async def submit(
        self,
        h: ArrayLike | None = None,
        edges: ArrayLike = (),
        J: ArrayLike = (),
        *,
        vartype: Vartype = "SPIN",
        offset: ArrayLike = 0.0,
        **settings: Unpack[Settings],
    ) -> AsyncJob:
        """Queue a job, and return without waiting for its samples. See `Client.submit`."""
        terms = problem_terms(h, edges, J, vartype, offset)
        return AsyncJob(self.transport, await self.transport.run(operations.submit(terms, settings)))

    async def sample_model(
        self,
        W: ArrayLike,
        U: ArrayLike | None = None,
        L: ArrayLike | None = None,
        visible: ArrayLike | None = None,
        *,
        timeout: float | None = None,
        **settings: Unpack[Settings],
    ) -> Result:
        """Draw samples of a Boltzmann machine that is given as matrices. See `Client.sample_model`."""
        terms = model_terms(W, U, L, visible)
        return await self.transport.run(operations.sample(terms, settings, timeout, _FIRST_WAIT_SECONDS))

    def job(self, job_id: str) -> AsyncJob:
        """Return the job with this id. It sends no request, so it is not awaited."""
        return AsyncJob(self.transport, Ticket(job_id))

    async def jobs(self, **query: Unpack[JobQuery]) -> list[JobInfo]:
        """List your jobs, newest first. See `Client.jobs` for the filters."""
        return await self.transport.run(operations.jobs(query))

    async def cancel_all(self, *, label: str | None = None, user: str = "") -> int:
        """Cancel your queued and running jobs. See `Client.cancel_all`."""
        return await self.transport.run(operations.cancel_all(label, user))

    async def samplers(self) -> dict[str, SamplerInfo]:
        """Return a description of each sampler that the pool has, by the sampler's name."""
        return await self.transport.run(operations.samplers())

    async def status(self) -> PoolStatus:
        """Return the pool's queues and workers. See `Client.status`."""
        return await self.transport.run(operations.status())

    async def usage(self, user: str = "") -> Account:
        """Return your quota, and how much of it you have spent. See `Client.usage`."""
        return await self.transport.run(operations.usage(user))
