"""Matrix Market files, as Q in `E = x'Qx`.

scipy reads as much of a line as makes sense, so that `1,5` would be 1. It gets only lines that were checked.
"""

import io

from spinpool.files.problems.cells import check_count, finite, whole
from spinpool.files.problems.instance import Instance
from spinpool.files.problems.lines import Lines
from spinpool.files.problems.matrix import MAX_DENSE_SIDE, check_shape, from_matrix
from spinpool.files.problems.rows import MAX_ROWS, parse_rows
from spinpool.files.problems.signatures import plain_words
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


def _write_coordinates(file: io.BytesIO, lines: Lines, size: int, field: str, symmetry: str) -> int:
    rows = parse_rows(((number, [*words, "1"]) for number, words in lines) if field == "pattern" else lines)
    rows.require_within(1, size)
    if symmetry == "symmetric":
        rows.refuse_both_triangles("a symmetric matrix")
    entries = zip(rows.pairs[:, 0].data, rows.pairs[:, 1].data, rows.values.data, strict=True)
    file.writelines(b"%d %d %r\n" % entry for entry in entries)
    return len(rows.values)


def _write_array(file: io.BytesIO, lines: Lines, count: int) -> int:
    found = 0
    for found, (number, words) in enumerate(lines, 1):
        if len(words) != 1 or found > count:
            raise InvalidRequest(f"line {number}: this array needs {count:,} lines of one number each")
        file.write(b"%r\n" % finite(words[0], number))
    return found


def read_matrix_market(lines: Lines, vartype: Vartype | None) -> Instance:
    from scipy.io import mmread  # slow to import

    if lines.signed_format != "mtx" and lines.peek(1):
        raise InvalidRequest(f"lacks the first line of a Matrix Market file, `{_BANNER}`")
    layout, field, symmetry = _read_banner(lines)
    number, words = lines.take("the size line")
    is_sparse = layout == "coordinate"
    if len(words) != 2 + is_sparse:
        raise InvalidRequest(f"line {number} must be `rows columns{' entries' * is_sparse}`")
    size, width, *entries = (whole(word, number, "a size", MAX_ROWS) for word in words)
    check_shape((size, width), MAX_VARIABLES if is_sparse else MAX_DENSE_SIDE)
    sizes, file = " ".join(map(str, [size, width, *entries])), io.BytesIO()
    file.write(f"%%MatrixMarket matrix {layout} real {symmetry}\n{sizes}\n".encode())
    if is_sparse:
        check_count(number, entries[0], _write_coordinates(file, lines, size, field, symmetry), "entries")
    else:
        count = size * size if symmetry == "general" else size * (size + 1) // 2
        check_count(number, count, _write_array(file, lines, count), "entries")
    file.seek(0)
    return from_matrix("mtx", range(1, size + 1), mmread(file), vartype)
