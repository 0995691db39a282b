"""A caller's connection, which is dropped if they stop reading, and tells requests when it has closed."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

STALLED_SECONDS = 60.0  # then a reader who takes nothing is dropped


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
        self.is_closed, self.scope, self.cycle = True, None, None  # type: ignore[assignment]  # they refer to it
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
