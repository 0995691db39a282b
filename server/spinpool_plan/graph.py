"""A problem's graph, without its repeats and self-loops. Analyses of it are kept between jobs."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar

import numpy as np

from spinpool.contract.arrays import Indices

Analysis = TypeVar("Analysis")

_SMALL_GRAPH = 50_000  # variables plus edges


class Graph:
    """`edges` holds each pair once, as (low, high), sorted.

    Given edge k adds to `edges[slots[k]]`; the slot of a self-loop is -1.
    """

    def __init__(self, size: int, given: Indices) -> None:
        low, high = given.min(axis=1), given.max(axis=1)
        joins_two = low != high
        codes, inverse = np.unique((low * size + high)[joins_two], return_inverse=True)
        self.size = size
        self.edges: Indices = np.stack(np.divmod(codes, max(size, 1)), axis=1)
        self.slots: Indices = np.full(len(given), -1)
        self.slots[joins_two] = inverse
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


def _from_bytes(size: int, edges: bytes) -> Graph:
    return Graph(size, np.frombuffer(edges, np.int64).reshape(-1, 2))


_small_graphs = lru_cache(maxsize=32)(_from_bytes)
_last_large_graph = lru_cache(maxsize=1)(_from_bytes)


def graph_of(size: int, edges: Indices) -> Graph:
    """A training loop sends one graph thousands of times, so recent ones are reused."""
    cache = _small_graphs if size + len(edges) <= _SMALL_GRAPH else _last_large_graph
    return cache(size, edges.tobytes())
