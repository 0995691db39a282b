"""From a caller's arguments to a request's bytes."""

from collections.abc import Mapping
from typing import Any

from spinpool.model.arguments import request_fields
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.limits import MAX_BODY_BYTES
from spinpool.wire.packing import pack


def encode_request(terms: dict[str, Any], settings: Mapping[str, Any]) -> bytes:
    fields = request_fields(terms, settings)
    try:
        body = pack(fields)
    except (TypeError, OverflowError):
        for name, value in fields.items():
            try:
                pack(value)
            except (TypeError, OverflowError) as error:
                raise InvalidRequest(str(error), field=name) from None
        raise
    if len(body) > MAX_BODY_BYTES:
        cause = f"{len(body):,} bytes is over the limit of {MAX_BODY_BYTES // 2**20} MiB; split the job"
        raise TooLarge(cause, field="body")
    return body
