"""JSON, at once or a little at a time."""

from collections.abc import AsyncIterator
from typing import Any

import numpy as np
import orjson
from pydantic import BaseModel

from spinpool_server.results.lazy import Lazy


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):  # orjson writes only C-contiguous ones with at least one axis itself
        return value.tolist()
    if isinstance(value, BaseModel):
        return value.model_dump()
    raise TypeError


def as_json(value: Any) -> bytes:
    return orjson.dumps(value, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)


async def _batches(value: Any) -> AsyncIterator[Any]:
    if isinstance(value, Lazy):
        async for batch in value.batches():
            yield batch
    else:
        yield value


async def _members(batch: Any) -> AsyncIterator[bytes]:
    try:
        yield as_json(batch)[1:-1]
    except TypeError:  # something in it is lazy
        for index, member in enumerate(batch):
            yield b"," * bool(index) + (as_json(member) + b":" if isinstance(batch, dict) else b"")
            async for text in json_parts(batch[member] if isinstance(batch, dict) else member):
                yield text


async def json_parts(value: Any) -> AsyncIterator[bytes]:
    """The JSON of a value that may hold `Lazy` ones, and async iterators that give their own JSON."""
    if isinstance(value, AsyncIterator):
        async for text in value:
            yield text
    elif isinstance(value, Lazy | dict | list):
        is_map = value.is_map if isinstance(value, Lazy) else isinstance(value, dict)
        yield b"{" if is_map else b"["
        comma = b""
        async for batch in _batches(value):
            yield comma
            comma = b","
            async for text in _members(batch):
                yield text
        yield b"}" if is_map else b"]"
    else:
        yield as_json(value)
