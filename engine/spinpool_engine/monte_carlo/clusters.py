"""Decides where cluster flips are worth their cost, and lays out the bonds for them."""

import numpy as np

from spinpool.model.arrays import Indices
from spinpool_engine.analysis import orders
from spinpool_engine.kernels.adjacency import adjacency_of
from spinpool_engine.kernels.clusters import Bonds
from spinpool_engine.monte_carlo.partners import Partners
from spinpool_engine.task import Task

# As shares of the couplings' total size. Frustration makes clusters swallow everything, and fields pin them.
_MOST_FRUSTRATION, _MOST_FIELDS = 0.02, 0.25


def clusters_help(task: Task, order: Indices, partners: Partners) -> bool:
    """Whether every row is nearly a ferromagnet in one gauge, which is read off the strongest bonds."""
    totals = np.abs(task.J).sum(axis=1)
    if (
        not totals.any()
        or (np.abs(task.h).sum(axis=1)[task.h_rows] > _MOST_FIELDS * totals[task.J_rows]).any()
    ):
        return False
    (a, b), above = np.argsort(order)[task.graph.edges.T], partners.parents
    gauge, is_opposed = np.ones(task.size), task.J[totals.argmax()] > 0
    gauge[a[is_opposed & (above[a] == b)]] = gauge[b[is_opposed & (above[b] == a)]] = -1
    for _ in range(task.size.bit_length()):
        gauge, above = gauge * gauge[above], above[above]
    frustration = np.maximum(task.J * (gauge[a] * gauge[b]), 0).sum(axis=1)
    return bool((frustration <= _MOST_FRUSTRATION * totals).all())


def bonds_of(task: Task, order: Indices) -> Bonds:
    graph, size = task.graph, task.size
    visited = orders.outward(size, graph.edges)
    biased = np.flatnonzero(task.h.any(axis=0))
    to_ghost = np.c_[biased, np.full(len(biased), size)]
    ends = np.r_[np.argsort(visited), size][np.r_[graph.edges, to_ghost]]
    J, h = (
        np.ascontiguousarray(np.copysign(np.expm1(-2 * task.beta * np.abs(terms)), terms))
        for terms in (task.J, task.h[:, biased])
    )
    near = adjacency_of(np.bincount(ends.ravel(), minlength=size + 1), ends)
    return Bonds(np.argsort(order)[visited], ends, near, (J, h), (task.J_rows, task.h_rows))
