"""The compact encoding, for values with large arrays.

msgpack copies an array several times while it holds the GIL, which would stop other jobs' turns. So these
functions walk a value's maps themselves, and leave it only the small parts.
"""

import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgpack
import numpy as np
from pydantic import BaseModel

from spinpool.wire.packing import DTYPES, FLOAT64, pack, unpack
from spinpool_store.pieces import PIECE_BYTES, Buffer, pieces_of

_MAPS = {*range(0x80, 0x90), 0xDE, 0xDF}
_LONG_EXTENSION, _EXTENSION_HEAD = 0xC9, struct.Struct(">BIb")  # its first byte, its length and its type
_FEED_BYTES = 4096


def _read_with(read: Callable[[msgpack.Unpacker], Any], data: memoryview) -> tuple[Any, int]:
    """What `read` gives at the start of `data`, and how many bytes that took."""
    unpacker = msgpack.Unpacker(max_buffer_size=len(data))
    for first in range(0, len(data), _FEED_BYTES):
        unpacker.feed(data[first : first + _FEED_BYTES])
        with suppress(msgpack.OutOfData):
            return read(unpacker), unpacker.tell()
    raise ValueError("the data ends early")


def _unpack_first(data: memoryview) -> tuple[Any, memoryview]:
    """The first value, and the bytes after it."""
    if data[0] in _MAPS:
        count, end = _read_with(msgpack.Unpacker.read_map_header, data)
        fields, data = {}, data[end:]
        for _ in range(count):
            name, data = _unpack_first(data)
            fields[name], data = _unpack_first(data)
        return fields, data
    if data[0] == _LONG_EXTENSION:
        _, length, code = _EXTENSION_HEAD.unpack_from(data)
        end = _EXTENSION_HEAD.size + length
        if code in DTYPES:
            array = data[_EXTENSION_HEAD.size : end]
            shape = struct.unpack_from(f"<{array[0]}I", array, 1)
            return np.frombuffer(array[1 + 4 * len(shape) :], DTYPES[code]).reshape(shape).copy(), data[end:]
    else:
        _, end = _read_with(msgpack.Unpacker.skip, data)
    return unpack(bytes(data[:end])), data[end:]


def unpack_request(payload: Buffer) -> Any:
    """`unpack`, for bytes that the server has checked."""
    return _unpack_first(memoryview(payload))[0] if len(payload) > PIECE_BYTES else unpack(payload)


def pack_result(result: BaseModel) -> Buffer:
    """The same bytes as from `pack`."""
    large = {
        name
        for name, value in vars(result).items()
        if type(value) is np.ndarray and value.nbytes > PIECE_BYTES and value.dtype == np.float64
    }
    if not large:
        return pack(result)
    packed = bytearray(msgpack.Packer().pack_map_header(len(type(result).model_fields)))
    for name in type(result).model_fields:
        packed += pack(name)
        value = getattr(result, name)
        if name not in large:
            packed += pack(value)
            continue
        axes = struct.pack(f"<B{value.ndim}I", value.ndim, *value.shape)
        packed += _EXTENSION_HEAD.pack(_LONG_EXTENSION, len(axes) + value.nbytes, FLOAT64) + axes
        for piece in pieces_of(np.ascontiguousarray(value, DTYPES[FLOAT64]).data.cast("B")):
            packed += piece
    return packed
