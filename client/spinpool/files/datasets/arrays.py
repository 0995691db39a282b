"""The binary formats: numpy's `.npy` and `.npz`, scipy's sparse `.npz`, and IDX, in which MNIST comes."""

import math
import struct
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from spinpool.files import npz
from spinpool.files.datasets.chunk import CHUNK_ENTRIES, MAX_ENTRIES, Chunk, kept_columns
from spinpool.model.errors import InvalidRequest, TooLarge

_IDX_START = b"\0\0"
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def _check_shape(shape: npz.Shape) -> None:
    if len(shape) < 2 or min(shape) < 1:
        raise InvalidRequest(f"has shape {shape}, but needs an example in each row; is it a file of labels?")
    if math.prod(shape) > MAX_ENTRIES:
        raise TooLarge(f"has shape {shape}, over the limit of {MAX_ENTRIES:,} values")


def _chosen(shapes: dict[str, npz.Shape], key: str | None) -> str:
    tables = [name for name, shape in shapes.items() if len(shape) > 1] or list(shapes)
    if key not in shapes and (key or len(tables) > 1):
        raise InvalidRequest(f"say which of its arrays to read with --key: {', '.join(tables):.200}")
    return key or tables[0]


def _idx(file: IO[bytes]) -> np.ndarray:
    try:
        _, kind, axes = struct.unpack(">HBB", file.read(4))
        shape = struct.unpack(f">{axes}I", file.read(4 * axes))
    except struct.error:
        raise InvalidRequest("its IDX header is cut short") from None
    if kind not in _IDX_TYPES or axes > 8:
        raise InvalidRequest(
            f"starts like an IDX file, but its header is not valid (type {kind:#x}, {axes} axes)"
        )
    _check_shape(shape)
    return npz.read_values(file, shape, np.dtype(_IDX_TYPES[kind]))


def read(file: IO[bytes], start: bytes, key: str | None) -> Any:
    """A numpy or sparse array; None if `start`, the file's first bytes, is not that of a binary format."""
    if start.startswith(npz.NPZ_STARTS):
        if (matrix := npz.read_sparse(file, _check_shape)) is not None:
            return matrix
        return npz.read_npz(file, lambda shapes: _chosen(shapes, key), _check_shape)
    if key:
        raise InvalidRequest("--key names an array of an .npz file, and this is not one")
    if start.startswith(npz.NPY_START):
        return npz.read_npy(file, _check_shape)
    return _idx(file) if start.startswith(_IDX_START) else None


def chunks(array: Any, ignore: Sequence[str]) -> Iterator[Chunk]:
    width = math.prod(array.shape[1:])
    columns, step = kept_columns(width, ignore), max(CHUNK_ENTRIES // width, 1)
    for first in range(0, array.shape[0], step):
        rows = array[first : first + step]
        values = (rows if isinstance(rows, np.ndarray) else rows.toarray()).reshape(-1, width)
        yield Chunk(values[:, columns] if ignore else values, range(first + 1, array.shape[0] + 1), columns)
