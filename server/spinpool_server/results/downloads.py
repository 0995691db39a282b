"""Sends large replies in chunks, with users taking turns, and limits how many each has under way."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial

from fastapi import Response
from starlette.types import Receive, Scope, Send

from spinpool.model.errors import PoolBusy, PoolError
from spinpool_server.sharing.connections import connection_of
from spinpool_store.pieces import Buffer
from spinpool_store.store import Store

CHUNK_BYTES = 2**17
USER_DOWNLOADS = 16  # at once; each holds one piece and about two chunks
_LINE_SECONDS = 5.0


async def _in_chunks(parts: AsyncIterator[Buffer]) -> AsyncIterator[bytes]:
    held, size = [], 0
    async for part in parts:
        held.append(part)
        if (size := size + len(part)) >= CHUNK_BYTES:
            held, size, part = [b"".join(held)], 0, b""  # so that a reader who stalls holds one copy
            yield bytes(held.pop())
    yield b"".join(held)


class Downloads:
    def __init__(self, store: Store) -> None:
        self._store, self.turn = store, store.round_robin.turn
        self._places = defaultdict[str, asyncio.Semaphore](partial(asyncio.Semaphore, USER_DOWNLOADS))
        self._large_reads = defaultdict[str, asyncio.Lock](asyncio.Lock)

    @asynccontextmanager
    async def place(self, user: str, job_id: str, may_refuse: bool) -> AsyncIterator[None]:
        with self._store.keeping(job_id):
            try:
                async with asyncio.timeout(_LINE_SECONDS if may_refuse else None):
                    await self._places[user].acquire()
            except TimeoutError:
                cause = f"you have {USER_DOWNLOADS} downloads under way, which is the limit"
                raise PoolBusy(f"{cause}; fetch fewer results at once") from None
            try:
                yield
            finally:
                self._places[user].release()

    def alone(self, user: str) -> asyncio.Lock:
        """Held for work that needs much of a result at once, so that a user has one such at a time."""
        return self._large_reads[user]


class Download(Response):
    """A reply whose `parts` are made only as fast as its reader takes them. None may take long to make."""

    def __init__(
        self,
        downloads: Downloads,
        user: str,
        job_id: str,
        parts: AsyncIterator[Buffer],
        headers: Mapping[str, str],
        media_type: str,
    ) -> None:
        self._downloads, self._user, self._chunks = downloads, user, _in_chunks(parts)
        self._job_id = job_id
        self.status_code, self.media_type, self.background = 200, media_type, None
        self.init_headers(headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection, turn = connection_of(scope), partial(self._downloads.turn, self._user)
        # The reply to a submission is never refused, since its job has run.
        async with self._downloads.place(self._user, self._job_id, may_refuse=scope["method"] == "GET"):
            await turn()
            chunk: bytes | None = await anext(self._chunks)  # an error in this one still gets its own reply
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            try:
                while chunk is not None and not connection.is_closed:
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
                    await connection.flow.drain()
                    await turn()
                    chunk = await anext(self._chunks, None)
            except PoolError:  # the reader sees that the reply is cut short, and learns why by asking again
                await connection.abort()
            await send({"type": "http.response.body"})
