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
    near: Adjacency, degrees: np.ndarray, start: int, seen: np.ndarray, order: np.ndarray
) -> None:
    """Cuthill and McKee's order from `start`, then over any other components."""
    order[0], seen[start], count, root = start, True, 1, 0
    for head in range(len(order)):
        if head == count:
            while seen[root]:
                root += 1
            order[count], seen[root], count = root, True, count + 1
        first = count
        for bond in range(near.starts[order[head]], near.starts[order[head] + 1]):
            other, at = near.neighbours[bond], count
            if not seen[other]:
                while max(first, count - _MOST_SORTED) < at and degrees[order[at - 1]] > degrees[other]:
                    order[at], at = order[at - 1], at - 1
                order[at], seen[other], count = other, True, count + 1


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
