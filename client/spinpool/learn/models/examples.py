"""Checks of the 0/1 examples that machines are given."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spinpool.model.array_like import as_numbers
from spinpool.model.arrays import require
from spinpool.model.errors import InvalidRequest

Bits = NDArray[np.int8]


def as_rows(data: ArrayLike, name: str, width: int | None = None) -> Bits:
    """`data` as a checked 0/1 matrix with one example in each row, at a byte an entry."""
    rows = as_numbers(data, name)
    if rows.ndim != 2 or not rows.size or width not in (None, rows.shape[1]):
        wanted = f"[examples, {width or 'visible units'}]"
        raise InvalidRequest(f"must have shape {wanted}, not {rows.shape}", field=name)
    require((rows == 0) | (rows == 1), rows, "must be 0 or 1 (threshold the data first)", name)
    return rows.astype(np.int8, copy=False)


def as_pairs(clean: ArrayLike, corrupted: ArrayLike, width: int) -> tuple[Bits, Bits]:
    targets, inputs = as_rows(clean, "clean", width), as_rows(corrupted, "corrupted", width)
    if len(targets) != len(inputs):
        raise InvalidRequest(f"has {len(inputs)} rows, but clean has {len(targets)}", field="corrupted")
    return targets, inputs
