"""A job as a reply, in JSON or in the compact encoding."""

import asyncio
from collections.abc import AsyncIterator

import msgpack
from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from spinpool.model.errors import ResultExpired
from spinpool.wire.packing import MSGPACK, pack
from spinpool_server.preparation import as_json
from spinpool_server.service import service_of
from spinpool_store.pieces import PIECE_BYTES, Buffer, pieces_of
from spinpool_store.records import Record


def require_result(record: Record) -> None:
    info = record.info
    if info.status == "done" and not record.result:
        cause = f"job {info.id} is done, but its result was kept only until {info.expires_at:%F %T} UTC"
        raise ResultExpired(f"{cause}; submit it as a new job, with a larger `keep_seconds` if need be")


def _as_msgpack(record: Record) -> list[Buffer]:
    # The result is stored packed, and goes out as it is.
    fields = record.info.model_dump()
    header = msgpack.Packer().pack_map_header(len(fields) + 1)
    return [header, pack(fields)[len(header) :], pack("result"), record.result or pack(None)]


async def _in_pieces(parts: list[Buffer]) -> AsyncIterator[memoryview]:
    for part in parts:
        for piece in pieces_of(part):
            yield piece
            await asyncio.sleep(0)  # a fast reader would never make the loop wait


async def job_reply(request: Request, user: str, record: Record, open_status: int = 200) -> Response:
    require_result(record)
    status, headers = (
        (open_status, {"Location": f"/v1/jobs/{record.info.id}"}) if record.is_open else (200, {})
    )
    if MSGPACK in request.headers.get("accept", ""):
        kind, parts = MSGPACK, _as_msgpack(record)
    else:
        job, offloader = (record.info.model_dump(mode="json"), record.result), service_of(request).offloader
        kind, parts = (
            "application/json",
            [await offloader.on_result(user, as_json, *job, size=len(record.result))],
        )
    if (size := sum(map(len, parts))) <= PIECE_BYTES:
        return Response(b"".join(parts), status, headers, kind)
    return StreamingResponse(_in_pieces(parts), status, headers | {"Content-Length": str(size)}, kind)
