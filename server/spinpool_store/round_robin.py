"""Lets users take turns in the event loop, however many tasks each of them has."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class RoundRobin:
    def __init__(self) -> None:
        self._lines, self._front = WeakValueDictionary[Hashable, asyncio.Lock](), asyncio.Lock()

    @asynccontextmanager
    async def held(self, user: Hashable) -> AsyncIterator[None]:
        """One task at a time is inside, and only one of each user's waits to be the next."""
        async with self._lines.setdefault(user, asyncio.Lock()), self._front:
            yield

    async def turn(self, user: Hashable) -> None:
        """Await this before a step of work, so that each round of the loop has at most one such step."""
        async with self.held(user):
            await asyncio.sleep(0)
