"""Finds a column of labels or row numbers, which a threshold would pass off as a feature."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from spinpool.files.datasets.chunk import Chunk
from spinpool.model.errors import InvalidRequest

_HEADINGS = ("", "label", "class", "target", "id", "index", "unnamed: 0")
_MOST_CLASSES, _WIDER = 1000, 8
_FEW_ROWS, _FEW_PIXELS = 4, 49
_ADVICE = "give --ignore {} to leave it out, or --ignore none if every column is a feature"


def _could_be_classes(column: np.ndarray) -> bool:
    return bool(np.isin(column, np.arange(-1, _MOST_CLASSES + 1)).all())


def _is_unlike_the_rest(values: np.ndarray, place: int) -> bool:
    classes = np.unique(np.quantile(values[:, place], np.linspace(0, 1, 17), method="lower"))
    if len(classes) < 2:
        return False
    if (values == values.round()).all(axis=0).sum() == 1:  # every other column has fractions
        return True
    spans = np.delete(np.ptp(values, axis=0), place)
    if spans.any() and spans[spans > 0].min() > _WIDER * np.ptp(values[:, place]):  # as grey levels are
        return True
    # Kuiper's distance: the most that two columns differ in the share of their values in an interval.
    shares = np.array(
        [(values < classes[0]).mean(axis=0), *((values <= top).mean(axis=0) for top in classes)]
    )
    gaps = np.delete(shares, place, axis=1) - shares[:, [place]]
    distances = gaps.max(axis=0).clip(min=0) - gaps.min(axis=0).clip(max=0)
    # Chance alone sets columns apart by about one over the root of the number of rows.
    return bool(distances.min() > np.clip(2 / math.sqrt(len(values)), 0.25, 0.75))


def _suspects(chunk: Chunk) -> Iterator[tuple[int, str]]:
    """Places among the chunk's columns, each with the evidence."""
    values, width = chunk.values, len(chunk.columns)
    is_bit = (values == chunk.off_value()) | (values == 1)
    non_binary = np.flatnonzero(~is_bit.all(axis=0)).tolist()
    if not non_binary or not np.isfinite(values).all():  # a NaN is named later
        return
    for place in non_binary if chunk.headings else ():
        if (heading := chunk.headings[chunk.columns[place]]).lower() in _HEADINGS:
            yield place, f"is headed {heading!r}, so it does not look like a feature"
    if len(values) > _FEW_ROWS:
        for place in np.flatnonzero((values[1:] == values[:-1] + 1).all(axis=0)).tolist():
            yield place, "counts the rows, so it does not look like a feature"
    if width == 1:
        return
    if len(non_binary) == 1 and _could_be_classes(values[:, non_binary[0]]):
        if (~is_bit).sum() > 1:  # one odd value is more likely a slip, and is named as that later
            yield non_binary[0], f"looks like labels: it alone is not 0 or 1 ({chunk.first_fault(is_bit)})"
        return
    for place in (0, width - 1) if len(values) > _FEW_ROWS else ():
        if _could_be_classes(values[:, place]) and _is_unlike_the_rest(values, place):
            yield place, "looks like labels: its whole numbers are unlike any other column's values"


def _check(chunk: Chunk) -> None:
    for place, evidence in _suspects(chunk):
        column = chunk.columns[place] + 1
        raise InvalidRequest(f"column {column} {evidence}; {_ADVICE.format(column)}")
    width = len(chunk.columns)
    is_image_and_one = width > _FEW_PIXELS and math.isqrt(width) ** 2 == width - 1
    if is_image_and_one and not np.isin(chunk.values, (chunk.off_value(), 1)).all():
        cause = f"has {width} columns, one more than a square image, so one may be a label"
        raise InvalidRequest(f"{cause}; {_ADVICE.format('with its number')}")


def checked(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """The same chunks, unless a column seems to be no feature."""
    most_rows = 0
    for chunk in chunks:
        if len(chunk.values) >= most_rows:  # the few rows that are left at the end could differ by chance
            most_rows = len(chunk.values)
            _check(chunk)
        yield chunk
