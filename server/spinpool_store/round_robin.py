"""Lets users take turns in the event loop, however many tasks each of them has."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class RoundRobin:
    def __init__(self, at_once: int = 1) -> None:
        self._at_once, self._front = at_once, asyncio.Semaphore(at_once)
        self._lines = WeakValueDictionary[Hashable, asyncio.Semaphore]()

    @asynccontextmanager
    async def held(self, user: Hashable) -> AsyncIterator[None]:
        """`at_once` tasks may be inside, and no more than that many of a user's are ahead of another's."""
        async with self._lines.setdefault(user, asyncio.Semaphore(self._at_once)), self._front:
            yield

    async def turn(self, user: Hashable) -> None:
        """Await this before a step of work, so that each round of the loop has at most one such step."""
        async with self.held(user):
            await asyncio.sleep(0)
