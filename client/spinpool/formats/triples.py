"""The formats made of `i j value` rows: max-cut, Biq Mac, qbsolv, Ising rows and dimod's COO."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spinpool.contract.errors import InvalidRequest
from spinpool.contract.limits import MAX_EDGES, MAX_VARIABLES
from spinpool.contract.problem import Vartype
from spinpool.formats.instance import Instance
from spinpool.formats.lines import Line, Lines, Rows, read_rows, whole
from spinpool.text import parse_number

_VARTYPE = re.compile(r"vartype\s*[:=]\s*(\w+)", re.IGNORECASE)


def _with_fields(
    format: str, labels: Sequence[int], rows: Rows, vartype: Vartype, times: float = 1
) -> Instance:
    """A row `i i v` is a linear term. `rows` count from 0."""
    diagonal = rows.is_diagonal
    h = np.bincount(rows.pairs[diagonal, 0], rows.values[diagonal], len(labels)).astype(float)
    return Instance(format, labels, h, rows.pairs[~diagonal], times * rows.values[~diagonal], vartype)


def _check_count(line: int, stated: int, found: int, what: str) -> None:
    if stated != found:
        raise InvalidRequest(f"line {line}: the header gives {stated:,} {what}, but the file has {found:,}")


def is_counted(header: Line) -> bool:
    """Whether this is a header of two counts. Some Gset files have a stray word after them."""
    words = header[1]
    return len(words) == 2 or (len(words) == 3 and words[2].isalpha() and parse_number(words[2]) is None)


def _settle_counted(path: Path, rows: Rows) -> str:
    """A max-cut graph has no loops, and a Biq Mac matrix nothing below its diagonal."""
    name = path.name.lower().removesuffix(".gz")
    if re.fullmatch(r"g\d+(\.txt)?|.*\.(mc|rud|maxcut)", name):
        return "maxcut"
    if name.endswith((".sparse", ".biqmac")):
        return "biqmac"
    if rows.is_diagonal.any() != rows.is_below.any():
        return "biqmac" if rows.is_diagonal.any() else "maxcut"
    raise InvalidRequest(
        "could be a max-cut graph or a Biq Mac matrix; give --format maxcut or --format biqmac"
    )


def read_counted(lines: Lines, path: Path, format: str | None) -> Instance:
    assert lines.first
    number, words = lines.first
    if not is_counted(lines.first):
        raise InvalidRequest(
            f"line {number} must give the numbers of variables and rows, not {' '.join(words)!r:.60}"
        )
    size = whole(words[0], number, "the number of variables", MAX_VARIABLES)
    count = whole(words[1], number, "the number of rows", MAX_EDGES + MAX_VARIABLES)
    rows = read_rows(lines.after_first())
    _check_count(number, count, len(rows.values), "rows")
    rows.require_within(1, size)
    labels, from_zero = range(1, size + 1), rows._replace(pairs=rows.pairs - 1)
    if (format or _settle_counted(path, rows)) == "maxcut":
        return Instance("maxcut", labels, np.zeros(size), from_zero.pairs, rows.values)
    rows.refuse(rows.is_below, "Biq Mac gives only the upper triangle, with i <= j")
    return _with_fields(
        "biqmac", labels, from_zero, "BINARY", times=2
    )  # each stands for its mirror image too


def read_qbsolv(lines: Lines) -> Instance:
    assert lines.first
    number, words = lines.first
    if len(words) != 6 or [word.lower() for word in words[:2]] != ["p", "qubo"]:
        raise InvalidRequest(f"line {number} must be `p qubo 0 variables diagonals couplers`")
    size, diagonals = (whole(word, number, "a number of variables", MAX_VARIABLES) for word in words[3:5])
    couplers, rows = (
        whole(words[5], number, "the number of couplers", MAX_EDGES),
        read_rows(lines.after_first()),
    )
    rows.require_within(0, size)
    rows.refuse(rows.is_below, "qbsolv gives only the upper triangle, with i <= j")
    _check_count(number, diagonals, int(rows.is_diagonal.sum()), "diagonal rows")
    _check_count(number, couplers, int((~rows.is_diagonal).sum()), "couplers")
    return _with_fields("qbsolv", range(size), rows, "BINARY")


def stated_vartype(lines: Lines) -> Vartype | None:
    stated = {found.upper() for comment in lines.comments for found in _VARTYPE.findall(comment)}
    if len(stated) > 1 or stated - {"SPIN", "BINARY"}:
        raise InvalidRequest(f"its vartype must be SPIN or BINARY, not {' and '.join(sorted(stated)):.60}")
    return None if not stated else "SPIN" if "SPIN" in stated else "BINARY"


def read_bare(lines: Lines, path: Path, format: str | None, vartype: Vartype | None) -> Instance:
    """Ising rows and COO look alike, but COO may be a QUBO. The variables are those that are named."""
    stated, rows = stated_vartype(lines), read_rows(lines)
    # A first line of just "#" marks the published sets of spin glasses.
    is_ising = format == "ising" or (
        not (format or stated or vartype) and (lines.comments[:1] == ["#"] or ".ising" in path.suffixes)
    )
    if is_ising and stated == "BINARY":
        raise InvalidRequest("says that its vartype is BINARY, so it is not --format ising")
    if not (vartype := "SPIN" if is_ising else stated or vartype):
        raise InvalidRequest(
            "has rows of `i j value`, but does not say what its variables are; give --format ising for -1/+1 "
            "spins, or --format dimod --vartype BINARY for a QUBO"
        )
    labels, pairs = np.unique(rows.pairs, return_inverse=True)
    return _with_fields(
        "ising" if is_ising else "dimod", labels.tolist(), rows._replace(pairs=pairs), vartype
    )
