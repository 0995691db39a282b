"""The limits of exact sampling, and the graphs that are past them at a glance."""

import math
from typing import NamedTuple

from spinpool_engine.analysis.graph import Graph, per_graph

MAX_WIDTH = 24
MAX_ENTRIES = 2**26  # of 8 bytes each


class TooWide(NamedTuple):
    reason: str


def most_edges(size: int) -> int:
    """That summing out `size` variables can remove, new ones included.

    A step that removes w of them needs a table of 2^w entries, so it is best for all to remove as many.
    """
    return int(size * min(math.log2(MAX_ENTRIES / max(size, 1)), MAX_WIDTH))


@per_graph
def plainly_too_wide(graph: Graph) -> TooWide | None:
    if len(graph.edges) and (fewest := graph.degrees[graph.degrees > 0].min()) > MAX_WIDTH:
        return TooWide(f"every elimination order has width {fewest} or more, and the limit is {MAX_WIDTH}")
    if len(graph.edges) > most_edges(graph.size):
        return TooWide(
            f"with {len(graph.edges):,} edges on {graph.size:,} variables, its tables need more than the "
            f"limit of {MAX_ENTRIES:,} entries"
        )
    return None
