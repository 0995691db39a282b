"""A problem's graph, without its repeats and self-loops. Analyses of it are kept between jobs."""

import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from spinpool.model.arrays import Indices
from spinpool.model.problem import Problem

Analysis = TypeVar("Analysis")

_KEPT_WEIGHT = 2_000_000  # about 160 MB, besides the largest graph
_MOST_CELLS_AN_EDGE = 6


def _distinct(codes: Indices, end: int) -> tuple[Indices, np.ndarray]:
    """In order, and where each of `codes` is among them. A dense graph's need no sorting."""
    if end > _MOST_CELLS_AN_EDGE * len(codes):
        return np.unique(codes, return_inverse=True)
    is_used, places = np.zeros(end, bool), np.empty(end, np.int32)
    is_used[codes] = True
    places[used := np.flatnonzero(is_used)] = np.arange(np.count_nonzero(is_used), dtype=np.int32)
    return used, places[codes]


class Graph:
    """`edges` holds each pair once, as (low, high), sorted.

    Given edge k adds to `edges[slots[k]]`; the slot of a self-loop is -1. Where the given edges are just
    these, there are no `slots`.
    """

    def __init__(self, size: int, given: Indices) -> None:
        first, second = given.T
        codes = np.minimum(first, second) * size + np.maximum(first, second)
        self.slots: Indices | None = None
        if (first < second).all() and (codes[1:] > codes[:-1]).all():
            self.edges: Indices = given.copy()
        else:
            joins_two = first != second
            self.slots = np.full(len(given), -1)
            codes, self.slots[joins_two] = _distinct(codes[joins_two], size**2)
            self.edges = np.stack(np.divmod(codes, size), axis=1)
        self.size, self.weight = size, 5_000 + size + len(given)
        self.loops: Indices = np.flatnonzero(first == second)
        self.degrees: Indices = np.bincount(self.edges.ravel(), minlength=size)
        self.analyses: dict[object, Any] = {}


def per_graph(analyse: Callable[[Graph], Analysis]) -> Callable[[Graph], Analysis]:
    """Keep a function's answer for as long as its graph is kept."""

    @wraps(analyse)
    def cached(graph: Graph) -> Analysis:
        if analyse not in graph.analyses:
            graph.analyses[analyse] = analyse(graph)
        return graph.analyses[analyse]

    return cached


# Oldest first. It has no lock, which a fork could leave held: a race costs one more analysis at worst.
_recent: dict[tuple[int, bytes], Graph] = {}


def graph_of(problem: Problem) -> Graph:
    """A training loop sends one graph thousands of times, so recent ones are reused."""
    size, edges = problem.num_variables, problem.sparse.edges
    key = size, hashlib.sha256(edges.data).digest()
    known = _recent.pop(key, None)
    _recent[key] = graph = known or Graph(size, edges)
    if not known:
        kept = _recent.copy()
        weights = [other.weight for other in kept.values()]
        for oldest, other in enumerate(kept):
            if sum(weights[oldest:]) - max(weights[oldest:]) <= _KEPT_WEIGHT:
                break
            _recent.pop(other, None)
    return graph


def roots_of(parents: Indices) -> Indices:
    """Each node's root, in a forest whose roots are their own parents."""
    for _ in range(len(parents).bit_length()):
        parents = parents[parents]
    return parents
