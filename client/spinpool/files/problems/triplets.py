"""Triplets: the rows of `i j value` that most of the text formats are made of."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spinpool.files.problems.headings import term_columns
from spinpool.files.problems.instance import Instance
from spinpool.files.problems.lines import Line, Lines
from spinpool.files.problems.values import parse_count, parse_value
from spinpool.model.arrays import Floats, Indices
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.limits import MAX_EDGES, MAX_VARIABLES
from spinpool.model.problem import Vartype

MAX_TRIPLETS = MAX_EDGES + MAX_VARIABLES
Columns = tuple[int, int, int]


class Triplets(NamedTuple):
    pairs: Indices
    values: Floats
    lines: Indices

    @property
    def is_diagonal(self) -> NDArray[np.bool_]:
        return self.pairs[:, 0] == self.pairs[:, 1]

    @property
    def is_below(self) -> NDArray[np.bool_]:
        return self.pairs[:, 0] > self.pairs[:, 1]

    @property
    def is_above(self) -> NDArray[np.bool_]:
        return self.pairs[:, 0] < self.pairs[:, 1]

    def is_outside(self, first: int, count: int) -> Any:
        return ((self.pairs < first) | (self.pairs >= first + count)).any(axis=1)

    def refuse(self, bad: Any, cause: str) -> None:
        if bad.any():
            i, j = self.pairs[bad.argmax()]
            raise InvalidRequest(f"line {self.lines[bad.argmax()]}, for {i} and {j}: {cause}")

    def require_within(self, first: int, count: int) -> None:
        cause = f"the header's {count:,} variables are numbered from {first} to {first + count - 1}"
        self.refuse(self.is_outside(first, count), cause)

    def refuse_both_triangles(self, format: str) -> None:
        if self.is_below.any():
            self.refuse(self.is_above, f"{format} gives one triangle, but other rows have i > j")

    def refuse_mirrored(self) -> None:
        """Adding up both triangles of a symmetric matrix would double what may be meant once."""
        below, above = self.is_below, self.is_above
        if not 1 < below.sum() == above.sum():  # one repeated pair shows no pattern
            return
        lower, upper = (np.c_[np.sort(self.pairs[side]), self.values[side]] for side in (below, above))
        if np.array_equal(lower[np.lexsort(lower.T)], upper[np.lexsort(upper.T)]):
            raise InvalidRequest(
                "lists every edge in both directions, so it is unclear whether each counts once or twice; "
                "delete the rows with i > j, and double the remaining weights if both were meant to count"
            )

    def declared(self, first: int, count: int) -> tuple[Sequence[int], Self]:
        """Every variable that a header counts, and the rows with places among those."""
        self.require_within(first, count)
        return range(first, first + count), self._replace(pairs=self.pairs - first)

    def named(self) -> tuple[Sequence[int], Self]:
        """Only the variables that some row names, and the rows with places among those."""
        if not len(self.values):
            raise InvalidRequest("has no terms, and so no variables")
        labels, pairs = np.unique(self.pairs, return_inverse=True)
        return labels.tolist(), self._replace(pairs=pairs)


def with_fields(
    format: str, labels: Sequence[int], rows: Triplets, vartype: Vartype, times: float = 1
) -> Instance:
    """A row `i i v` is a linear term, and any other counts `times` over."""
    diagonal = rows.is_diagonal
    h = np.bincount(rows.pairs[diagonal, 0], rows.values[diagonal], len(labels)).astype(float)
    return Instance(format, labels, h, rows.pairs[~diagonal], times * rows.values[~diagonal], vartype)


def parse_triplets(lines: Iterable[Line], columns: Columns = (0, 1, 2)) -> Triplets:
    pairs, values, numbers = array("q"), array("d"), array("q")
    (i, j, value), width = columns, max(columns) + 1
    for number, words in lines:
        if len(words) != width:
            raise InvalidRequest(f"line {number} must be `i j value`, not {' '.join(words[:30])!r:.60}")
        pairs.append(parse_count(words[i], number, "a variable"))
        pairs.append(parse_count(words[j], number, "a variable"))
        values.append(parse_value(words[value], number))
        numbers.append(number)
        if len(values) > MAX_TRIPLETS:
            raise TooLarge(f"has over {MAX_TRIPLETS:,} rows, which is more than a job may hold")
    return Triplets(np.asarray(pairs).reshape(-1, 2), np.asarray(values), np.asarray(numbers))


def headed_columns(lines: Lines) -> Columns | None:
    """As the last title, or a comment just above the rows, names them."""
    found = [term_columns(title, is_comment=False) for _, title in lines.titles[-1:]]
    found += [term_columns(comment, is_comment=True) for comment in reversed(lines.comments)]
    return next(filter(None, found), None)


def read_triplets(lines: Lines, count: int | None = None) -> Triplets:
    """In the order of their headings: the next `count`, or all that are left."""
    lines.peek(1)  # for the comments above it
    return parse_triplets(islice(lines, count), headed_columns(lines) or (0, 1, 2))
