"""Processes for work that would hold the GIL, and so every other user's requests. Run this to be one.

They speak the compact encoding over pipes, since the standard process pools would use pickle.
"""

import asyncio
import struct
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, TypeVar

from spinpool.model.errors import PoolError, PoolUnavailable, ProblemDetails
from spinpool.wire.packing import pack, unpack
from spinpool_server.holdings import Holdings

_MOST_HELPERS = 4
_IDLE_SECONDS = 300  # then a helper goes, and its memory with it
_LENGTH = struct.Struct("<Q")
_PIECE_BYTES = 2**20
_QUICK_RESULT_BYTES = 200_000  # bits, which are some 4 MB of JSON

Value = TypeVar("Value")


class _Helper:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process
        self.retirement: asyncio.TimerHandle | None = None

    async def exchange(self, message: bytes) -> Any:
        ours, theirs = self.process.stdin, self.process.stdout
        assert ours and theirs
        ours.write(_LENGTH.pack(len(message)))
        for first in range(0, len(message), _PIECE_BYTES):
            ours.write(message[first : first + _PIECE_BYTES])
            await ours.drain()
        (size,) = _LENGTH.unpack(await theirs.readexactly(_LENGTH.size))
        return unpack(await theirs.readexactly(size))

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            self.process.kill()


class Helpers:
    """A user has one helper and one thread at a time, so no one user can take them all."""

    def __init__(self) -> None:
        self._idle: list[_Helper] = []
        self._free, self._turns = (
            asyncio.Semaphore(_MOST_HELPERS),
            defaultdict[str, asyncio.Lock](asyncio.Lock),
        )
        self._thread_turns, self._waiting = defaultdict[str, asyncio.Lock](asyncio.Lock), Holdings()

    async def in_thread(self, user: str, function: Callable[..., Value], *args: object) -> Value:
        """For work that is short, or that lets go of the GIL."""
        async with self._thread_turns[user]:
            return await asyncio.to_thread(function, *args)

    async def call(self, user: str, function: Callable[..., object], *args: object) -> Any:
        with self._waiting.holding(user, sum(len(arg) for arg in args if isinstance(arg, bytes))):
            return await self._call(user, function, args)

    async def on_result(self, user: str, function: Callable[..., object], *args: object, size: int) -> Any:
        """Work on a result of `size` bytes, which stays in this process if the result is small."""
        if size < _QUICK_RESULT_BYTES:
            return function(*args)
        return await self.call(user, function, *args)

    async def _call(self, user: str, function: Callable[..., object], args: tuple[object, ...]) -> Any:
        async with self._turns[user], self._free:
            helper = await self._take()
            try:
                value, refusal = await helper.exchange(
                    pack([f"{function.__module__}:{function.__name__}", args])
                )
            except BaseException as error:
                helper.stop()
                if isinstance(error, EOFError | ConnectionError):
                    raise PoolError("the server failed on this request, perhaps for lack of memory") from None
                raise
            helper.retirement = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._retire, helper)
            self._idle.append(helper)
        if refusal:
            raise PoolError.from_details(ProblemDetails.model_validate(refusal))
        return value

    async def _take(self) -> _Helper:
        while self._idle:
            helper = self._idle.pop()
            assert helper.retirement
            helper.retirement.cancel()
            if helper.process.returncode is None:
                return helper
        pipe = asyncio.subprocess.PIPE
        try:
            command = sys.executable, "-P", "-m", __name__
            return _Helper(
                await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, limit=_PIECE_BYTES)
            )
        except OSError as error:
            raise PoolUnavailable(f"the server cannot start a helper process: {error}") from None

    def _retire(self, helper: _Helper) -> None:
        self._idle.remove(helper)
        helper.stop()


def _answer(message: bytes) -> bytes:
    name, args = unpack(message)
    try:
        return pack([resolve_name(name)(*args), None])
    except PoolError as error:
        return pack([None, error.details()])


def _serve() -> None:
    """Until the server's end of the pipe closes."""
    asked, answers = sys.stdin.buffer, sys.stdout.buffer
    with suppress(KeyboardInterrupt, BrokenPipeError):
        while header := asked.read(_LENGTH.size):
            answer = _answer(asked.read(*_LENGTH.unpack(header)))
            answers.writelines([_LENGTH.pack(len(answer)), answer])
            answers.flush()
            del answer


if __name__ == "__main__":
    _serve()
