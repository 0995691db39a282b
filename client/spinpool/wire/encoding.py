"""From a caller's arguments to a request's bytes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spinpool.model.arguments import request_fields
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.limits import MAX_BODY_BYTES
from spinpool.wire.packing import pack

_NARROW = {"edges": np.int32, "visible": np.int8, "initial_states": np.int8, "clamp": np.int8}


def _narrowed(value: Any, name: str = "") -> Any:
    """Edges in 32 bits and states in one, so that whatever is inside the limits fits in a body."""
    if isinstance(value, dict):
        return {key: _narrowed(part, name if name == "clamp" else key) for key, part in value.items()}
    if name not in _NARROW or not isinstance(value, np.ndarray):
        return value
    with np.errstate(invalid="ignore"):
        narrow = value.astype(_NARROW[name])
    return narrow if np.array_equal(narrow, value) else value


def encode_request(terms: dict[str, Any], settings: Mapping[str, Any]) -> bytes:
    fields = _narrowed(request_fields(terms, settings))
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
