"""Removes the spins whose best value follows from a few others, so that the lowest energy stays the same.

A field counts as a bond to a spin that is always up. A spin with at most three bonds is replaced by bonds
among its neighbours (the star-triangle rule), and one with a bond that outweighs all its others is tied to
the spin at the far end.
"""

from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.jit import inline, kernel, leaf

ROUNDING = 1e-14  # as a share of the terms that gave it, a term this small is 0
_STAR = 3
_MOST_PASSES = 40  # over all bonds; a hub could otherwise be looked at once for each of its neighbours


class Removals(NamedTuple):
    """In the order of removal. Each spin goes against its field, `h + J . spins[neighbours]`."""

    spins: np.ndarray
    h: np.ndarray
    neighbours: np.ndarray  # [removals, 3]
    J: np.ndarray  # [removals, 3]


class _Graph(NamedTuple):
    """Side 2k + 1 of edge k faces side 2k. Each spin's sides form a ring, through `sides + spin`."""

    ends: np.ndarray  # the spin at each side
    J: np.ndarray  # 0 for an edge that is gone
    after: np.ndarray
    before: np.ndarray
    degrees: np.ndarray


@inline
def _link(graph: _Graph, edge: int, a: int, b: int, J: float) -> None:
    graph.J[edge] = J
    for side, spin in ((2 * edge, a), (2 * edge + 1, b)):
        head = len(graph.ends) + spin
        graph.ends[side], graph.after[side], graph.before[side] = spin, graph.after[head], head
        graph.before[graph.after[head]] = side
        graph.after[head] = side
        graph.degrees[spin] += 1


@inline
def _unlink(graph: _Graph, edge: int) -> None:
    graph.J[edge] = 0
    for side in (2 * edge, 2 * edge + 1):
        graph.after[graph.before[side]], graph.before[graph.after[side]] = (
            graph.after[side],
            graph.before[side],
        )
        graph.degrees[graph.ends[side]] -= 1


@inline
def _sum(first: float, second: float) -> float:
    return first + second if abs(first + second) > ROUNDING * abs(first) else 0.0


@leaf
def _couple(graph: _Graph, h: np.ndarray, spare_edge: int, a: int, b: int, J: float) -> int:
    """Add to the bond between two spins, of which -1 is the one that is always up. Returns the work."""
    if min(a, b) < 0:
        h[max(a, b)] = _sum(h[max(a, b)], J)
        return 1
    if graph.degrees[a] > graph.degrees[b]:
        a, b = b, a
    side = graph.after[len(graph.ends) + a]
    while side < len(graph.ends) and graph.ends[side ^ 1] != b:
        side = graph.after[side]
    if side >= len(graph.ends):
        _link(graph, spare_edge, a, b, J)
    elif _sum(graph.J[side // 2], J):
        graph.J[side // 2] += J
    else:
        _unlink(graph, side // 2)
    return graph.degrees[a] + 1


@kernel
def remove_spins(h: np.ndarray, edges: np.ndarray, J: np.ndarray) -> tuple[Removals, float]:
    """Changes the terms in place, and returns the constant that the energy has lost."""
    size, sides = len(h), 2 * len(edges)
    rings = np.arange(sides + size).astype(np.int32)
    graph = _Graph(edges.reshape(-1), J, rings, rings.copy(), np.zeros(size, np.int64))
    for edge in range(len(edges)):
        if J[edge]:
            _link(graph, edge, edges[edge, 0], edges[edge, 1], J[edge])
    gone = Removals(
        np.empty(size, np.int64), np.zeros(size), np.zeros((size, 3), np.int64), np.zeros((size, 3))
    )
    queue, is_queued, head, tail = np.arange(size), np.ones(size, np.bool_), 0, size
    # The bonds of the spin in hand, and then its field.
    own, others, terms = np.empty(size + 3, np.int64), np.empty(size + 3, np.int64), np.empty(size + 3)
    count, constant, work = 0, 0.0, _MOST_PASSES * (size + sides)
    while head < tail and work > 0:
        spin, head = queue[head % size], head + 1
        side, degree = graph.after[sides + spin], graph.degrees[spin]
        for k in range(degree):
            own[k], others[k], terms[k], side = (
                side // 2,
                graph.ends[side ^ 1],
                J[side // 2],
                graph.after[side],
            )
        own[degree], others[degree], terms[degree] = -1, -1, h[spin]
        bonds, strongest, total, work = degree + (h[spin] != 0), 0, 0.0, work - degree - 1
        for k in range(degree + 1):
            strongest, total = (
                k if abs(terms[k]) > abs(terms[strongest]) else strongest,
                total + abs(terms[k]),
            )
        is_tied = 2 * abs(terms[strongest]) >= total
        if not is_tied and bonds > _STAR:
            is_queued[spin] = False
            continue

        for k in range(degree):
            _unlink(graph, own[k])
            if not is_queued[others[k]]:
                queue[tail % size], is_queued[others[k]], tail = others[k], True, tail + 1
        for k in range(strongest if is_tied else 0, strongest + 1 if is_tied else bonds):
            if others[k] < 0:
                gone.h[count] = terms[k]
            else:
                gone.neighbours[count, k % 3], gone.J[count, k % 3] = others[k], terms[k]
        gone.spins[count], count = spin, count + 1
        if is_tied:
            constant -= abs(terms[strongest])
            for k in range(bonds):
                if k != strongest:
                    turned = -terms[k] * np.sign(terms[strongest])
                    work -= _couple(graph, h, own[k], others[k], others[strongest], turned)
        else:  # no bond is as strong as the other two, so the spin follows the majority
            constant -= total / 2
            for k in range(_STAR):
                a, b = (k + 1) % _STAR, (k + 2) % _STAR
                joint = (abs(terms[k]) - total / 2) * np.sign(terms[a] * terms[b])
                work -= _couple(graph, h, own[0] if degree < _STAR else own[k], others[a], others[b], joint)
    return Removals(gone.spins[:count], gone.h[:count], gone.neighbours[:count], gone.J[:count]), constant


@kernel
def put_back(gone: Removals, states: np.ndarray) -> None:
    """Set the removed spins of `states[:, size]`, whose others are set."""
    for spins in states:
        for k in range(len(gone.spins) - 1, -1, -1):
            field = gone.h[k]
            for at in range(_STAR):
                field += gone.J[k, at] * spins[gone.neighbours[k, at]]
            spins[gone.spins[k]] = -1 if field > 0 else 1
