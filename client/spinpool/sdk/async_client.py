"""The SDK for asyncio. Every method is that of `Client` or `Job`, awaited."""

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
    def __init__(self, transport: AsyncTransport, ticket: Ticket) -> None:
        self.id, self._run, self._ticket = ticket.id, transport.run, ticket

    def __repr__(self) -> str:
        return f"AsyncJob({self.id!r})"

    async def status(self) -> Status:
        return await self._run(self._ticket.status())

    async def result(self, timeout: float | None = None) -> Result:
        return await self._run(self._ticket.result(timeout))

    async def cancel(self, *, patience: float | None = None) -> bool:
        return await self._run(self._ticket.cancel(patience))

    async def stop(self) -> None:
        await self._run(self._ticket.stop())

    async def summary(self) -> JobSummary:
        return await self._run(self._ticket.summary())

    async def discard(self) -> None:
        await self._run(self._ticket.discard())


class AsyncClient:
    """Takes any number of calls at once. Cancelling a task that is in `sample` cancels its job."""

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
        await self.transport.close()

    async def sample(
        self,
        h: ArrayLike,
        edges: ArrayLike = (),
        J: ArrayLike = (),
        *,
        vartype: Vartype = "SPIN",
        offset: ArrayLike = 0.0,
        timeout: float | None = None,
        **settings: Unpack[Settings],
    ) -> Result:
        terms = problem_terms(h, edges, J, vartype, offset)
        return await self.transport.run(operations.sample(terms, settings, timeout, _FIRST_WAIT_SECONDS))

    async def submit(
        self,
        h: ArrayLike,
        edges: ArrayLike = (),
        J: ArrayLike = (),
        *,
        vartype: Vartype = "SPIN",
        offset: ArrayLike = 0.0,
        **settings: Unpack[Settings],
    ) -> AsyncJob:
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
        terms = model_terms(W, U, L, visible)
        return await self.transport.run(operations.sample(terms, settings, timeout, _FIRST_WAIT_SECONDS))

    def job(self, job_id: str) -> AsyncJob:
        return AsyncJob(self.transport, Ticket(job_id))

    async def jobs(self, **query: Unpack[JobQuery]) -> list[JobInfo]:
        return await self.transport.run(operations.jobs(query))

    async def cancel_all(self, *, label: str | None = None, user: str = "") -> int:
        return await self.transport.run(operations.cancel_all(label, user))

    async def samplers(self) -> dict[str, SamplerInfo]:
        return await self.transport.run(operations.samplers())

    async def status(self) -> PoolStatus:
        return await self.transport.run(operations.status())

    async def usage(self, user: str = "") -> Account:
        return await self.transport.run(operations.usage(user))
