"""The binary formats: numpy's `.npy` and `.npz`, and IDX, in which MNIST comes."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import IO
from zipfile import ZipFile

import numpy as np

from spinpool import npz
from spinpool.contract.errors import InvalidRequest, TooLarge
from spinpool.datasets.block import BLOCK_ENTRIES, MAX_ENTRIES, Block, kept_columns

NPZ_START = b"PK"
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_PIECE_BYTES = 2**24


def _body(file: IO[bytes], shape: tuple[int, ...], dtype: np.dtype, order: str = "C") -> np.ndarray:
    """Read by pieces, so that a header which claims much takes no more memory than the file has."""
    if dtype.kind not in "biuf":
        raise InvalidRequest(
            f"holds {dtype.name} values, not numbers; if its rows differ in length, mend them"
        )
    if len(shape) < 2 or min(shape) < 1:
        raise InvalidRequest(f"has shape {shape}, but needs an example in each row; is it a file of labels?")
    if math.prod(shape) > MAX_ENTRIES:
        raise TooLarge(f"has shape {shape}, over the limit of {MAX_ENTRIES:,} values")
    size, data = math.prod(shape) * dtype.itemsize, bytearray()
    while len(data) <= size and (piece := file.read(_PIECE_BYTES)):
        data += piece
    if len(data) != size:
        fault = "is cut short" if len(data) < size else "has more bytes than that"
        raise InvalidRequest(f"its header gives shape {shape}, but it {fault}")
    values = np.frombuffer(data, dtype)
    return values.reshape(shape) if order == "C" else values.reshape(shape[::-1]).T


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0)(
        file
    )


def _npy(file: IO[bytes], key: str | None = None) -> np.ndarray:
    with npz.damage_reported("is a damaged .npy file"):
        shape, is_fortran, dtype = _npy_header(file)
    return _body(file, shape, dtype, "F" if is_fortran else "C")


def _npz(file: IO[bytes], key: str | None) -> np.ndarray:
    with npz.damage_reported("is not a readable .npz file"), ZipFile(file) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        if not names:
            raise InvalidRequest("it holds no arrays; if it is a spreadsheet, save it as CSV")
        tables = [name for name in names if len(_npy_header(archive.open(f"{name}.npy"))[0]) > 1] or names
        if key not in names and (key or len(tables) > 1):
            raise InvalidRequest(f"say which array with --key: {', '.join(tables):.200}")
        return _npy(archive.open(f"{key or tables[0]}.npy"))


def _idx(file: IO[bytes], key: str | None) -> np.ndarray:
    try:
        _, kind, axes = struct.unpack(">HBB", file.read(4))
        shape = struct.unpack(f">{axes}I", file.read(4 * axes))
    except struct.error:
        raise InvalidRequest("its IDX header is cut short") from None
    if kind not in _IDX_TYPES or axes > 8:
        raise InvalidRequest(f"is not IDX, which has no type {kind:#x} with {axes} axes")
    return _body(file, shape, np.dtype(_IDX_TYPES[kind]))


def reader_for(start: bytes) -> Callable[[IO[bytes], str | None], np.ndarray] | None:
    if start.startswith(b"\x1f\x8b"):
        raise InvalidRequest("is compressed with gzip; end its name in .gz")
    readers = {
        b"\x93NUMPY": _npy,
        NPZ_START + b"\x03\x04": _npz,
        NPZ_START + b"\x05\x06": _npz,
        b"\0\0": _idx,
    }
    return next((read for magic, read in readers.items() if start.startswith(magic)), None)


def blocks(array: np.ndarray, ignore: Sequence[str]) -> Iterator[Block]:
    width = array[0].size
    columns, step = kept_columns(width, ignore), max(BLOCK_ENTRIES // width, 1)
    for first in range(0, len(array), step):
        values = array[first : first + step].reshape(-1, width)
        yield Block(values[:, columns] if ignore else values, range(first + 1, len(array) + 1), columns)
