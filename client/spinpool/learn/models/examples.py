"""The examples that machines are given: 0/1 or -1/+1, dense or sparse, and for training grey levels too."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, issparse

from spinpool.model.array_like import as_numbers
from spinpool.model.arrays import require
from spinpool.model.errors import InvalidRequest

Bits = NDArray[np.int8]
Examples = Any  # `Bits`, or chances as float32; in a numpy array or a `csr_array`

_BINARY = "must be 0 or 1, or all -1 or +1 (threshold the data first)"
_GREY = "must be 0 or 1, or a probability between them, or all -1 or +1 (scale or threshold the data first)"


def _checked(data: Any, name: str, width: int | None, allows_grey: bool) -> Examples:
    rows: Any = data if issparse(data) else as_numbers(data, name)
    if rows.ndim != 2 or 0 in rows.shape or width not in (None, rows.shape[1]):
        wanted = f"[examples, {width or 'visible units'}]"
        advice = {1: "; give one example as [x]", 3: "; flatten each image"}.get(rows.ndim, "")
        raise InvalidRequest(f"must have shape {wanted}, not {rows.shape}{advice}", field=name)
    if issparse(rows):
        rows = csr_array(rows, copy=True)
        rows.sum_duplicates()
    values = as_numbers(rows.data, name) if issparse(rows) else rows
    least, most = values.min(initial=0), values.max(initial=0)
    is_in_range = least >= 0 and most <= 1
    if is_in_range and (values.dtype.kind != "f" or ((values == 0) | (values == 1)).all()):
        return rows.astype(np.int8, copy=False)
    if is_in_range and allows_grey:
        return rows.astype(np.float32, copy=False)
    if values.size == rows.shape[0] * rows.shape[1] and (np.abs(values) == 1).all():
        return (rows > 0).astype(np.int8)
    good = (values >= 0) & (values <= 1) if allows_grey else (values == 0) | (values == 1)
    if (values == -1).sum() > (values == 0).sum() and not issparse(rows):  # they were meant as spins
        good = np.abs(values) == 1
    rule = _GREY if allows_grey else _BINARY
    if issparse(rows):
        row, column = (places[first := good.argmin()] for places in rows.tocoo().coords)
        raise InvalidRequest(f"{rule}, not {values[first]:g}", field=f"{name}[{row}][{column}]")
    return require(good, values, rule, name)


def as_examples(data: Any, name: str, width: int | None = None) -> Examples:
    """Checked training data, with one example in each row. Sparse data stays sparse, and -1 becomes 0."""
    return _checked(data, name, width, allows_grey=True)


def as_rows(data: Any, name: str, width: int | None = None) -> Bits:
    """`data` as a checked 0/1 matrix with one example in each row, at a byte an entry."""
    return as_dense(_checked(data, name, width, allows_grey=False))


def as_dense(examples: Examples) -> np.ndarray:
    return examples.toarray() if issparse(examples) else examples


def as_bits(rng: np.random.Generator, examples: Examples) -> Bits:
    """A grey level is the chance of a 1, and is drawn anew each time."""
    rows = as_dense(examples)
    return rows if rows.dtype == np.int8 else (rng.random(rows.shape, np.float32) < rows).view(np.int8)


def column_means(examples: Examples) -> NDArray[np.float64]:
    return examples.sum(axis=0, dtype=np.int32 if examples.dtype == np.int8 else float) / examples.shape[0]


def as_pairs(clean: ArrayLike, corrupted: ArrayLike, width: int) -> tuple[Bits, Bits]:
    targets, inputs = as_rows(clean, "clean", width), as_rows(corrupted, "corrupted", width)
    if len(targets) != len(inputs):
        raise InvalidRequest(f"has {len(inputs)} rows, but clean has {len(targets)}", field="corrupted")
    return targets, inputs
