"""Reads training data from `.npy`, `.npz`, CSV and IDX files, as 0/1 rows."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spinpool.files import text
from spinpool.files.atomic import PathLike
from spinpool.files.datasets import arrays, label_columns, tables
from spinpool.files.datasets.chunk import MAX_ENTRIES, Chunk
from spinpool.model.arrays import Indices, as_edges
from spinpool.model.errors import InvalidRequest, TooLarge

__all__ = ["read_data", "read_edges"]


def _as_bits(chunk: Chunk, threshold: float | None) -> NDArray[np.int8]:
    values = chunk.values
    if not (finite := np.isfinite(values)).all():
        raise InvalidRequest(f"{chunk.first_fault(finite)}; every value must be a finite number")
    if threshold is not None:
        return (values >= threshold).view(np.int8)
    if not (binary := (values == 0) | (values == 1)).all():
        advice = "give --threshold T to read T or more as 1, and the rest as 0"
        raise InvalidRequest(f"{chunk.first_fault(binary)}, not 0 or 1; {advice}")
    return values.astype(np.int8)


def _gather(chunks: Iterable[Chunk], threshold: float | None) -> NDArray[np.int8]:
    parts, entries = [], 0
    for chunk in chunks:
        if (entries := entries + chunk.values.size) > MAX_ENTRIES:
            raise TooLarge(f"holds more than the limit of {MAX_ENTRIES:,} values")
        parts.append(_as_bits(chunk, threshold))
    if not entries:
        raise InvalidRequest("holds no rows of numbers")
    bits = np.concatenate(parts)
    if threshold is not None and bits.min() == bits.max():
        raise InvalidRequest(f"a threshold of {threshold:g} turns every value into {bits.min()}")
    return bits


def read_data(
    path: PathLike, *, threshold: float | None = None, key: str | None = None, ignore: Sequence[str] = ()
) -> NDArray[np.int8]:
    """One example in each row; images are flattened. The content says which format it is.

    Values must be 0 or 1, unless `threshold` is given. `key` names the array in an `.npz`. `ignore` has the
    columns to leave out, by their heading or their number from 1; "none" says that every one is a feature.
    """
    with text.opened(Path(path)) as file:
        if (array := arrays.read(file, file.peek(8), key)) is not None:
            return _gather(arrays.chunks(array, ignore), threshold)
        chunks = tables.chunks(text.numbered_lines(file), ignore)
        return _gather(chunks if "none" in ignore else label_columns.checked(chunks), threshold)


def read_edges(path: PathLike) -> Indices:
    """A table with the numbers, from 0, of two units in each row."""
    with text.opened(Path(path)) as file:
        rows = [chunk.values for chunk in tables.chunks(text.numbered_lines(file), ())]
        return as_edges(np.concatenate(rows) if rows else np.zeros(0))
