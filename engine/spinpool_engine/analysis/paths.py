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
        return f"this one branches at variable {shown[0]}, which is joined to {', '.join(shown[1:])}"


@per_graph
def find_paths(graph: Graph) -> Paths | Obstacle:
    edges, degrees = graph.edges, graph.degrees
    if (degrees > 2).any():
        centre = int(np.argmax(degrees > 2))
        neighbours = edges[(edges == centre).any(axis=1)].sum(axis=1) - centre
        return Obstacle(False, [centre, *neighbours.tolist()])

    if (edges[:, 1] - edges[:, 0] == 1).all():  # numbered along its paths already
        links = np.full(graph.size, -1)
        links[edges[:, 1]] = np.arange(len(edges))
        return Paths(np.arange(graph.size), links)
    return _walk(graph)


def _walk(graph: Graph) -> Paths | Obstacle:
    """Along each path from its lower end, or round a cycle."""
    from scipy.sparse import csgraph, csr_array  # slow to import, and seldom needed

    size, edges = graph.size, graph.edges
    joined = csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(size, size))
    count, parts = csgraph.connected_components(joined, directed=False)
    ends, starts = np.flatnonzero(graph.degrees < 2), np.full(count, size)
    np.minimum.at(starts, parts[ends], ends)
    if starts.max() == size:
        on_a_cycle = int(np.argmax(starts[parts] == size))
        return Obstacle(True, csgraph.depth_first_order(joined, on_a_cycle, False, False).tolist())

    # One more node, joined to each path's start, lets a single search walk them all.
    pairs = np.r_[edges, edges[:, ::-1], np.c_[np.full(count, size), starts]]
    ways = csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(size + 1, size + 1))
    reached = csgraph.breadth_first_order(ways, size, return_predecessors=False)[1:].astype(np.int64)
    order, links = reached[np.argsort(starts[parts[reached]], kind="stable")], np.full(size, -1)
    links[np.argsort(order)[edges].max(axis=1)] = np.arange(len(edges))
    return Paths(order, links)
