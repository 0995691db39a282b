"""The compact encoding: MessagePack with arrays as extension types. The store keeps the same bytes.

An extension's data is a 1-byte number of axes, each axis's length as a uint32, then the entries in C order,
all little-endian.
"""

import math
import struct
from collections.abc import Sized
from typing import Any

import msgpack
import numpy as np
from pydantic import BaseModel

from spinpool.model.limits import MAX_BITS

MSGPACK = "application/msgpack"

FLOAT64, _INT64, _BINARY_BITS, _SPIN_BITS, _FLOAT32, _INT32 = 1, 2, 3, 4, 5, 6
DTYPES = {FLOAT64: "<f8", _INT64: "<i8", _FLOAT32: "<f4", _INT32: "<i4"}


def _pack_array(array: np.ndarray) -> msgpack.ExtType:
    header = struct.pack(f"<B{array.ndim}I", array.ndim, *array.shape)
    if array.dtype == np.int8 and array.max(initial=0) <= 1:
        lowest = array.min(initial=0)
        if lowest >= 0 or (lowest == -1 and array.all()):
            code = _BINARY_BITS if lowest >= 0 else _SPIN_BITS
            return msgpack.ExtType(code, header + np.packbits(array > 0).tobytes())
    if array.dtype.kind not in "biuf":
        raise TypeError(f"cannot send an array of {array.dtype}")
    fitting = (code for code in (_INT32, _INT64, _FLOAT32) if np.can_cast(array.dtype, DTYPES[code]))
    code = next(fitting, FLOAT64)
    return msgpack.ExtType(code, b"".join([header, np.ascontiguousarray(array, DTYPES[code]).data]))


def _pack_other(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _pack_array(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, BaseModel):
        return {name: getattr(value, name) for name in type(value).model_fields}
    if isinstance(value, int):
        raise OverflowError(f"{value} does not fit in 64 bits")
    raise TypeError(f"cannot send a {type(value).__name__}")


def pack(value: Any) -> bytes:
    return msgpack.packb(value, default=_pack_other, datetime=True)


def array_shape(ext: bytes | bytearray) -> tuple[tuple[int, ...], int]:
    """The shape at the start of an extension's data, and the bytes that it takes."""
    return struct.unpack_from(f"<{ext[0]}I", ext, 1), 1 + 4 * ext[0]


def unpack_bits(code: int, data: bytearray | memoryview, count: int) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(data, np.uint8), count=count).view(np.int8)
    if code == _SPIN_BITS:
        bits += bits
        bits -= 1
    return bits


def unpack(data: bytes | bytearray, *, most_bits: int = MAX_BITS, most_entries: int = 0) -> Any:
    """Decode `data`, or raise ValueError. Bits and the entries of lists and maps grow when unpacked, so each
    may have a limit of its own."""
    bits_left, entries_left = most_bits, most_entries

    def count(container: Sized) -> Sized:
        nonlocal entries_left
        if (entries_left := entries_left - len(container) - 2) < 0:
            raise ValueError(f"its lists and maps hold more than {most_entries:,} entries")
        return container

    def unpack_array(code: int, ext: bytes) -> np.ndarray:
        nonlocal bits_left
        shape, axes_bytes = array_shape(ext)
        entries = memoryview(ext)[axes_bytes:]
        if code in DTYPES:
            return np.frombuffer(entries, DTYPES[code]).reshape(shape).copy()  # aligned and writable
        size = math.prod(shape)
        bits_left -= size
        if bits_left < 0:
            raise ValueError(f"its bit arrays hold more than {most_bits:,} entries")
        if code not in (_BINARY_BITS, _SPIN_BITS) or len(entries) != (size + 7) // 8:
            raise ValueError(f"extension type {code} is not an array of shape {shape}")
        return unpack_bits(code, entries, size).reshape(shape)

    try:
        longest = min(most_entries, len(data))
        counted = {"list_hook": count, "object_hook": count, "max_array_len": longest, "max_map_len": longest}
        return msgpack.unpackb(data, ext_hook=unpack_array, timestamp=3, **counted if most_entries else {})
    except (IndexError, struct.error, OverflowError) as error:
        raise ValueError(f"damaged extension type: {error}") from None
