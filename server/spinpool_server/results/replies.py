"""A job as a reply, in JSON or in the compact encoding."""

from collections.abc import AsyncIterator
from typing import Any

import msgpack
from fastapi import Request, Response

from spinpool.model.errors import ResultExpired
from spinpool.wire.packing import MSGPACK, pack, unpack
from spinpool_server.results.downloads import CHUNK_BYTES, Download
from spinpool_server.results.json_text import as_json, json_parts
from spinpool_server.results.lazy import lazily
from spinpool_server.service import service_of
from spinpool_store.pieces import Buffer
from spinpool_store.records import Record
from spinpool_store.results import StoredResult

_JSON = "application/json"
QUICK_JSON_BYTES = 8192  # of a packed result, whose bits take some twenty times as much in JSON


def require_result(record: Record) -> None:
    info = record.info
    if info.status == "done" and not record.result_bytes:
        cause = f"job {info.id} is done, but its result was kept only until {info.expires_at:%F %T} UTC"
        raise ResultExpired(f"{cause}; submit it as a new job, with a larger `keep_seconds` if need be")


def _before_result(record: Record) -> bytes:
    """A compact reply up to its result, which is stored packed and goes out as it is."""
    fields = record.info.model_dump()
    header = msgpack.Packer().pack_map_header(len(fields) + 1)
    return b"".join([header, pack(fields)[len(header) :], pack("result")])


async def _compact_parts(head: bytes, result: StoredResult) -> AsyncIterator[Buffer]:
    yield head
    for start in range(0, result.size, 2 * CHUNK_BYTES):
        yield await result.read(start, 2 * CHUNK_BYTES)


async def _json_parts(job: dict[str, Any], result: StoredResult) -> AsyncIterator[Buffer]:
    async for text in json_parts(job | {"result": await lazily(result)}):
        yield text


def job_reply(request: Request, user: str, record: Record, open_status: int = 200) -> Response:
    require_result(record)
    status, headers = (
        (open_status, {"Location": f"/v1/jobs/{record.info.id}"}) if record.is_open else (200, {})
    )
    service, small = service_of(request), record.small_result
    result = service.store.jobs.open_result(record, user)
    if MSGPACK in request.headers.get("accept", ""):
        head = _before_result(record)
        if result.size == len(small):
            return Response(head + (small or pack(None)), status, headers, MSGPACK)
        length = {"Content-Length": str(len(head) + result.size)}
        return Download(
            service.downloads, user, record.info.id, _compact_parts(head, result), length, MSGPACK
        )
    job = record.info.model_dump(mode="json")
    if result.size <= QUICK_JSON_BYTES:
        return Response(as_json(job | {"result": unpack(small) if small else None}), status, headers, _JSON)
    return Download(service.downloads, user, record.info.id, _json_parts(job, result), {}, _JSON)
