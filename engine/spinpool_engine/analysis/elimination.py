"""The cheapest way found to sum a graph's variables out, one at a time."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from spinpool.model.arrays import Indices
from spinpool_engine.analysis import orders
from spinpool_engine.analysis.graph import Graph, neighbours, per_graph

MAX_WIDTH = 24
MAX_ENTRIES = 2**26  # of 8 bytes each
_CHEAP_ENTRIES = 16  # a variable; no other order could do much better
_PROBE_SIZE = 2500


class Buckets(NamedTuple):
    """Step p sums out `variables[p]`, leaving a table over its scope, which is a set of later steps.

    A scope's first step is its table's highest bit, and is the step that takes the table in.
    """

    variables: Indices
    scope_starts: Indices
    scopes: Indices
    scope_edges: Indices  # the graph's edge from the step to each member of its scope, or -1
    first_child: Indices
    next_sibling: Indices
    masks: Indices  # which bits of the parent's scope the table has, below its highest
    odds_starts: Indices  # where each step's conditional log-odds are kept
    table_starts: Indices  # where its table lives until the parent has used it; the last is the room needed

    @property
    def entries(self) -> int:
        return int(self.odds_starts[-1])


def _scopes(near: orders.Neighbours, order: list[int], most_entries: int) -> list[list[int]] | None:
    if len(order) < len(near):
        return None
    place = np.argsort(order).tolist()
    inherited: defaultdict[int, set[int]] = defaultdict(set)
    scopes = []
    for step, variable in enumerate(order):
        later = {place[other] for other in near[variable] if place[other] > step}
        scope = sorted(later | inherited.pop(step, set()))
        most_entries -= 1 << len(scope)
        if len(scope) > MAX_WIDTH or most_entries < 0:
            return None
        if scope:
            inherited[scope[0]].update(scope[1:])
        scopes.append(scope)
    return scopes


def _best(graph: Graph, near: orders.Neighbours) -> tuple[list[int], list[list[int]]] | None:
    best, entries = None, MAX_ENTRIES + 1
    for order in orders.candidates(graph, near, MAX_WIDTH):
        if (scopes := _scopes(near, order, entries - 1)) is not None:
            best, entries = (order, scopes), sum(1 << len(scope) for scope in scopes)
            if entries <= _CHEAP_ENTRIES * graph.size:
                break
    return best


def _has_wide_part(graph: Graph, near: orders.Neighbours) -> bool:
    """Saves searching the whole of a large lattice."""
    part = np.full(graph.size, -1)
    part[orders.breadth_first(near, int(np.argmax(graph.degrees)))[:_PROBE_SIZE]] = np.arange(_PROBE_SIZE)
    edges = part[graph.edges]
    probe = Graph(_PROBE_SIZE, edges[(edges >= 0).all(axis=1)])
    return _best(probe, neighbours(probe)) is None


def _lay_out(graph: Graph, order: list[int], scopes: list[list[int]]) -> Buckets:
    size = graph.size
    first_child, next_sibling, masks = [-1] * size, [-1] * size, [0] * size
    table_starts, room = [], 0
    unused: defaultdict[int, list[int]] = defaultdict(list)
    for step, scope in enumerate(scopes):
        if unused[len(scope)]:
            table_starts.append(unused[len(scope)].pop())
        else:
            table_starts.append(room)
            room += 1 << len(scope)
        child = first_child[step]
        while child >= 0:
            unused[len(scopes[child])].append(table_starts[child])
            child = next_sibling[child]
        if scope:
            parent = scope[0]
            next_sibling[step], first_child[parent] = first_child[parent], step
            masks[step] = sum(1 << bit for bit, other in enumerate(scopes[parent][::-1]) if other in scope)

    variables, widths = np.array(order, np.int64), np.array([len(scope) for scope in scopes], np.int64)
    members = np.array([member for scope in scopes for member in scope], np.int64)
    pairs = np.sort([np.repeat(variables, widths), variables[members]], axis=0)
    wanted, codes = pairs[0] * size + pairs[1], np.r_[graph.edges @ [size, 1], size * size]
    found = np.searchsorted(codes, wanted)
    return Buckets(
        variables,
        np.r_[0, widths.cumsum()],
        members,
        np.where(codes[found] == wanted, found, -1),
        np.array(first_child, np.int64),
        np.array(next_sibling, np.int64),
        np.array(masks, np.int64),
        np.r_[0, (1 << widths).cumsum()],
        np.array([*table_starts, room], np.int64),
    )


@per_graph
def find_buckets(graph: Graph) -> Buckets | None:
    if not graph.size:
        return _lay_out(graph, [], [])
    if len(graph.edges) > MAX_WIDTH * graph.size:  # each step removes at most MAX_WIDTH edges
        return None
    near = neighbours(graph)
    if graph.size > 2 * _PROBE_SIZE and _has_wide_part(graph, near):
        return None
    best = _best(graph, near)
    return _lay_out(graph, *best) if best else None


@per_graph
def why_too_wide(graph: Graph) -> str:
    width = min(orders.front_width(graph, order) for order in orders.sweeps(graph, neighbours(graph)))
    if width > MAX_WIDTH:
        return f"the best elimination order found has width {width}, and the limit is {MAX_WIDTH}"
    return f"at width {width} its tables need more than the limit of {MAX_ENTRIES:,} entries"
