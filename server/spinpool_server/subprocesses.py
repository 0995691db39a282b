"""Processes for work that would hold the GIL, and so every other user's requests. Run this to be one.

The standard process pools would use pickle. A message here is a list of values, each in a frame of its own:
bytes as they are, so that they can pass in pieces, and anything else in the compact encoding.
"""

import asyncio
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, BinaryIO

from spinpool.model.errors import PoolError, PoolUnavailable, ProblemDetails
from spinpool.wire.packing import pack, unpack
from spinpool_store.pieces import PIECE_BYTES, Buffer, pieces_of

_MOST_SUBPROCESSES = 4
_IDLE_SECONDS = 300  # then a subprocess goes, and its memory with it
_FRAME = struct.Struct("<Q??")  # its length, whether it is packed, and whether more follow


def _encode(values: Sequence[object]) -> Iterator[bytes | memoryview]:
    for count, value in enumerate(values, 1):
        data = value if isinstance(value, Buffer) else pack(value)
        yield _FRAME.pack(len(data), data is not value, count < len(values))
        yield from pieces_of(data)


class _Subprocess:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self.process = process
        self.retirement: asyncio.TimerHandle | None = None

    async def exchange(self, message: Sequence[object]) -> list[Any]:
        ours, theirs = self.process.stdin, self.process.stdout
        assert ours and theirs
        for piece in _encode(message):
            ours.write(piece)
            await ours.drain()
        values, has_more = [], True
        while has_more:
            size, is_packed, has_more = _FRAME.unpack(await theirs.readexactly(_FRAME.size))
            data = bytearray()
            while len(data) < size:
                data += await theirs.readexactly(min(size - len(data), PIECE_BYTES))
            values.append(unpack(data) if is_packed else data)
        return values

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            self.process.kill()


class SubprocessPool:
    def __init__(self) -> None:
        self._idle: list[_Subprocess] = []
        self._free = asyncio.Semaphore(_MOST_SUBPROCESSES)

    async def call(self, function: Callable[..., object], *args: object) -> Any:
        """Bytes come back as a bytearray, and a tuple as a list."""
        async with self._free:
            child = await self._take()
            try:
                kind, *values = await child.exchange([f"{function.__module__}:{function.__name__}", *args])
            except BaseException as error:
                child.stop()
                if isinstance(error, EOFError | ConnectionError):
                    raise PoolError("the server failed on this request, perhaps for lack of memory") from None
                raise
            child.retirement = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._retire, child)
            self._idle.append(child)
        if kind == "error":
            raise PoolError.from_details(ProblemDetails.model_validate(values[0]))
        return values if kind == "tuple" else values[0]

    async def _take(self) -> _Subprocess:
        while self._idle:
            child = self._idle.pop()
            assert child.retirement
            child.retirement.cancel()
            if child.process.returncode is None:
                return child
        pipe = asyncio.subprocess.PIPE
        try:
            command = sys.executable, "-P", "-m", __name__
            return _Subprocess(
                await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, limit=PIECE_BYTES)
            )
        except OSError as error:
            raise PoolUnavailable(f"the server cannot start a subprocess: {error}") from None

    def _retire(self, child: _Subprocess) -> None:
        self._idle.remove(child)
        child.stop()


def _read_message(pipe: BinaryIO) -> Iterator[Any]:
    has_more = True
    while has_more:
        size, is_packed, has_more = _FRAME.unpack(pipe.read(_FRAME.size))
        if len(data := pipe.read(size)) < size:
            raise EOFError
        yield unpack(data) if is_packed else data


def _answer(name: str, *args: object) -> list[object]:
    try:
        value = resolve_name(name)(*args)
    except PoolError as error:
        return ["error", error.details()]
    return ["tuple", *value] if isinstance(value, tuple) else ["value", value]


def _serve() -> None:
    """Until the server's end of the pipe closes."""
    with suppress(KeyboardInterrupt, BrokenPipeError, EOFError, struct.error):
        while True:
            sys.stdout.buffer.writelines(_encode(_answer(*_read_message(sys.stdin.buffer))))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
