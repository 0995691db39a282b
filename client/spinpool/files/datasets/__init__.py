"""Reads training data from `.npy`, `.npz`, CSV and IDX files, as rows of 0/1 or of probabilities."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from spinpool.files import text
from spinpool.files.atomic import PathLike
from spinpool.files.datasets import arrays, label_columns, tables
from spinpool.files.datasets.chunk import MAX_ENTRIES, Chunk
from spinpool.model.arrays import Indices, as_edges
from spinpool.model.errors import InvalidRequest, TooLarge

__all__ = ["read_data", "read_edges"]


def _converted(chunk: Chunk, threshold: float | None, grey: float | None, off: int) -> np.ndarray:
    """`off` is the value that is not 1: 0, or -1."""
    values = chunk.values
    if not (finite := np.isfinite(values)).all():
        raise InvalidRequest(f"{chunk.first_fault(finite)}; every value must be a finite number")
    if threshold is not None:
        return (values >= threshold).view(np.int8)
    if grey is not None:
        if not (in_range := (values >= 0) & (values <= grey)).all():
            raise InvalidRequest(f"{chunk.first_fault(in_range)}, not a grey level from 0 to {grey:g}")
        return (values / grey).astype(np.float32)
    if not (binary := (values == off) | (values == 1)).all():
        advice = (
            "give --threshold T to read T or more as 1, or --grey TOP to read value / TOP as a probability"
        )
        raise InvalidRequest(f"{chunk.first_fault(binary)}, not {off} or 1; {advice}")
    return (values == 1).view(np.int8)


def _gather(chunks: Iterable[Chunk], threshold: float | None, grey: float | None) -> np.ndarray:
    parts, entries, off = [], 0, None
    for chunk in chunks:
        if (entries := entries + chunk.values.size) > MAX_ENTRIES:
            raise TooLarge(f"holds more than the limit of {MAX_ENTRIES:,} values")
        if off is None and (chunk.values != 1).any():
            off = chunk.off_value()
        parts.append(_converted(chunk, threshold, grey, off or 0))
    if not entries:
        raise InvalidRequest("holds no rows of numbers")
    rows = np.concatenate(parts)
    if threshold is not None and rows.min() == rows.max():
        raise InvalidRequest(
            f"a threshold of {threshold:g} turns every value into {rows.min()}; choose one that lies "
            "between the smallest value and the largest"
        )
    return rows


def read_data(
    path: PathLike,
    *,
    threshold: float | None = None,
    grey: float | None = None,
    key: str | None = None,
    ignore: Sequence[str] = (),
) -> np.ndarray:
    """Read training data from a `.npy`, `.npz`, CSV or IDX (MNIST) file.

    The values must be 0 or 1, or all -1 or +1, unless you give `threshold` or `grey`.

    Args:
        path: The file. It may be compressed as `.gz`, `.bz2` or `.xz`. Its content tells the format.
        threshold: Read values of this or more as 1, and the rest as 0.
        grey: The largest grey level, such as 255. Each value is divided by it, and is then the probability of
            a 1. It cannot be combined with `threshold`.
        key: The name of the array to read from an `.npz` that holds several.
        ignore: The columns to leave out, each as its heading or as its number from 1 in text, such as
            `["label", "3"]`. A CSV column that looks like labels or row numbers is refused unless you leave
            it out, or give `["none"]` to keep every column.

    Returns:
        An array of shape `[examples, V]`, with each image flattened into a row. It holds 0 and 1 as int8, or
        with `grey` probabilities as float32.

    Raises:
        InvalidRequest: The file is faulty, or a value is out of range. The message gives its row and column.

    Examples:
        >>> import numpy as np
        >>> from spinpool.datasets import read_data
        >>> np.save("images.npy", [[0, 200, 90], [255, 10, 130]])
        >>> read_data("images.npy", threshold=128).tolist()
        [[0, 1, 0], [1, 0, 1]]
    """
    if grey is not None and (threshold is not None or not 0 < grey < np.inf):
        raise InvalidRequest(
            "must be a positive number, and cannot be used together with a threshold", field="grey"
        )
    with text.opened(Path(path)) as file:
        if (array := arrays.read(file, file.peek(8), key)) is not None:
            return _gather(arrays.chunks(array, ignore), threshold, grey)
        chunks = tables.chunks(text.numbered_lines(file), ignore)
        return _gather(chunks if "none" in ignore else label_columns.checked(chunks), threshold, grey)


def read_edges(path: PathLike) -> Indices:
    """A table with the numbers, from 0, of two units in each row."""
    with text.opened(Path(path)) as file:
        rows = [chunk.values for chunk in tables.chunks(text.numbered_lines(file), ())]
        return as_edges(np.concatenate(rows) if rows else np.zeros(0))
