"""Requests that wait for a job's end. Each holds a connection, so a user has only so many."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext

from fastapi import Request

from spinpool.model.limits import BRIEF_WAIT_SECONDS
from spinpool_server.sharing.connections import connection_of
from spinpool_server.sharing.shares import Shares

USER_WAITS = 1000
_MOST_WAITS = 10_000


class Waits:
    def __init__(self, connections: int) -> None:
        advice = f"wait for fewer jobs at once, or for no more than {BRIEF_WAIT_SECONDS:g} second at a time"
        self._shares = Shares(min(connections // 2, _MOST_WAITS), USER_WAITS, "requests waiting", advice)

    def place(self, user: str, seconds: float) -> AbstractContextManager[None]:
        return self._shares.place(user) if seconds > BRIEF_WAIT_SECONDS else nullcontext()


@asynccontextmanager
async def until_caller_leaves(request: Request) -> AsyncIterator[None]:
    """Ends the block early, with no error, if the connection closes."""
    limit = asyncio.timeout(None)
    try:
        async with limit:
            with connection_of(request.scope).watched(lambda: limit.reschedule(0)):
                yield
    except TimeoutError:
        if not limit.expired():
            raise
