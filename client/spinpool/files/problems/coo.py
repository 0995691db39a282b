"""Rows of `i j value` with no header: an Ising model, or dimod's COO. The variables are those named."""

from spinpool.files.problems.instance import Instance
from spinpool.files.problems.lines import Lines
from spinpool.files.problems.triplets import Triplets, headed_columns, read_triplets, with_fields
from spinpool.files.text import parse_number
from spinpool.model.errors import InvalidRequest
from spinpool.model.problem import Vartype

NAME_THE_VARTYPE = "give --format ising for -1/+1 spins, or --format dimod --vartype BINARY for a QUBO"
HEAD_THE_COLUMNS = "put the headings `i j value` above them"


def _refuse_size_line(rows: Triplets) -> None:
    (height, width), count = rows.pairs[0], len(rows.values) - 1
    if height == width == rows.pairs.max() and rows.values[0] == count > 0:
        raise InvalidRequest(
            f"line {rows.lines[0]} looks like the size line of a Matrix Market file; if so, restore its "
            f"%%MatrixMarket line. If all the rows are terms, {HEAD_THE_COLUMNS}"
        )


def _refuse_unknown_headings(lines: Lines, rows: Triplets) -> None:
    """Unless the last column could not be variables, it may not be the one with the values."""
    are_headings = len(lines.headings) == 3 and all(parse_number(name) is None for name in lines.headings)
    if are_headings and ((rows.values >= 0) & (rows.values % 1 == 0)).all():
        number, title = lines.titles[-1]
        raise InvalidRequest(
            f"line {number}, {title!r:.60}, does not say which column has the values; "
            "name the columns `i`, `j` and `value` in that line"
        )


def read_coo(lines: Lines, format: str, vartype: Vartype | None) -> Instance:
    is_headed, rows = bool(headed_columns(lines)), read_triplets(lines)
    if not is_headed:
        _refuse_size_line(rows)
        _refuse_unknown_headings(lines, rows)
    if format == "ising":
        rows.refuse_mirrored()
        vartype = "SPIN"
    if not vartype:
        raise InvalidRequest(
            "has rows of `i j value`, but does not say whether its variables are -1/+1 or 0/1; "
            f"{NAME_THE_VARTYPE}"
        )
    return with_fields(format, *rows.named(), vartype)
