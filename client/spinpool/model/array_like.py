"""A caller's array-like values as numpy arrays, without the guesses that numpy would make.

Left to itself, numpy drops a mask, reads a graph as its nodes and a bytearray as its character codes.
"""

from collections import deque
from collections.abc import Iterator, Mapping, MappingView, Sequence, Set
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from spinpool.model.errors import InvalidRequest

_LISTS, _REALS = (list, tuple, deque), (Real, Decimal)
_PLAIN = (*_LISTS, int, float, np.generic, *_REALS)
_MAX_DEPTH = 8


def _parts(value: Any) -> Iterator[Any]:
    """`value`, or whatever in its nested lists is no plain number. Quick, since it goes level by level."""
    level = [value]
    for _ in range(_MAX_DEPTH):
        kinds = set(map(type, level))
        if not all(issubclass(kind, _PLAIN) for kind in kinds):
            yield from (part for part in level if not isinstance(part, _PLAIN))
        if not any(issubclass(kind, _LISTS) for kind in kinds):
            return
        level = list(chain.from_iterable(part for part in level if isinstance(part, _LISTS)))


def refuse_masked(value: Any, field: str) -> None:
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in _parts(value)):
        cause = "has masked entries, which have no value; drop them, or choose one with `.filled(value)`"
        raise InvalidRequest(cause, field=field)


def _is_view(value: Any) -> bool:
    """Such as `dict.values()` or a graph's `edges`, which have an order and can be read twice."""
    return isinstance(value, MappingView | Set) and not isinstance(value, set | frozenset)


def _advice(part: Any) -> str | None:
    """What to give instead of `part`, or None if it is array-like."""
    if isinstance(part, str | bytes | bytearray):
        return "convert the text to numbers"
    if hasattr(part, "toarray"):
        return "give its `.toarray()`; only `J=`, with no edges, may be sparse"
    if hasattr(part, "__array__") or isinstance(part, Sequence) or _is_view(part):
        return None
    if hasattr(part, "edges"):
        return "give its `.edges`, with the nodes numbered from 0, and J in the same order"
    if isinstance(part, Mapping) and isinstance(next(iter(part), None), tuple):
        return "give its keys as `edges` and its values as `J`, or use spinpool.ocean.PoolSampler"
    if isinstance(part, Mapping | Set):
        return "order matters, from index 0"
    if isinstance(part, Iterator):
        return "it can be read only once, so wrap it in list()"
    return "convert it to floats"


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "__torch_function__")


def _without_tensors(value: Any, depth: int = _MAX_DEPTH) -> Any:
    """numpy cannot read a PyTorch tensor that has gradients, is on a GPU, or holds bfloat16."""
    if isinstance(value, _LISTS) and depth:
        return [_without_tensors(part, depth - 1) for part in value]
    if not _is_tensor(value):
        return value
    tensor = value.detach().cpu().to_dense()
    return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy(
        force=True
    )


def as_numbers(value: Any, field: str = "") -> np.ndarray:
    """A plain array of real numbers, or `InvalidRequest` with the reason why `value` is none."""
    if type(value) is float:
        return np.asarray(value)
    if type(value) is not np.ndarray:
        value = list(value) if _is_view(value) else value
        has_tensors = False
        for part in _parts(value):
            refuse_masked(part, field)
            has_tensors |= _is_tensor(part)
            if advice := _advice(part):
                rule = "must be an array or a list" if part is value else "must hold real numbers only"
                raise InvalidRequest(f"{rule}, not a {type(part).__name__}: {advice}", field=field)
        try:
            value = np.asarray(_without_tensors(value) if has_tensors else value)
        except ValueError:
            raise InvalidRequest("has rows of different lengths", field=field) from None
    if value.dtype == object and all(isinstance(entry, _REALS) for entry in value.flat):
        with suppress(OverflowError):
            value = value.astype(np.float64)
    if value.dtype.kind not in "biuf":
        raise InvalidRequest(f"must hold real numbers only, not {value.dtype.name} values", field=field)
    return value


def labels_of(value: Any) -> list[Any] | None:
    """Along the last axis of a pandas object."""
    return list(value.axes[-1]) if hasattr(value, "axes") else None


def refuse_misalignment(h: Any, matrix: Any) -> None:
    """Variables go by place, so a pandas matrix's rows, its columns and `h` must name them in one order."""
    if len(getattr(matrix, "axes", ())) != 2:
        return
    rows, columns = map(list, matrix.axes)
    for name, labels in {"its rows": rows, "h": labels_of(h) or columns}.items():
        if labels != columns and list(range(len(labels))) not in (labels, columns):
            cause = f"has columns {columns[:4]}..., unlike the labels of {name}, {labels[:4]}...; reindex it"
            raise InvalidRequest(cause, field="problem.J")


def refuse_renumbering(value: Any, field: str) -> None:
    """For one entry a variable. A pandas object's labels look like variables' numbers, but are not read."""
    labels = np.asarray(value.axes[-1] if hasattr(value, "axes") else ())
    if labels.dtype.kind in "iu" and not np.array_equal(labels, np.arange(len(labels))):
        cause = f"is labelled {labels[:4].tolist()}..., but variables are numbered by position, from 0"
        raise InvalidRequest(f"{cause}; reindex it, or give its `.to_numpy()`", field=field)
