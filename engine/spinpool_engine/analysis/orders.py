"""Heuristic orders in which to sum variables out. None is best on every graph."""

import heapq
from collections.abc import Callable, Iterator

import numpy as np

from spinpool_engine.analysis.chimera import find_chimera
from spinpool_engine.analysis.graph import Graph

Neighbours = list[set[int]]

_SMALL_GRAPH = 600


def degree(near: Neighbours, variable: int) -> int:
    return len(near[variable])


def fill(near: Neighbours, variable: int) -> int:
    """Twice the edges that summing the variable out would add."""
    return sum(len(near[variable] - near[other]) - 1 for other in near[variable])


def greedy(given: Neighbours, cost: Callable[[Neighbours, int], int], widest: int) -> list[int]:
    """Always take the cheapest variable. Stops short if all that are left have over `widest` neighbours."""
    near, order, done = [set(others) for others in given], [], bytearray(len(given))
    queue = [
        (cost(near, variable), variable) for variable in range(len(near)) if len(near[variable]) <= widest
    ]
    heapq.heapify(queue)
    while queue:
        price, variable = heapq.heappop(queue)
        others = near[variable]
        if done[variable] or len(others) > widest:
            continue
        if (now := cost(near, variable)) > price:
            heapq.heappush(queue, (now, variable))
            continue
        done[variable] = True
        order.append(variable)
        for other in others:
            near[other] |= others
            near[other] -= {other, variable}
        for other in others:
            if len(near[other]) <= widest:
                heapq.heappush(queue, (cost(near, other), other))
    return order


def breadth_first(near: Neighbours, start: int) -> list[int]:
    """Cuthill and McKee's order from `start`, then over any other components."""
    seen, order = bytearray(len(near)), []
    for root in (start, *range(len(near))):
        if seen[root]:
            continue
        seen[root], component = True, [root]
        for variable in component:
            for other in sorted(near[variable], key=lambda other: len(near[other])):
                if not seen[other]:
                    seen[other] = True
                    component.append(other)
        order += component
    return order


def sweeps(graph: Graph, near: Neighbours) -> Iterator[list[int]]:
    """Orders that move a front across the graph, which suit lattices."""
    yield list(range(graph.size))
    if chimera := find_chimera(graph):
        across, down = chimera.qubits[:, :, 1], chimera.qubits[:, :, 0]
        rows = [np.r_[across[row].T.ravel(), down[row].ravel()] for row in range(len(down))]
        yield [qubit for qubit in np.concatenate([chimera.loose, *rows]).tolist() if qubit >= 0]
    start = int(np.argmin(graph.degrees))
    for _ in range(6 if graph.size <= _SMALL_GRAPH else 2):
        order = breadth_first(near, start)
        yield order[::-1]
        start = order[-1] if order[-1] != start else order[len(order) // 2]


def candidates(graph: Graph, near: Neighbours, widest: int) -> Iterator[list[int]]:
    """Orders to try, the likeliest first. Some are incomplete."""
    yield greedy(near, degree, widest)
    yield from sweeps(graph, near)
    if graph.size <= _SMALL_GRAPH:
        yield greedy(near, fill, widest)


def front_width(graph: Graph, order: list[int]) -> int:
    """A bound on an order's width that needs no elimination: the most variables ever on its front."""
    place = np.argsort(order)
    ends = np.sort(place[graph.edges], axis=1)
    reached = np.arange(graph.size)
    np.minimum.at(reached, ends[:, 1], ends[:, 0])
    return int((np.bincount(reached, minlength=graph.size) - 1).cumsum().max())
