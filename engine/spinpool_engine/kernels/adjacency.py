"""Each variable's edges, and the orders and fronts of a walk over them."""

from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.jit import kernel

_MOST_SORTED = 32


class Adjacency(NamedTuple):
    """Variable v's neighbours, and the edges to them, are at `starts[v]` to `starts[v + 1]`."""

    starts: np.ndarray
    neighbours: np.ndarray
    edges: np.ndarray


@kernel
def adjacency_of(degrees: np.ndarray, edges: np.ndarray) -> Adjacency:
    starts = np.empty(len(degrees) + 1, np.int32)
    neighbours, incident = np.empty(2 * len(edges), np.int32), np.empty(2 * len(edges), np.int32)
    starts[0] = total = 0
    for variable in range(len(degrees)):  # each start moves on to the next as its edges are filled in
        starts[variable + 1], total = total, total + degrees[variable]
    for edge in range(len(edges)):
        for side in range(2):
            at = starts[edges[edge, side] + 1]
            neighbours[at], incident[at], starts[edges[edge, side] + 1] = edges[edge, 1 - side], edge, at + 1
    return Adjacency(starts, neighbours, incident)


@kernel
def breadth_first(
    near: Adjacency, degrees: np.ndarray, start: int, seen: np.ndarray, order: np.ndarray, widest: int
) -> bool:
    """Cuthill and McKee's order from `start`, then over any other components. It gives up on a wide front."""
    order[0], seen[start], count, root = start, True, 1, 0
    for head in range(len(order)):
        if head == count:
            while seen[root]:
                root += 1
            order[count], seen[root], count = root, True, count + 1
        if count - head > widest:
            return False
        first = count
        for bond in range(near.starts[order[head]], near.starts[order[head] + 1]):
            other, at = near.neighbours[bond], count
            if not seen[other]:
                while max(first, count - _MOST_SORTED) < at and degrees[order[at - 1]] > degrees[other]:
                    order[at], at = order[at - 1], at - 1
                order[at], seen[other], count = other, True, count + 1
    return True


@kernel
def front_width(near: Adjacency, order: np.ndarray, seen: np.ndarray, enough: int) -> int:
    """A bound on an order's width: the most variables ever on its front. It stops counting past `enough`."""
    front = widest = 0
    for variable in order:
        front, seen[variable] = front - seen[variable], True
        for bond in range(near.starts[variable], near.starts[variable + 1]):
            front, seen[near.neighbours[bond]] = front + (not seen[near.neighbours[bond]]), True
        widest = max(widest, front)
        if widest > enough:
            break
    return widest


@kernel
def mark_forest(
    edges: np.ndarray, by_preference: np.ndarray, leaders: np.ndarray, is_kept: np.ndarray
) -> None:
    """Kruskal's: keep each edge that joins two trees. `leaders` starts as each variable's own number."""
    for edge in by_preference:
        a, b = edges[edge, 0], edges[edge, 1]
        while leaders[a] != leaders[b]:  # Rem's union, which shortens the paths that it walks
            if leaders[a] < leaders[b]:
                a, b = b, a
            above = leaders[a]
            is_kept[edge], leaders[a] = above == a, leaders[b]
            if above == a:
                break
            a = above
