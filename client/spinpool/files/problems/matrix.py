"""A square matrix Q, with `E = x'Qx`, as a text table or in one of numpy's files."""

from array import array
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from spinpool.files import npz
from spinpool.files.problems.headings import is_delimited
from spinpool.files.problems.instance import Instance
from spinpool.files.problems.lines import Line, Lines
from spinpool.files.problems.values import check_count, parse_count, parse_value
from spinpool.files.text import is_numbering, parse_number
from spinpool.model.arguments import problem_terms
from spinpool.model.arrays import Floats
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.limits import MAX_MAGNITUDE
from spinpool.model.problem import Problem, Vartype

MAX_DENSE_SIDE = 5000


def vartype_advice(format: str) -> str:
    return f"give --format {format} with --vartype BINARY if x is 0/1, or --vartype SPIN if it is -1/+1"


def from_matrix(format: str, labels: Sequence[Hashable], Q: Any, vartype: Vartype | None) -> Instance:
    """`Q` is dense or sparse, and means what it does as `J` in `sample`."""
    if not vartype:
        raise InvalidRequest(
            f"is a matrix Q, with E = x'Qx, but does not say which values x takes; {vartype_advice(format)}"
        )
    terms = problem_terms(np.zeros(len(labels)), (), Q, vartype, 0.0)["problem"]
    problem = Problem.parse(terms).sparse
    return Instance(format, labels, problem.h, problem.edges, problem.J, vartype, float(problem.offset))


def check_shape(shape: npz.Shape, most: int = MAX_DENSE_SIDE) -> None:
    if len(shape) != 2 or not shape[0] == shape[1] > 0:
        raise InvalidRequest(
            f"has shape {shape}, so it is neither a square matrix nor text rows of `i j value`"
        )
    if shape[0] > most:
        raise TooLarge(f"has {shape[0]:,} rows, over the limit of {most:,} for its kind of matrix")


def _only_array(shapes: dict[str, npz.Shape]) -> str:
    if {"format", "shape", "data"} <= shapes.keys():
        raise InvalidRequest("is a scipy.sparse archive; save it as Matrix Market, with scipy.io.mmwrite")
    if len(shapes) > 1:  # the others could be fields or an offset
        raise InvalidRequest(f"holds the arrays {', '.join(shapes):.200}; save the matrix Q alone")
    return next(iter(shapes))


def read_array(file: IO[bytes], start: bytes, vartype: Vartype | None) -> Instance:
    is_npy = start.startswith(npz.NPY_START)
    Q = npz.read_npy(file, check_shape) if is_npy else npz.read_npz(file, _only_array, check_shape)
    if not (is_good := np.abs(Q := Q.astype(float, copy=False)) <= MAX_MAGNITUDE).all():
        i, j = divmod(int(is_good.argmin()), len(Q))
        raise InvalidRequest(f"Q[{i}, {j}] is {Q[i, j]}, not a finite number of at most {MAX_MAGNITUDE:g}")
    return from_matrix("matrix", range(len(Q)), Q, vartype)


def _read_cells(lines: Iterable[Line], width: int) -> tuple[list[tuple[int, str]], Floats]:
    """The first column, which may be names, with its line numbers; and the other columns."""
    firsts, others = [], array("d")
    for number, words in lines:
        if len(words) != width:
            raise InvalidRequest(f"line {number} has {len(words):,} cells, but the first row has {width:,}")
        firsts.append((number, words[0]))
        others.extend([parse_value(word, number) for word in words[1:]])
        if max(len(firsts), width) > MAX_DENSE_SIDE + 1:
            raise TooLarge(f"is over the limit of {MAX_DENSE_SIDE:,} rows and columns for a dense matrix")
    return firsts, np.asarray(others).reshape(len(firsts), width - 1)


def parse_table(lines: Iterable[Line], headings: list[str]) -> tuple[Floats, list[str]]:
    """The matrix, and the names that stand beside its rows, if any do."""
    top = list(islice(lines := iter(lines), 2))
    (number, first), width, stated = top[0], len(top[-1][1]), None
    if len(first) == 1 < width:  # Biq Mac's dense files start with their size
        stated = parse_count(top.pop(0)[1][0], number, "the number of rows", MAX_DENSE_SIDE)
    elif len(first) == width - 1 or (parse_number(first[0]) is None and is_numbering(first[1:])):
        headings = top.pop(0)[1] if len(top) > 1 else headings
    firsts, Q = _read_cells(chain(top, lines), width)
    if stated is not None:
        check_count(number, stated, len(Q), "rows")
    names = [word for _, word in firsts]
    if (
        len(Q) == width - 1
        and len(headings) >= len(Q)
        and (names == headings[-len(Q) :] or is_numbering(names))
    ):
        return Q, names
    if len(Q) == width - 1 and parse_number(names[0]) is None:
        raise InvalidRequest(
            "names its rows, so it needs the same names, in the same order, above its columns"
        )
    Q = np.c_[[parse_value(word, line) for line, word in firsts], Q]
    Q = Q[1:] if len(Q) == width + 1 and is_numbering(first) else Q
    check_shape(Q.shape)
    return Q, []


def read_table(lines: Lines, vartype: Vartype | None) -> Instance:
    Q, names = parse_table(lines, lines.headings)
    headings = [heading for heading in lines.headings if heading]
    if len(headings) == len(Q) and (headings == names or is_delimited(lines.titles[-1][1])):
        names = headings
        lines.titles.pop()
    are_names = len(set(names)) == len(Q) and not is_numbering(names)
    return from_matrix("matrix", names if are_names else range(len(Q)), Q, vartype)
