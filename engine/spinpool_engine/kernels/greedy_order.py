"""Finds an elimination order by always summing out the cheapest variable next."""

from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.jit import inline, kernel, leaf
from spinpool_engine.kernels.lanes import Index

EDGES, QUEUED, STEPS, EDGES_LEFT, ENTRIES_LEFT = range(5)  # the counts
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Remainder(NamedTuple):
    """The graph that is left, with the edges that summing out has added."""

    degrees: np.ndarray  # -1 once summed out
    heads: np.ndarray  # each variable's first link, or -1
    links: np.ndarray  # [2 edges, 2]: a neighbour, and the next link
    pairs: np.ndarray  # a hash set of the edges
    tops: np.ndarray  # for each cost, the latest entry of the queue, or -1
    queue: np.ndarray  # [entries, 2]: a variable, and the entry before it with the same cost
    order: np.ndarray
    scope: np.ndarray
    counts: np.ndarray


@leaf
def _is_joined(pairs: np.ndarray, a: int, b: int, adds: bool) -> bool:
    code = (min(a, b) << 32) + max(a, b)
    slot: Index = np.int64(
        ((np.uint64(code) * _GOLDEN) >> np.uint64(32)) * np.uint64(len(pairs)) >> np.uint64(32)
    )
    while pairs[slot] and pairs[slot] != code:
        slot = slot + 1 if slot + 1 < len(pairs) else 0
    if pairs[slot]:
        return True
    pairs[slot] = code * adds
    return False


@inline
def _join(left: Remainder, a: int, b: int) -> None:
    if not _is_joined(left.pairs, a, b, True):
        for link, (end, other) in enumerate(((a, b), (b, a)), 2 * left.counts[EDGES]):
            left.links[link, 0], left.links[link, 1], left.heads[end] = other, left.heads[end], link
            left.degrees[end] += 1
        left.counts[EDGES] += 1
        left.counts[EDGES_LEFT] += 1


@kernel
def join_all(left: Remainder, edges: np.ndarray) -> None:
    for edge in range(len(edges)):
        _join(left, edges[edge, 0], edges[edge, 1])


@inline
def _gather_scope(left: Remainder, variable: int) -> int:
    link, width = left.heads[variable], 0
    while link >= 0:
        if left.degrees[left.links[link, 0]] >= 0:
            left.scope[width], width = left.links[link, 0], width + 1
        link = left.links[link, 1]
    return width


@leaf
def _cost(left: Remainder, variable: int, by_fill: bool) -> int:
    """The variable's degree, or the number of edges that summing it out would add."""
    cost: Index = 0 if by_fill else np.int64(left.degrees[variable])
    for i in range(_gather_scope(left, variable) if by_fill else 0):
        for j in range(i):
            cost += not _is_joined(left.pairs, left.scope[i], left.scope[j], False)
    return cost


@inline
def _push(left: Remainder, entry: int, variable: int, cost: int) -> None:
    left.queue[entry, 0], left.queue[entry, 1], left.tops[cost] = variable, left.tops[cost], entry


@inline
def _offer(left: Remainder, variable: int, by_fill: bool, widest: int) -> None:
    if left.degrees[variable] <= widest:
        _push(left, left.counts[QUEUED], variable, _cost(left, variable, by_fill))
        left.counts[QUEUED] += 1


@kernel
def take_cheapest(left: Remainder, by_fill: bool, widest: int, most_steps: int) -> bool:
    """Go on with the order. False means that it cannot be finished within the entries that are left."""
    counts, size = left.counts, len(left.order)
    for variable in range(0 if counts[STEPS] else size):
        _offer(left, size - 1 - variable, by_fill, widest)
    last = min(counts[STEPS] + most_steps, size)
    while counts[STEPS] < last:
        steps_left = size - counts[STEPS]
        least_entries = steps_left * 2.0 ** min(counts[EDGES_LEFT] / steps_left, 60.0)
        cost = 0
        while cost < len(left.tops) and left.tops[cost] < 0:
            cost += 1
        if cost == len(left.tops) or least_entries > counts[ENTRIES_LEFT]:
            return False
        entry = left.tops[cost]
        variable, left.tops[cost] = left.queue[entry, 0], left.queue[entry, 1]
        if not 0 <= left.degrees[variable] <= widest:
            continue
        now = _cost(left, variable, by_fill)
        if now > cost:
            _push(left, entry, variable, now)
            continue
        width = _gather_scope(left, variable)
        left.order[counts[STEPS]], left.degrees[variable] = variable, -1
        counts[STEPS], counts[EDGES_LEFT] = counts[STEPS] + 1, counts[EDGES_LEFT] - width
        counts[ENTRIES_LEFT] -= 1 << width
        for i in range(width):
            left.degrees[left.scope[i]] -= 1
            for j in range(i):
                _join(left, left.scope[i], left.scope[j])
        for i in range(width):
            left.scope[widest + i] = left.scope[i]  # a cost's own scope takes their place
        for other in left.scope[widest : widest + width]:
            _offer(left, other, by_fill, widest)
    return True
