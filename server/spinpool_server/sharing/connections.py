"""Accepts no more connections than the server has files for, and drops those that only take up room."""

import asyncio
import resource
import socket
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

STALLED_SECONDS = 60.0  # then a reader who takes nothing is dropped
_MOST_FILES = 32_768
_OWN_FILES = 128  # for Redis, subprocesses and the dashboard's files
_ACCEPTED_AT_ONCE = 64
_IDLE_SECONDS = 1.0  # before which a connection may have a request on its way


def raise_file_limit() -> int:
    """Take as many files as the system allows. Returns how many connections that leaves room for."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    for wanted in (allowed, min(allowed, 10_240)):  # macOS allows less than it says
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
            break
    return max(soft - _OWN_FILES, soft // 4)


class Connection(HttpToolsProtocol):
    token = b""  # of its last request
    is_closed = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.idle_since = time.monotonic()
        self._when_closed: set[Callable[[], object]] = set()
        self._stall: asyncio.TimerHandle | None = None

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.is_closed = True
        self._forget_stall()
        for callback in self._when_closed:
            callback()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self.scope["state"]["connection"] = self

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self.idle_since = time.monotonic()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._stall = self.loop.call_later(STALLED_SECONDS, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._forget_stall()

    def _forget_stall(self) -> None:
        if self._stall:
            self._stall.cancel()

    @property
    def is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    @contextmanager
    def watched(self, when_closed: Callable[[], object]) -> Iterator[None]:
        if self.is_closed:
            when_closed()
        self._when_closed.add(when_closed)
        try:
            yield
        finally:
            self._when_closed.discard(when_closed)

    async def abort(self) -> None:
        with self.watched((closed := asyncio.Event()).set):
            self.transport.abort()
            await closed.wait()


def connection_of(scope: Scope) -> Connection:
    return scope["state"]["connection"]


def _drop_idle(connections: set[Connection]) -> None:
    """Those of whoever has the most."""
    idle = defaultdict[bytes, list[Connection]](list)
    for connection in connections:
        if connection.is_idle:
            idle[connection.token].append(connection)
    for connection in max(idle.values(), key=len, default=[]):
        if connection.idle_since < time.monotonic() - _IDLE_SECONDS:
            connection.transport.abort()


async def accept(
    listener: socket.socket, connect: Callable[[], Connection], connections: set[Connection], capacity: int
) -> None:
    """Callers wait in the backlog while there is no room. Out of files, the loop's own server resets them."""
    loop = asyncio.get_running_loop()
    listener.setblocking(False)
    if hasattr(socket, "TCP_DEFER_ACCEPT"):  # Linux then keeps a caller to itself until they say something
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, 30)
    while True:
        if (room := capacity - len(connections)) <= 0:
            _drop_idle(connections)
            await asyncio.sleep(capacity * 2e-6 + 0.005)  # several times as long as that took
            continue
        links = []
        try:
            links.append((await loop.sock_accept(listener))[0])
            while len(links) < min(room, _ACCEPTED_AT_ONCE):
                links.append(listener.accept()[0])
        except OSError:
            await asyncio.sleep(0 if links else 0.1)
        await asyncio.gather(
            *(loop.connect_accepted_socket(connect, link) for link in links), return_exceptions=True
        )
