"""Takes a user's slow work out of the event loop."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from spinpool_server.sharing.memory_budget import MemoryBudget
from spinpool_server.subprocesses import SubprocessPool
from spinpool_store.pieces import Buffer

_QUICK_RESULT_BYTES = 200_000  # bits, which are some 4 MB of JSON

Value = TypeVar("Value")


class Offloader:
    """A user has one subprocess and one thread at a time, so no one user can take them all."""

    def __init__(self) -> None:
        self._subprocesses, self._waiting = SubprocessPool(), MemoryBudget()
        self._subprocess_locks = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._thread_locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def in_thread(self, user: str, function: Callable[..., Value], *args: object) -> Value:
        """For work that is short, or that lets go of the GIL."""
        async with self._thread_locks[user]:
            return await asyncio.to_thread(function, *args)

    async def in_subprocess(self, user: str, function: Callable[..., object], *args: object) -> Any:
        with self._waiting.reserve(user, sum(len(arg) for arg in args if isinstance(arg, Buffer))):
            async with self._subprocess_locks[user]:
                return await self._subprocesses.call(function, *args)

    async def on_result(self, user: str, function: Callable[..., object], *args: object, size: int) -> Any:
        """Work on a result of `size` bytes, which stays in this process if the result is small."""
        if size < _QUICK_RESULT_BYTES:
            return function(*args)
        return await self.in_subprocess(user, function, *args)
