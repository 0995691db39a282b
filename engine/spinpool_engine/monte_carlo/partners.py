"""Pairs of spins that are worth watching together."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from spinpool.model.arrays import Indices
from spinpool_engine.task import Task


class Partners(NamedTuple):
    """Spins are numbered as in a block. One that has no partner of some kind is its own."""

    parents: Indices  # in a spanning forest of the strongest bonds
    ranks: Indices  # a parent's is lower than its children's
    hubs: Indices  # the neighbour with the largest sum of couplings
    roots: Indices  # the spin with the largest sum in its connected part of the graph

    @property
    def table(self) -> Indices:
        """`[kinds, size]`, with the parents first."""
        return np.stack([self.parents, self.hubs, self.roots])


def find_partners(task: Task, order: Indices) -> Partners:
    size, spins, strengths = task.size, np.arange(task.size), np.abs(task.J).max(axis=0)
    edges, strengths = np.argsort(order)[task.graph.edges[strengths > 0]], strengths[strengths > 0]
    by_stiffness = np.argsort(-task.coupling_sums[order], kind="stable")
    places = np.argsort(by_stiffness)

    # One more node joins the forest into a tree. Its links cost more than any bond, and least at stiff spins.
    ends = np.r_[edges, np.c_[spins, np.full(size, size)]].T.astype(np.int32)
    costs = np.r_[2 - strengths / strengths.max(initial=1), 3 + places]
    tree = minimum_spanning_tree(coo_array((costs, tuple(ends)), shape=(size + 1, size + 1)))
    visited, before = breadth_first_order(tree, size, directed=False)
    roots = parents = np.where(before[:size] == size, spins, before[:size])
    for _ in range(size.bit_length()):
        roots = roots[roots]

    stiffest = np.full(size, size)
    np.minimum.at(stiffest, edges.ravel(), places[edges[:, ::-1].ravel()])
    hubs = np.where(stiffest < size, by_stiffness[stiffest % size], spins)
    return Partners(parents, np.argsort(visited[1:]), hubs, roots)
