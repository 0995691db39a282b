"""Pairs of spins that are worth watching together."""

from typing import NamedTuple

import numpy as np

from spinpool.model.arrays import Floats, Indices
from spinpool_engine.analysis import orders
from spinpool_engine.analysis.graph import roots_of
from spinpool_engine.kernels.adjacency import mark_forest
from spinpool_engine.slices import spans
from spinpool_engine.task import Task

_EDGES_AT_ONCE = 2**20  # in a step that holds the GIL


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


def _spanning_forest(edges: Indices, strengths: Floats, size: int) -> tuple[Indices, Indices]:
    """Each spin's parent and rank. A tree's root is its lowest spin."""
    is_kept, parents = np.zeros(len(edges), bool), np.arange(size)
    mark_forest(edges, np.argsort(-strengths, kind="stable"), np.arange(size), is_kept)
    forest = edges[is_kept]
    visited = orders.outward(size, forest)
    ranks = np.argsort(visited)
    earlier, later = visited[np.sort(ranks[forest], axis=1)].T
    parents[later] = earlier
    return parents, ranks


def find_partners(task: Task, order: Indices) -> Partners:
    """It works on spins numbered from the stiffest."""
    size, strengths = task.size, np.abs(task.J).max(axis=0)
    by_stiffness = np.argsort(-task.coupling_sums[order], kind="stable")
    edges = np.argsort(order[by_stiffness])[task.graph.edges[strengths > 0]]
    parents, ranks = _spanning_forest(edges, strengths[strengths > 0], size)
    roots, hubs = roots_of(parents), np.full(size, size)
    for first, end in spans(len(edges), _EDGES_AT_ONCE):
        np.minimum.at(hubs, edges[first:end].ravel(), edges[first:end, ::-1].ravel())
    hubs, places = np.where(hubs < size, hubs, np.arange(size)), np.argsort(by_stiffness)
    parents, hubs, roots = by_stiffness[np.stack([parents, hubs, roots])[:, places]]
    return Partners(parents, ranks[places], hubs, roots)
