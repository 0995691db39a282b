"""Reads request bodies within their limits."""

import asyncio
import zlib
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Request

from spinpool.contract.errors import InvalidRequest, PoolBusy, TooLarge
from spinpool.contract.limits import MAX_BODY_BYTES

_WINDOWS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}
_SMALL_BYTES = 2**20
_USER_BYTES = 4 * MAX_BODY_BYTES  # of larger bodies that the server holds at once


def _too_large(limit: int, how: str = "") -> TooLarge:
    size = f"{limit // 2**20} MiB" if limit >= 2**20 else f"{limit:,} bytes"
    return TooLarge(f"is over the limit of {size}{how}; split the job", field="body")


def _inflate(body: bytes, encoding: str, limit: int) -> bytes:
    inflater = zlib.decompressobj(_WINDOWS[encoding])
    try:
        inflated = inflater.decompress(body, limit + 1)
    except zlib.error as error:
        raise InvalidRequest(f"is not valid {encoding}: {error}", field="body") from None
    if len(inflated) > limit:
        raise _too_large(limit, " once decompressed")
    if not inflater.eof or inflater.unused_data:
        raise InvalidRequest(f"is not one whole {encoding} stream", field="body")
    return inflated


async def read_body(request: Request, limit: int = MAX_BODY_BYTES) -> bytes:
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large(limit)
    if (encoding := request.headers.get("content-encoding", "identity").lower()) not in (
        "identity",
        *_WINDOWS,
    ):
        raise InvalidRequest("must be gzip or deflate, if it is given", field="Content-Encoding")
    chunks, size = [], 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limit:
            raise _too_large(limit)
        chunks.append(chunk)
    body = b"".join(chunks)
    return body if encoding == "identity" else await asyncio.to_thread(_inflate, body, encoding, limit)


class Bodies:
    """Keeps one user's large requests from filling the server's memory."""

    def __init__(self) -> None:
        self._held: defaultdict[str, int] = defaultdict(int)

    def _hold(self, user: str, size: int) -> int:
        size = 0 if size <= _SMALL_BYTES else size
        if size and self._held[user] + size > _USER_BYTES:
            raise PoolBusy(f"your open requests hold over {_USER_BYTES // 2**20} MiB; send fewer at once")
        self._held[user] += size
        return size

    @asynccontextmanager
    async def read(self, request: Request, user: str) -> AsyncIterator[bytes]:
        held = self._hold(user, min(int(request.headers.get("content-length", 0)), MAX_BODY_BYTES))
        try:
            body = await read_body(request)
            held += self._hold(user, len(body) - held)  # it may have grown, or have come with no length
            yield body
        finally:
            self._held[user] -= held
