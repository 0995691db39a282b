"""Settles a text file's format by its signature, its name or its layout, or refuses with the choices."""

from contextlib import suppress
from pathlib import PurePath

import numpy as np

from spinpool.files.problems import edge_lists, headings, matrix
from spinpool.files.problems.coo import HEAD_THE_COLUMNS, NAME_THE_VARTYPE
from spinpool.files.problems.lines import Lines
from spinpool.files.problems.signatures import foreign
from spinpool.files.problems.triplets import headed_columns, parse_triplets
from spinpool.model.arrays import Floats
from spinpool.model.errors import InvalidRequest
from spinpool.model.problem import Vartype

_ENDINGS = {
    ".mc": "maxcut",
    ".rud": "maxcut",
    ".maxcut": "maxcut",
    ".sparse": "biqmac",
    ".biqmac": "biqmac",
    ".qs": "biqmac",
    ".qh": "qubist",
    ".ising": "ising",
    ".mtx": "mtx",
    ".lp": "lp",
}
# Their content can pass for a format that means something else.
_FOREIGN_ENDINGS = {
    ".bq": "a .bq matrix",
    ".qplib": "a QPLIB file",
    ".wcnf": "a weighted CNF formula",
    ".gml": "a GML graph",
}


def by_ending(name: str) -> str | None:
    if (ending := PurePath(name).suffix) in _FOREIGN_ENDINGS:
        raise foreign(_FOREIGN_ENDINGS[ending])
    return _ENDINGS.get(ending)


def _refuse_edge_list(lines: Lines) -> None:
    top = [words for _, words in lines.peek(4)]
    if len(top) > 1 and all(len(words) == 2 and "".join(words).isdecimal() for words in top):
        raise InvalidRequest(
            "looks like a list of edges with no weights; give each row a third column, as `i j value`"
            + f". If it is a 2 x 2 matrix, {matrix.vartype_advice('matrix')}" * (len(top) < 4)
        )


def _small_matrix(lines: Lines) -> Floats | None:
    """A matrix three cells wide has the layout of a list of terms."""
    top = lines.peek(5)
    if len(top) < 5 and not headed_columns(lines) and {len(words) for _, words in top} == {3}:
        with suppress(InvalidRequest):
            return matrix.parse_table(top, lines.headings)[0]
    return None


def _terms_or_matrix(lines: Lines, format: str | None) -> str:
    if lines.metadata.vartype or (Q := _small_matrix(lines)) is None:  # a vartype is dimod's own mark
        return format or "dimod"
    try:
        parse_triplets(lines.peek(4))
    except InvalidRequest:
        return format or "matrix"
    as_matrix = f"a {len(Q)} x {len(Q)} matrix Q, with E = x'Qx; for that, {matrix.vartype_advice('matrix')}"
    # Terms seldom fall into these patterns, and a problem's matrix nearly always does.
    if any(np.array_equal(Q, form) for form in (Q.T, np.triu(Q), np.tril(Q))):
        raise InvalidRequest(f"looks like {as_matrix}. If its rows are terms, {HEAD_THE_COLUMNS}")
    if not format:
        raise InvalidRequest(f"could be {as_matrix}. If its rows are terms, `i j value`, {NAME_THE_VARTYPE}")
    return format


def _guess(lines: Lines, vartype: Vartype | None) -> str | None:
    # The published sets of spin glasses have a line of just "#", and no other comment, above their rows.
    is_marked_ising = list(lines.comments) == [""]
    _refuse_edge_list(lines)
    top = [words for _, words in lines.peek(3)]
    widths = [len(words) for words in top]
    if widths == [1, 2, 3]:
        return "orlib"
    if edge_lists.is_header(top[0]) and widths[1:2] != [2]:
        return None
    is_headed_as_terms = headed_columns(lines) or headings.name_terms(lines.headings)
    # A matrix may have its size above it, or numbers beside its rows and above its columns.
    is_table = 3 not in widths[:2] or widths[0] == 1 or widths == [3, 4, 4]
    if is_table and not is_headed_as_terms:
        return "matrix"
    return _terms_or_matrix(lines, "ising" if is_marked_ising and not vartype else None)


def choose_format(
    lines: Lines, format: str | None, by_name: str | None, vartype: Vartype | None
) -> str | None:
    """None stands for a header of two counts, where only the rows can tell the formats apart."""
    if settled := lines.signed_format or by_name:
        return settled
    if format == "bqpjson":
        raise InvalidRequest("is not JSON, so it is not --format bqpjson")
    if format in ("ising", "dimod"):
        return _terms_or_matrix(lines, format)
    return format or _guess(lines, vartype)
