"""A problem's graph, without its repeats and self-loops. Analyses of it are kept between jobs."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from spinpool.model.arrays import Indices

Analysis = TypeVar("Analysis")

_KEPT_WEIGHT = 500_000  # about 40 MB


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
        self.weight = 5_000 + size + len(given)
        self.analyses: dict[object, Any] = {}
        self.planned_for: set[tuple[str, ...]] = set()


def neighbours(graph: Graph) -> list[set[int]]:
    near: list[set[int]] = [set() for _ in range(graph.size)]
    for a, b in graph.edges.tolist():
        near[a].add(b)
        near[b].add(a)
    return near


def per_graph(analyse: Callable[[Graph], Analysis]) -> Callable[[Graph], Analysis]:
    """Keep a function's answer for as long as its graph is kept."""

    @wraps(analyse)
    def cached(graph: Graph) -> Analysis:
        if analyse not in graph.analyses:
            graph.analyses[analyse] = analyse(graph)
        return graph.analyses[analyse]

    return cached


_recent: OrderedDict[tuple[int, bytes], Graph] = OrderedDict()
_recent_lock = threading.Lock()


def known_graph(size: int, edges: Indices) -> Graph | None:
    return _recent.get((size, edges.tobytes()))


def graph_of(size: int, edges: Indices) -> Graph:
    """A training loop sends one graph thousands of times, so recent ones are reused."""
    key = (size, edges.tobytes())
    graph = _recent.get(key) or Graph(size, edges)
    with _recent_lock:
        is_new = key not in _recent
        _recent[key] = graph
        _recent.move_to_end(key)
        while is_new and len(_recent) > 1 and sum(kept.weight for kept in _recent.values()) > _KEPT_WEIGHT:
            _recent.popitem(last=False)
    return graph
