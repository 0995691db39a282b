"""The formats in which a header counts rows of `i j value`: max-cut, Biq Mac, Qubist, OR-Library, qbsolv."""

import re

import numpy as np

from spinpool.files.problems.instance import Instance
from spinpool.files.problems.lines import Lines
from spinpool.files.problems.triplets import MAX_TRIPLETS, Triplets, read_triplets, with_fields
from spinpool.files.problems.values import check_count, parse_count
from spinpool.files.text import parse_number
from spinpool.model.errors import InvalidRequest
from spinpool.model.limits import MAX_EDGES, MAX_VARIABLES

_MEANINGS = {
    "maxcut": "a max-cut graph",
    "biqmac": "a Biq Mac QUBO (0/1 variables numbered from 1, where terms off the diagonal count twice)",
    "qubist": "a Qubist Ising model (-1/+1 spins numbered from 0)",
}


def is_header(words: list[str]) -> bool:
    """Whether these are two counts. Some Gset files have a stray word after them."""
    return len(words) == 2 or (len(words) == 3 and words[2].isalpha() and parse_number(words[2]) is None)


def _read_section(lines: Lines, *, is_last: bool = True) -> tuple[int, Triplets]:
    """The number of variables, and the rows."""
    number, words = lines.take("the numbers of variables and rows")
    if not is_header(words):
        found = " ".join(words[:30])
        raise InvalidRequest(f"line {number} must give the numbers of variables and rows, not {found!r:.60}")
    size = parse_count(words[0], number, "the number of variables", MAX_VARIABLES)
    count = parse_count(words[1], number, "the number of rows", MAX_TRIPLETS)
    rows = read_triplets(lines, None if is_last else count)
    check_count(number, count, len(rows.values), "rows")
    return size, rows


def _guess(name: str, size: int, rows: Triplets) -> str:
    """A graph has no loops, Biq Mac has nothing below its diagonal, and Qubist stops short of `size`."""
    from_zero, from_one = (not rows.is_outside(first, size).any() for first in (0, 1))
    if not from_zero:
        rows.require_within(1, size)
    fits = {
        "maxcut": not rows.is_diagonal.any(),
        "biqmac": from_one and not rows.is_below.any(),
        "qubist": from_zero,
    }
    if not (choices := [format for format in fits if fits[format]]):
        raise InvalidRequest(
            "fits no known format: it has rows with i = j, unlike a max-cut graph, and with i > j, unlike a "
            "Biq Mac matrix. If each row `i j value` is a term that counts once, delete the header line"
        )
    if fits["maxcut"] and re.fullmatch(r"g\d+(\.txt)?", name):  # Gset
        return "maxcut"
    # Nothing in Qubist's layout rules out a QUBO that counts from 0, so it is never a guess.
    if len(choices) == 1 and not fits["qubist"]:
        return choices[0]
    raise InvalidRequest(
        f"could be {' or '.join(_MEANINGS[format] for format in choices)}; "
        f"{'if so, ' * (len(choices) == 1)}give {' or '.join(f'--format {format}' for format in choices)}"
    )


def as_maxcut(format: str, first: int, size: int, rows: Triplets) -> Instance:
    labels, rows = rows.declared(first, size)
    return Instance(format, labels, np.zeros(size), rows.pairs, rows.values)


def _as_symmetric(format: str, size: int, rows: Triplets) -> Instance:
    """Each row stands for its mirror image too."""
    return with_fields(format, *rows.declared(1, size), "BINARY", times=2)


def read_edge_list(lines: Lines, name: str, format: str | None) -> Instance:
    size, rows = _read_section(lines)
    if (format := format or _guess(name, size, rows)) == "biqmac":
        rows.refuse(rows.is_below, "Biq Mac gives only the upper triangle, with i <= j")
        return _as_symmetric(format, size, rows)
    rows.refuse_mirrored()
    if format == "qubist":  # the header gives the chip's size, not the problem's
        rows.require_within(0, size)
        return with_fields(format, *rows.named(), "SPIN")
    is_from_zero = 0 in rows.pairs and size not in rows.pairs
    return as_maxcut(format, 0 if is_from_zero else 1, size, rows)


def read_orlib(lines: Lines, problem: int | None) -> Instance:
    number, words = lines.take("the number of problems")
    if len(words) != 1 or not (count := parse_count(words[0], number, "the number of problems")):
        raise InvalidRequest(f"line {number} must give the number of problems, and nothing else")
    if (problem := 1 if problem is None and count == 1 else problem) is None or not 1 <= problem <= count:
        raise InvalidRequest(
            f"is an OR-Library file; give --problem N to choose from problems 1 to {count:,}"
        )
    for place in range(1, problem + 1):
        size, rows = _read_section(lines, is_last=place == count)
    rows.refuse_both_triangles("OR-Library")
    return _as_symmetric("orlib", size, rows)


def read_qbsolv(lines: Lines) -> Instance:
    """The header bounds the variables' numbers, which may have gaps."""
    number, words = lines.take("the `p` line")
    if len(words) != 6 or [word.lower() for word in words[:2]] != ["p", "qubo"]:
        raise InvalidRequest(f"line {number} must be `p qubo 0 variables diagonals couplers`")
    size, diagonals = (
        parse_count(word, number, "a number of variables", MAX_VARIABLES) for word in words[3:5]
    )
    couplers, rows = parse_count(words[5], number, "the number of couplers", MAX_EDGES), read_triplets(lines)
    rows.require_within(0, size)
    rows.refuse(rows.is_below, "qbsolv gives only the upper triangle, with i <= j")
    check_count(number, diagonals, int(rows.is_diagonal.sum()), "diagonal rows")
    check_count(number, couplers, int((~rows.is_diagonal).sum()), "couplers")
    return with_fields("qbsolv", *rows.named(), "BINARY")
