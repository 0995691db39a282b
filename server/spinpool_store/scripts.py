"""Runs the Lua scripts. Each change of a job's state is one of them, so none can be seen half done.

The runners use redis-py's connections directly: its client and pool cost more per call than a small job
does. Every script is safe to repeat, and a second try replaces a connection that a restart has closed.
"""

import asyncio
import hashlib
import threading
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import hiredis
import redis
import redis.asyncio
from redis.exceptions import NoScriptError

from spinpool.model.errors import PoolError
from spinpool_store import worker_classes
from spinpool_store.connection import LEASE_SECONDS, REPLY_SECONDS, ended_channel, translated_errors

Word = bytes | memoryview | str | int | float
_MOST_CONNECTIONS = 32
_SHARED_PARTS = ("prelude", "ledger", "values", "states")


class _Script(NamedTuple):
    source: bytes
    sha: str


@cache
def _load(name: str) -> _Script:
    folder = files(__package__) / "lua"
    parts = ((folder / f"{part}.lua").read_bytes() for part in (*_SHARED_PARTS, name))
    source = b"".join([worker_classes.as_lua().encode(), *parts])
    return _Script(source, hashlib.sha1(source).hexdigest())


def _encode(words: tuple[Word, ...]) -> bytes:
    return hiredis.pack_command(words)  # type: ignore[arg-type]  # its stub allows one word only


def _command(name: str, args: tuple[Word, ...], with_source: bool) -> bytes:
    script = _load(name)
    head = ("EVAL", script.source) if with_source else ("EVALSHA", script.sha)
    return _encode((*head, 0, *args))


def pairs(flat: list[Any]) -> dict[Any, Any]:
    """A hash, from the flat list that a script gives for it."""
    return dict(zip(flat[::2], flat[1::2], strict=True))


def stored_error(error: PoolError) -> str:
    return error.details().model_dump_json()


class Scripts:
    """One connection for each thread that calls it."""

    def __init__(self, client: redis.Redis, lease_seconds: float = LEASE_SECONDS) -> None:
        self._pool, self._local = client.connection_pool, threading.local()
        self._prelude_args = ended_channel(client), lease_seconds

    def run(self, name: str, *args: Word, after: tuple[Word, ...] = ()) -> Any:
        """With `after`, a blocking command, Redis runs the script the moment that command returns."""
        if not hasattr(self._local, "connection"):
            self._local.connection = self._pool.make_connection()
        connection, args = self._local.connection, (*self._prelude_args, *args)
        with translated_errors():
            try:
                first = _encode(after) if after else b""
                connection.send_packed_command([first + _command(name, args, False)], check_health=False)
                if after:
                    connection.read_response()
                return connection.read_response()
            except redis.RedisError as error:
                connection.disconnect()  # a reply may be left unread
                if not isinstance(error, NoScriptError | redis.ConnectionError):
                    raise
            connection.send_packed_command([_command(name, args, True)], check_health=False)
            return connection.read_response()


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
        with translated_errors():
            async with asyncio.timeout(REPLY_SECONDS):
                connection = await self._idle.get()
                try:
                    return await self._exchange(connection, name, (*self._prelude_args, *args))
                finally:
                    self._idle.put_nowait(connection)

    async def _exchange(self, connection: Any, name: str, args: tuple[Word, ...]) -> Any:
        # redis-py closes a connection whose call is cut short, so no reply is left for the next caller.
        try:
            await connection.send_packed_command(_command(name, args, False), check_health=False)
            return await connection.read_response()
        except (NoScriptError, redis.ConnectionError):
            await connection.send_packed_command(_command(name, args, True), check_health=False)
            return await connection.read_response()
