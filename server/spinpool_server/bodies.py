"""Reads request bodies within their limits."""

import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Request

from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.limits import MAX_BODY_BYTES
from spinpool_server.offloading import Offloader
from spinpool_server.preparation import decode
from spinpool_server.sharing.memory_budget import MemoryBudget
from spinpool_store.pieces import PIECE_BYTES, Buffer, pieces_of

_SMALL_JSON_BYTES = 20_000  # room for the longest label, with every character escaped
_WINDOWS = {"gzip": 16 + zlib.MAX_WBITS, "deflate": zlib.MAX_WBITS}


def _too_large(limit: int, how: str = "") -> TooLarge:
    size = f"{limit // 2**20} MiB" if limit >= 2**20 else f"{limit:,} bytes"
    return TooLarge(f"is over the limit of {size}{how}; split the job", field="body")


def _inflate(body: Buffer, encoding: str, limit: int) -> bytearray:
    inflater, inflated = zlib.decompressobj(_WINDOWS[encoding]), bytearray()
    try:
        for piece in pieces_of(body):
            more = inflater.decompress(piece, PIECE_BYTES)
            while more and len(inflated) <= limit:
                inflated += more
                more = b"" if inflater.eof else inflater.decompress(inflater.unconsumed_tail, PIECE_BYTES)
            if inflater.unused_data or len(inflated) > limit:
                break
    except zlib.error as error:
        raise InvalidRequest(f"is not valid {encoding}: {error}", field="body") from None
    if len(inflated) > limit:
        raise _too_large(limit, " once decompressed")
    if not inflater.eof or inflater.unused_data:
        raise InvalidRequest(f"is not one whole {encoding} stream", field="body")
    return inflated


async def _receive(request: Request, limit: int, on_growth: Callable[[int], None]) -> tuple[bytearray, str]:
    if (stated := int(request.headers.get("content-length", 0))) > limit:
        raise _too_large(limit)
    if (encoding := request.headers.get("content-encoding", "identity").lower()) not in (
        "identity",
        *_WINDOWS,
    ):
        raise InvalidRequest("must be gzip or deflate, if it is given", field="Content-Encoding")
    on_growth(stated)
    body = bytearray()
    async for chunk in request.stream():
        if (size := len(body) + len(chunk)) > limit:
            raise _too_large(limit)
        on_growth(size)
        body += chunk
    return body, encoding


async def read_small_body(request: Request, limit: int) -> bytes:
    body, encoding = await _receive(request, limit, lambda size: None)
    return bytes(body if encoding == "identity" else _inflate(body, encoding, limit))


async def read_small_json(request: Request) -> Any:
    """Read here, since FastAPI would read a body of any size before it looked at the token."""
    return decode(await read_small_body(request, _SMALL_JSON_BYTES), compact=False)


class Bodies:
    def __init__(self, offloader: Offloader) -> None:
        self._budget, self._offloader = MemoryBudget(), offloader

    @asynccontextmanager
    async def read(self, request: Request, user: str, limit: int = MAX_BODY_BYTES) -> AsyncIterator[Buffer]:
        """The body counts against the user for as long as the block lasts."""
        with self._budget.reserve(user) as grow_to:
            body, encoding = await _receive(request, limit, grow_to)
            if encoding != "identity":
                body = await self._offloader.in_thread(user, _inflate, body, encoding, limit)
                grow_to(len(body))
            yield body
