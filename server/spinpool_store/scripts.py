"""Runs the Lua scripts. Each change of a job's state is one of them, so none can be seen half done.

The runners use redis-py's connections directly: its client and pool cost more per call than a small job
does. Every script is safe to repeat, and a second try replaces a connection that a restart has closed.
"""

import asyncio
import hashlib
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from typing import Any, NamedTuple

import hiredis
import redis
import redis.asyncio
from redis.exceptions import NoScriptError

from spinpool.model.errors import PoolError
from spinpool_store import worker_classes
from spinpool_store.connection import LEASE_SECONDS, REPLY_SECONDS, ended_channel, translated_errors
from spinpool_store.pieces import PIECE_BYTES

Word = bytes | memoryview | str | int | float
Command = tuple[Word, ...]
_MOST_CONNECTIONS = 32
_SHARED_PARTS = ("copy_on_write", "prelude", "ledger", "values", "states")


class _Script(NamedTuple):
    source: bytes
    sha: str


@cache
def _load(name: str) -> _Script:
    folder = files(__package__) / "lua"
    parts = ((folder / f"{part}.lua").read_bytes() for part in (*_SHARED_PARTS, name))
    source = b"".join([f"{worker_classes.as_lua()}local PIECE_BYTES = {PIECE_BYTES}\n".encode(), *parts])
    return _Script(source, hashlib.sha1(source).hexdigest())


def _encode(words: Command) -> bytes:
    return hiredis.pack_command(words)  # type: ignore[arg-type]  # its stub allows one word only


def _command(name: str, args: Command, with_source: bool) -> Command:
    script = _load(name)
    head = ("EVAL", script.source) if with_source else ("EVALSHA", script.sha)
    return (*head, 0, *args)


def pairs(flat: list[Any]) -> dict[Any, Any]:
    """A hash, from the flat list that a script gives for it."""
    return dict(zip(flat[::2], flat[1::2], strict=True))


def stored_error(error: PoolError) -> str:
    return error.details().model_dump_json()


class Scripts:
    """Any thread may call it. It keeps as many connections as were ever in use at once."""

    def __init__(self, client: redis.Redis, lease_seconds: float = LEASE_SECONDS) -> None:
        self._pool, self._idle = client.connection_pool, list[Any]()
        self._prelude_args = ended_channel(client), lease_seconds

    def run(self, name: str, *args: Word) -> Any:
        return self.run_between((), name, args, ())[0]

    def _exchange(self, commands: list[Command]) -> list[Any]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._pool.make_connection()
        try:
            connection.send_packed_command([b"".join(map(_encode, commands))], check_health=False)
            return [connection.read_response() for _ in commands]
        except BaseException:
            connection.disconnect()  # a reply may be left unread
            raise
        finally:
            self._idle.append(connection)

    def send_all(self, commands: list[Command]) -> None:
        """Plain commands, in one round trip. They are not repeated."""
        with translated_errors():
            self._exchange(commands)

    def run_between(self, before: Command, name: str, args: Command, after: Command) -> list[Any]:
        """The replies to a script and to the commands, if any, that go with it in one round trip.

        If `before` blocks, Redis runs the script the moment that it returns.
        """
        args = (*self._prelude_args, *args)

        def exchange(with_source: bool) -> list[Any]:
            return self._exchange(
                [words for words in (before, _command(name, args, with_source), after) if words]
            )

        with translated_errors():
            try:
                return exchange(with_source=False)
            except (NoScriptError, redis.ConnectionError):
                before = ()  # it has done its waiting
                return exchange(with_source=True)


class AsyncScripts:
    def __init__(self, client: redis.asyncio.Redis, lease_seconds: float) -> None:
        pool, self._prelude_args = client.connection_pool, (ended_channel(client), lease_seconds)
        self._idle: asyncio.LifoQueue[Any] = asyncio.LifoQueue()
        self._connections = [pool.make_connection() for _ in range(_MOST_CONNECTIONS)]  # each opens when used
        for connection in self._connections:
            self._idle.put_nowait(connection)

    async def close(self) -> None:
        for connection in self._connections:
            await connection.disconnect(nowait=True)

    async def run(self, name: str, *args: Word) -> Any:
        return await self._exchange(partial(_command, name, (*self._prelude_args, *args)))

    async def command(self, *words: Word) -> Any:
        """A plain command that only reads. Lua is slow to pass many bytes on."""
        return await self._exchange(lambda is_repeat: words)

    async def _exchange(self, words: Callable[[bool], Command]) -> Any:
        # redis-py closes a connection whose call is cut short, so no reply is left for the next caller.
        with translated_errors():
            async with asyncio.timeout(REPLY_SECONDS):
                connection = await self._idle.get()
                try:
                    await connection.send_packed_command(_encode(words(False)), check_health=False)
                    return await connection.read_response()
                except (NoScriptError, redis.ConnectionError):
                    await connection.send_packed_command(_encode(words(True)), check_health=False)
                    return await connection.read_response()
                finally:
                    self._idle.put_nowait(connection)
