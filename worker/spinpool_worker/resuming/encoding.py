"""Plain data as pieces of bytes, each under a checksum, and back with every bit and type as it was."""

import hashlib
import platform
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgpack
import numpy as np
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name
from numba import config

import spinpool_engine
from spinpool import model
from spinpool_engine.state import Plain, UnusableState
from spinpool_store.pieces import pieces_of

_LIBRARIES = ("spinpool", "numpy", "scipy", "numba", "llvmlite", "dwave-samplers")
_DTYPES = [np.dtype(code) for code in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8")]
_SCALAR, _SMALL_ARRAY, _LARGE_ARRAY = range(3)
_LARGE_BYTES = 2**14  # such an array follows the rest, in pieces of its own
_CHECKSUM_BYTES = 32
_ITEM_WEIGHT, _SQUEEZED_GAIN, _SAMPLED = 400, 5, 1000


@cache
def fingerprint() -> bytes:
    """Of all that could make this worker's samples, or the meaning of its state, differ from another's."""
    processor = platform.machine(), get_host_cpu_name(), get_host_cpu_features().flatten()
    software = platform.python_version(), *map(version, _LIBRARIES)
    digest = hashlib.sha256(repr((processor, config.CPU_NAME, config.CPU_FEATURES, software)).encode())
    folders = Path(spinpool_engine.__path__[0]), Path(model.__path__[0]), Path(__file__).parent
    for path in (path for folder in folders for path in sorted(folder.rglob("*.py"))):
        digest.update(path.read_bytes())
    return digest.digest()


def _checksum(name: str, body: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(fingerprint() + name.encode())
    digest.update(body)
    return digest.digest()


def seal(name: str, body: bytes) -> bytes:
    return _checksum(name, body) + body


def unseal(name: str, piece: bytes) -> bytes:
    if piece[:_CHECKSUM_BYTES] != _checksum(name, body := piece[_CHECKSUM_BYTES:]):
        raise UnusableState("it is damaged, or from other software or another type of processor")
    return body


def _is_two_valued(values: np.ndarray) -> bool:
    return np.count_nonzero(values) == np.count_nonzero(values == (values.max() or 1))


def _squeeze(data: memoryview) -> bytes:
    """Spins are bytes of 0 and one other value, and become that value and bits. Others follow a 0."""
    if _is_two_valued(values := np.frombuffer(data, np.uint8)):
        return bytes([values.max() or 1]) + np.packbits(values).tobytes()
    return b"\0" + data


def _expand(piece: bytes, into: memoryview) -> None:
    values = np.frombuffer(piece, np.uint8, offset=1)
    into[:] = (np.unpackbits(values, count=len(into)) * np.uint8(piece[0]) if piece[0] else values).data


def _bytes_of(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def weigh(plain: Plain) -> int:
    """A guess at the work of saving it, in bytes that cannot be squeezed."""
    if isinstance(plain, list | dict):
        return sum(map(weigh, plain.values() if isinstance(plain, dict) else plain))
    if (size := getattr(plain, "nbytes", 0)) < _LARGE_BYTES:
        return _ITEM_WEIGHT + size
    sample = plain.flat[:: plain.size // _SAMPLED | 1].view(np.uint8)
    return size // _SQUEEZED_GAIN if _is_two_valued(sample) else size


def encode(plain: Plain) -> Iterator[bytes]:
    """Large arrays are read only as their pieces are taken."""
    large: list[np.ndarray] = []

    def extension(value: np.ndarray | np.generic) -> msgpack.ExtType:
        array, head = np.asarray(value, order="C"), [_DTYPES.index(value.dtype), list(value.shape)]
        if array.nbytes >= _LARGE_BYTES:
            large.append(array)
            return msgpack.ExtType(_LARGE_ARRAY, msgpack.packb([*head, b""]))
        kind = _SCALAR if isinstance(value, np.generic) else _SMALL_ARRAY
        return msgpack.ExtType(kind, msgpack.packb([*head, array.tobytes()]))

    outline = msgpack.packb(plain, default=extension, strict_types=True)
    yield from map(bytes, pieces_of(len(outline).to_bytes(8) + outline))
    for array in large:
        yield from map(_squeeze, pieces_of(_bytes_of(array)))


def decode(pieces: Iterator[bytes]) -> Plain:
    def extension(kind: int, data: bytes) -> np.ndarray | np.generic:
        code, shape, values = msgpack.unpackb(data)
        if kind != _LARGE_ARRAY:
            array = np.frombuffer(values, _DTYPES[code]).reshape(shape).copy()
            return array[()] if kind == _SCALAR else array
        for part in pieces_of(_bytes_of(array := np.empty(shape, _DTYPES[code]))):
            _expand(next(pieces), part)
        return array

    outline = bytearray(next(pieces))
    while len(outline) < 8 + int.from_bytes(outline[:8]):
        outline += next(pieces)
    return msgpack.unpackb(memoryview(outline)[8:], ext_hook=extension, strict_map_key=False)
