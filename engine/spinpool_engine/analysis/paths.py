"""Finds the disjoint paths that a graph is made of, or what stands in the way."""

from typing import NamedTuple

import numpy as np

from spinpool.model.arrays import Indices
from spinpool_engine.analysis.graph import Graph, per_graph

_MOST_NAMED = 8


class Paths(NamedTuple):
    order: Indices  # every variable, one path after another
    links: Indices  # the edge from order[p] back to order[p - 1], or -1 where a path starts


class Obstacle(NamedTuple):
    """A branch or a cycle, by its variables. A branch's centre comes first."""

    is_cycle: bool
    variables: list[int]

    def describe(self, names: Indices) -> str:
        shown = [str(names[variable]) for variable in self.variables[:_MOST_NAMED]]
        if len(self.variables) > _MOST_NAMED:
            shown.append("...")
        if self.is_cycle:
            return f"variables {' - '.join([*shown, shown[0]])} form a cycle"
        return f"it branches at variable {shown[0]}, which is joined to {', '.join(shown[1:])}"


@per_graph
def find_paths(graph: Graph) -> Paths | Obstacle:
    edges, degrees = graph.edges, graph.degrees
    if (degrees > 2).any():
        centre = int(np.argmax(degrees > 2))
        neighbours = edges[(edges == centre).any(axis=1)].sum(axis=1) - centre
        return Obstacle(False, [centre, *neighbours.tolist()])

    # A variable has at most two edges, so their sum less the way in is the way on.
    edge_sums = np.zeros(graph.size, np.int64)
    np.add.at(edge_sums, edges.ravel(), np.repeat(np.arange(1, len(edges) + 1), 2))
    ways, end_sums = edge_sums.tolist(), edges.sum(axis=1).tolist()
    seen = bytearray(graph.size)
    order: list[int] = []
    links: list[int] = []

    def walk(variable: int, link: int) -> None:
        while not seen[variable]:
            seen[variable] = True
            order.append(variable)
            links.append(link)
            link = ways[variable] - (link + 1) - 1
            if link >= 0:
                variable = end_sums[link] - variable

    for end in np.flatnonzero(degrees < 2).tolist():
        walk(end, -1)
    if len(order) == graph.size:
        return Paths(np.array(order, np.int64), np.array(links, np.int64))
    on_paths, start = len(order), seen.index(0)
    walk(start, int(np.flatnonzero((edges == start).any(axis=1))[-1]))
    return Obstacle(True, order[on_paths:])
