"""DIMACS graphs, as max-cut problems."""

from collections.abc import Iterator

import numpy as np

from spinpool.files.problems.edge_lists import as_maxcut
from spinpool.files.problems.instance import Instance
from spinpool.files.problems.lines import Line, Lines
from spinpool.files.problems.triplets import MAX_TRIPLETS, Triplets, parse_triplets
from spinpool.files.problems.values import check_count, parse_count
from spinpool.model.errors import InvalidRequest
from spinpool.model.limits import MAX_VARIABLES


def _edges(lines: Lines) -> Iterator[Line]:
    for number, (kind, *words) in lines:
        if kind.lower() == "n":
            raise InvalidRequest(
                f"line {number} gives a node a weight, but in max-cut only edges have weights"
            )
        if kind.lower() != "e" or len(words) not in (2, 3):
            raise InvalidRequest(f"line {number} must be `e i j` or `e i j weight`")
        yield number, [*words, "1"][:3]


def read_dimacs(lines: Lines) -> Instance:
    number, words = lines.take("the `p` line")
    if len(words) != 4 or lines.signed_format != "dimacs":
        raise InvalidRequest(f"line {number} must be `p edge nodes edges`")
    size = parse_count(words[2], number, "the number of nodes", MAX_VARIABLES)
    count = parse_count(words[3], number, "the number of edges", MAX_TRIPLETS)
    rows = parse_triplets(_edges(lines))
    rows.require_within(1, size)
    # Many published graphs list each edge in both directions, and their headers count either way.
    _, kept, edge = np.unique(np.sort(rows.pairs) @ [size + 1, 1], return_index=True, return_inverse=True)
    rows.refuse(rows.values != rows.values[kept][edge], "this edge is listed earlier with a different weight")
    if count != len(kept):
        check_count(number, count, len(rows.values), "edges")
    return as_maxcut("dimacs", 1, size, Triplets(rows.pairs[kept], rows.values[kept], rows.lines[kept]))
