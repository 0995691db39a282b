"""Request bodies in, replies out, as JSON or in the compact encoding."""

from typing import Any

import msgpack
import orjson
import pydantic_core
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from spinpool.contract.errors import InvalidRequest, ResultExpired, TooLarge
from spinpool.contract.limits import MAX_BATCH_FIELDS, MAX_BODY_BYTES
from spinpool.contract.packing import MSGPACK, pack, unpack
from spinpool_store.records import Record

_SMALL_RESULT_BYTES = 20_000
_TOO_LARGE = f"is over the limit of {MAX_BODY_BYTES // 2**20} MiB; split the job"


async def read_body(request: Request, may_be: str = "identity") -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise TooLarge(_TOO_LARGE, field="body")
    if request.headers.get("content-encoding", "identity") not in ("identity", may_be):
        raise InvalidRequest("compressed bodies are not accepted", field="Content-Encoding")
    chunks, size = [], 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > MAX_BODY_BYTES:
            raise TooLarge(_TOO_LARGE, field="body")
        chunks.append(chunk)
    return b"".join(chunks)


def is_compact(request: Request) -> bool:
    return request.headers.get("content-type", "").startswith(MSGPACK)


def decode(body: bytes, compact: bool) -> Any:
    try:
        if compact:
            return unpack(body, most_bits=MAX_BATCH_FIELDS)
        # NaN is let through here so that validation can say where it is.
        return pydantic_core.from_json(body, allow_inf_nan=True)
    except ValueError as error:
        cause = f"is not valid {'MessagePack' if compact else 'JSON'}: {error or type(error).__name__}"
        raise InvalidRequest(cause, field="body") from None


def _as_json(record: Record) -> bytes:
    job = record.info.model_dump(mode="json") | {"result": unpack(record.result) if record.result else None}
    # orjson writes only C-contiguous arrays with at least one axis itself.
    return orjson.dumps(job, default=lambda array: array.tolist(), option=orjson.OPT_SERIALIZE_NUMPY)


def _as_msgpack(record: Record) -> bytes:
    # The result is stored packed, and goes out as it is.
    fields = record.info.model_dump()
    header = msgpack.Packer().pack_map_header(len(fields) + 1)
    pairs = pack(fields)[len(header) :]
    return b"".join([header, pairs, pack("result"), record.result or pack(None)])


async def job_reply(request: Request, record: Record, open_status: int = 200) -> Response:
    info = record.info
    if info.status == "done" and not record.result:
        cause = f"job {info.id} is done, but its result was kept only until {info.expires_at:%F %T} UTC"
        raise ResultExpired(f"{cause}; submit it as a new job, with a larger `keep_seconds` if need be")
    status, headers = (open_status, {"Location": f"/v1/jobs/{info.id}"}) if record.is_open else (200, None)
    if MSGPACK in request.headers.get("accept", ""):
        return Response(_as_msgpack(record), status, headers, MSGPACK)
    small = len(record.result) < _SMALL_RESULT_BYTES
    body = _as_json(record) if small else await run_in_threadpool(_as_json, record)
    return Response(body, status, headers, "application/json")
