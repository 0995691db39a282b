"""Matrix Market files, as Q in `E = x'Qx`. scipy's reader would take `1,5` for 1, so it is not used."""

from array import array
from typing import Any

import numpy as np

from spinpool.files.problems.instance import Instance
from spinpool.files.problems.lines import Lines
from spinpool.files.problems.matrix import MAX_DENSE_SIDE, check_shape, from_matrix
from spinpool.files.problems.signatures import plain_words
from spinpool.files.problems.triplets import MAX_TRIPLETS, parse_triplets
from spinpool.files.problems.values import check_count, parse_count, parse_value
from spinpool.model.arrays import Floats
from spinpool.model.errors import InvalidRequest
from spinpool.model.limits import MAX_VARIABLES
from spinpool.model.problem import Vartype

_BANNER = "%%MatrixMarket matrix coordinate|array real|integer|pattern general|symmetric"


def _read_banner(lines: Lines) -> tuple[str, str, str]:
    number, text = next(lines.raw)
    match plain_words(text.lstrip('%" ')):
        case [
            "matrixmarket",
            "matrix",
            "coordinate" | "array" as layout,
            "real" | "double" | "integer" | "pattern" as field,
            "general" | "symmetric" as symmetry,
            *_,
        ]:
            return layout, field, symmetry
    raise InvalidRequest(f"line {number} must be `{_BANNER}`, not {text!r:.70}")


def _read_coordinates(lines: Lines, size: int, field: str, is_symmetric: bool) -> Any:
    from scipy.sparse import coo_array  # slow to import

    rows = parse_triplets(
        ((number, [*words, "1"]) for number, words in lines) if field == "pattern" else lines
    )
    _, places = rows.declared(1, size)
    if is_symmetric:
        rows.refuse_both_triangles("a symmetric matrix")
    times = 1 + (is_symmetric & ~rows.is_diagonal)
    return coo_array((times * rows.values, places.pairs.T), shape=(size, size))


def _read_array(lines: Lines, size_line: int, size: int, is_symmetric: bool) -> Floats:
    """The file goes column by column, and if symmetric from the diagonal down. This gives the transpose."""
    values, count = array("d"), size * (size + 1) // 2 if is_symmetric else size * size
    for number, words in lines:
        if len(words) != 1 or len(values) == count:
            raise InvalidRequest(f"line {number}: this array needs {count:,} lines of one number each")
        values.append(parse_value(words[0], number))
    check_count(size_line, count, len(values), "entries")
    if not is_symmetric:
        return np.reshape(values, (size, size))
    (Q := np.zeros((size, size)))[np.triu_indices(size)] = values
    return Q + np.triu(Q, 1).T


def read_matrix_market(lines: Lines, vartype: Vartype | None) -> Instance:
    if lines.signed_format != "mtx" and lines.peek(1):
        raise InvalidRequest(f"lacks the first line of a Matrix Market file, `{_BANNER}`")
    layout, field, symmetry = _read_banner(lines)
    number, words = lines.take("the size line")
    is_sparse, is_symmetric = layout == "coordinate", symmetry == "symmetric"
    if len(words) != 2 + is_sparse:
        raise InvalidRequest(f"line {number} must be `rows columns{' entries' * is_sparse}`")
    size, width, *entries = (parse_count(word, number, "a size", MAX_TRIPLETS) for word in words)
    check_shape((size, width), MAX_VARIABLES if is_sparse else MAX_DENSE_SIDE)
    if is_sparse:
        Q = _read_coordinates(lines, size, field, is_symmetric)
        check_count(number, entries[0], Q.nnz, "entries")
    else:
        Q = _read_array(lines, number, size, is_symmetric)
    return from_matrix("mtx", range(1, size + 1), Q, vartype)
