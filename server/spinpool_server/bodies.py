"""Reads request bodies within their limits."""

import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fastapi import Request

from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.limits import MAX_BODY_BYTES
from spinpool_server.holdings import Holdings
from spinpool_server.subprocesses import Helpers

_WINDOWS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}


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


async def _receive(request: Request, limit: int, on_growth: Callable[[int], None]) -> tuple[bytes, str]:
    if (stated := int(request.headers.get("content-length", 0))) > limit:
        raise _too_large(limit)
    if (encoding := request.headers.get("content-encoding", "identity").lower()) not in (
        "identity",
        *_WINDOWS,
    ):
        raise InvalidRequest("must be gzip or deflate, if it is given", field="Content-Encoding")
    on_growth(stated)
    chunks, size = [], 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > limit:
            raise _too_large(limit)
        on_growth(size)
        chunks.append(chunk)
    return b"".join(chunks), encoding


async def read_small_body(request: Request, limit: int) -> bytes:
    body, encoding = await _receive(request, limit, lambda size: None)
    return body if encoding == "identity" else _inflate(body, encoding, limit)


class Bodies:
    def __init__(self, helpers: Helpers) -> None:
        self._holdings, self._helpers = Holdings(), helpers

    @asynccontextmanager
    async def read(self, request: Request, user: str) -> AsyncIterator[bytes]:
        """The body counts against the user for as long as the block lasts."""
        with self._holdings.holding(user) as grow_to:
            body, encoding = await _receive(request, MAX_BODY_BYTES, grow_to)
            if encoding != "identity":
                body = await self._helpers.in_thread(user, _inflate, body, encoding, MAX_BODY_BYTES)
                grow_to(len(body))
            yield body
