"""A job as a reply, in JSON or in the compact encoding."""

import msgpack
from fastapi import Request, Response

from spinpool.model.errors import ResultExpired
from spinpool.wire.packing import MSGPACK, pack
from spinpool_server.preparation import as_json
from spinpool_server.service import service_of
from spinpool_store.records import Record


def require_result(record: Record) -> None:
    info = record.info
    if info.status == "done" and not record.result:
        cause = f"job {info.id} is done, but its result was kept only until {info.expires_at:%F %T} UTC"
        raise ResultExpired(f"{cause}; submit it as a new job, with a larger `keep_seconds` if need be")


def _as_msgpack(record: Record) -> bytes:
    # The result is stored packed, and goes out as it is.
    fields = record.info.model_dump()
    header = msgpack.Packer().pack_map_header(len(fields) + 1)
    pairs = pack(fields)[len(header) :]
    return b"".join([header, pairs, pack("result"), record.result or pack(None)])


async def job_reply(request: Request, user: str, record: Record, open_status: int = 200) -> Response:
    require_result(record)
    status, headers = (
        (open_status, {"Location": f"/v1/jobs/{record.info.id}"}) if record.is_open else (200, None)
    )
    if MSGPACK in request.headers.get("accept", ""):
        return Response(_as_msgpack(record), status, headers, MSGPACK)
    job = record.info.model_dump(mode="json"), record.result
    body = await service_of(request).helpers.on_result(user, as_json, *job, size=len(record.result))
    return Response(body, status, headers, "application/json")
