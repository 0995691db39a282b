"""Lays out the tables that summing variables out in a given order needs."""

from typing import NamedTuple

from spinpool.model.arrays import Indices
from spinpool_engine.kernels.adjacency import Adjacency
from spinpool_engine.kernels.jit import inline, kernel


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


class Scratch(NamedTuple):
    steps: Indices  # each variable's
    unused: Indices  # for each width, the last step whose table is free again, or -1
    next_unused: Indices


@inline
def _add_to_scope(buckets: Buckets, step: int, member: int, edge: int) -> None:
    """The scope stays sorted, and has each member once."""
    first, end = buckets.scope_starts[step], buckets.scope_starts[step + 1]
    at = end
    while at > first and buckets.scopes[at - 1] > member:
        at -= 1
    if at == first or buckets.scopes[at - 1] != member:
        for k in range(end, at, -1):
            buckets.scopes[k], buckets.scope_edges[k] = buckets.scopes[k - 1], buckets.scope_edges[k - 1]
        buckets.scopes[at], buckets.scope_edges[at], buckets.scope_starts[step + 1] = member, edge, end + 1


@kernel
def lay_out(
    near: Adjacency,
    buckets: Buckets,
    scratch: Scratch,
    steps: tuple[int, int],
    widest: int,
    most_entries: int,
) -> bool:
    """Fill in a range of steps. False means that they pass a limit."""
    starts, scopes, tables = buckets.scope_starts, buckets.scopes, buckets.table_starts
    for step in range(steps[0], steps[1]):
        variable, starts[step + 1] = buckets.variables[step], starts[step]
        for bond in range(near.starts[variable], near.starts[variable + 1]):
            member = scratch.steps[near.neighbours[bond]]
            if member > step:
                _add_to_scope(buckets, step, member, near.edges[bond])
                if starts[step + 1] - starts[step] > widest:
                    return False
        child = buckets.first_child[step]
        while child >= 0:
            for at in range(starts[child] + 1, starts[child + 1]):
                _add_to_scope(buckets, step, scopes[at], -1)
                if starts[step + 1] - starts[step] > widest:
                    return False
            child = buckets.next_sibling[child]
        width = starts[step + 1] - starts[step]
        buckets.odds_starts[step + 1] = buckets.odds_starts[step] + (1 << width)
        if buckets.odds_starts[step + 1] > most_entries:
            return False

        donor = scratch.unused[width]
        if donor >= 0:
            tables[step], scratch.unused[width] = tables[donor], scratch.next_unused[donor]
        else:
            tables[step], tables[-1] = tables[-1], tables[-1] + (1 << width)
        child = buckets.first_child[step]
        while child >= 0:
            at, own_width = starts[child + 1] - 1, starts[child + 1] - starts[child]
            for bit in range(width):
                if scopes[at] == scopes[starts[step + 1] - 1 - bit]:
                    buckets.masks[child], at = buckets.masks[child] | 1 << bit, at - 1
            scratch.next_unused[child], scratch.unused[own_width] = scratch.unused[own_width], child
            child = buckets.next_sibling[child]
        if width:
            parent = scopes[starts[step]]
            buckets.next_sibling[step], buckets.first_child[parent] = buckets.first_child[parent], step
    return True
