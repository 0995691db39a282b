"""A machine's shape from what a user names: each layer's graph, a mask on W, or one graph for all units."""

import math
import re
from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from spinpool import graphs
from spinpool.learn.models.machine import no_edges
from spinpool.model.array_like import as_numbers
from spinpool.model.arrays import Indices, edges_from, require
from spinpool.model.errors import InvalidRequest
from spinpool.model.graph_like import is_graph
from spinpool.model.limits import MAX_EDGES

NAMES = "none, chain, grid, complete, chimera, chimera(M,N,L), pegasus(M), zephyr(M)"
# Each chip's graph, and the sizes that it may be given.
_CHIPS: dict[str, tuple[Callable[..., Indices], tuple[range, ...]]] = {
    "chimera": (graphs.chimera, (range(1, 129), range(1, 129), range(1, 17))),
    "pegasus": (graphs.pegasus, (range(2, 65),)),
    "zephyr": (graphs.zephyr, (range(1, 65), range(1, 9))),
}


class Layout(NamedTuple):
    """The arguments of `CentredMachine.random` that give its shape. None takes its default."""

    hidden_units: int
    edges: Indices | None
    visible_edges: Indices | None
    mask: csr_array | None = None
    nodes: Indices | None = None


def as_graph(graph: Any) -> Any:
    """A name, a networkx graph, or checked edges."""
    if isinstance(graph, str):
        return graph.lower().replace(" ", "")
    if isinstance(graph, int):
        raise InvalidRequest(
            f"names a graph, such as 'none' or 'chain'. For {graph} hidden units, give units={graph}"
        )
    return graph if graph is None or is_graph(graph) else edges_from(graph, "")


def as_mask(mask: Any) -> csr_array | None:
    if mask is None:
        return None
    given: Any = mask if issparse(mask) else as_numbers(mask)
    if given.ndim != 2:
        raise InvalidRequest(f"must have shape [visible units, hidden units], not {given.shape}")
    values = given.tocoo().data if issparse(given) else given
    require((values == 0) | (values == 1), values, "must be true or false")
    return csr_array(given != 0)


def _chip(graph: Any, field: str) -> Indices | None:
    """The edges of a name such as `zephyr(2)`, or None for any other graph."""
    found = isinstance(graph, str) and re.fullmatch(r"(\w+)\((\d{1,9}(?:,\d{1,9})*)\)", graph)
    if not found or found[1] not in _CHIPS:
        return None
    (build, allowed), sizes = _CHIPS[found[1]], [int(size) for size in found[2].split(",")]
    if len(sizes) > len(allowed) or not all(map(range.__contains__, allowed, sizes)):
        wanted = ", ".join(f"{each[0]} to {each[-1]}" for each in allowed)
        raise InvalidRequest(f"{graph!r:.60} has the wrong sizes; they may be {wanted}", field=field)
    return build(*sizes)


def _of_size(name: str, units: int, field: str) -> Indices:
    if name in ("none", "chain"):
        return graphs.chain(units) if name == "chain" else no_edges()
    if name == "complete" and math.comb(units, 2) <= MAX_EDGES:
        return graphs.complete(units)
    if name == "grid" and math.isqrt(units) ** 2 == units:
        return graphs.grid(math.isqrt(units))
    if name == "chimera" and units and units % 8 == 0:
        rows = next(rows for rows in range(math.isqrt(units // 8), 0, -1) if units // 8 % rows == 0)
        return graphs.chimera(units // 8 // rows, rows)
    raise InvalidRequest(
        f"{name!r:.60} is not a graph on {units} units; give none, chain, complete (for up to 5,000), grid "
        "(for a square number), chimera (for a multiple of 8), chimera(M,N,L), pegasus(M), zephyr(M), "
        "or a list of edges",
        field=field,
    )


def _numbered(graph: Any, field: str) -> tuple[list[Any], Indices]:
    """A graph's nodes, in order if they are integers, and its edges between their places, each once."""
    if is_graph(graph):
        nodes = list(graph.nodes)
        nodes = sorted(nodes) if all(isinstance(node, Integral) for node in nodes) else nodes
        place = {node: number for number, node in enumerate(nodes)}
        pairs = np.array([(place[a], place[b]) for a, b in graph.edges()], np.int64).reshape(-1, 2)
    else:
        numbers, places = np.unique(graph, return_inverse=True)
        nodes, pairs = numbers.tolist(), places.reshape(-1, 2)
    if (is_loop := pairs[:, 0] == pairs[:, 1]).any():
        raise InvalidRequest(f"joins node {nodes[pairs[is_loop.argmax(), 0]]!r:.40} to itself", field=field)
    return nodes, pairs[np.sort(np.unique(np.sort(pairs), axis=0, return_index=True)[1])]


def units_of(graph: Any, field: str) -> int | None:
    """How many units a layer's graph has, if it says."""
    if (chip := _chip(graph, field)) is not None:
        return len(np.unique(chip))
    return len(graph.nodes) if is_graph(graph) else None


def layer_edges(graph: Any, units: int, field: str) -> Indices | None:
    if (size := units_of(graph, field)) is None:
        return _of_size(graph, units, field) if isinstance(graph, str) else graph
    if size != units:
        raise InvalidRequest(
            f"{graph!s:.60} is not a graph on {units} units: it has {size} nodes", field=field
        )
    return _numbered(graph if is_graph(graph) else _chip(graph, field), field)[1]


def _spread_out(edges: Indices, size: int, count: int) -> Indices:
    """Nodes with many edges to the rest and few among themselves. Ties go to those that share neighbours."""
    one_way = csr_array((np.ones(len(edges)), tuple(edges.T)), (size, size))
    adjacency = one_way + one_way.T
    neighbours = np.split(adjacency.indices, adjacency.indptr[1:-1])
    scores, is_next_to_one = adjacency.sum(axis=1), np.zeros(size, bool)
    for _ in range(count):
        scores[best := scores.argmax()] = -np.inf
        scores[neighbours[best]] -= 2
        for node in neighbours[best][~is_next_to_one[neighbours[best]]]:
            scores[neighbours[node]] += 1 / size
        is_next_to_one[neighbours[best]] = True
    return np.flatnonzero(np.isinf(scores))


def _places(nodes: list[Any], chosen: list[Any], num_visible: int) -> Indices:
    place = {node: number for number, node in enumerate(nodes)}
    if len(chosen) != num_visible:
        cause = f"names {len(chosen)} nodes, but the data has {num_visible} columns"
    elif strangers := [node for node in chosen if node not in place]:
        cause = f"names {strangers[0]!r:.40}, which is not a node of the graph"
    elif len(set(chosen)) < len(chosen):
        cause = "names a node twice"
    else:
        return np.array([place[node] for node in chosen])
    raise InvalidRequest(cause, field="visible_nodes")


def as_nodes(nodes: Any) -> list[Any] | None:
    if nodes is None:
        return None
    if isinstance(nodes, str | set | frozenset) or not hasattr(nodes, "__len__"):
        raise InvalidRequest("must be a list of nodes, one for each column of the data, in order")
    listed = nodes.tolist() if hasattr(nodes, "tolist") else nodes
    return [tuple(node) if isinstance(node, list) else node for node in listed]


def on_a_graph(graph: Any, visible_nodes: list[Any] | None, num_visible: int, units: int | None) -> Layout:
    """The data's columns go on `visible_nodes`, and every other node is a hidden unit."""
    chip = _chip(graph, "graph")
    if isinstance(graph, str) and chip is None:
        size = num_visible + (units or 0)
        nodes, edges = list(range(size)), _of_size(graph, size, "graph")
    else:
        nodes, edges = _numbered(graph if chip is None else chip, "graph")
    hidden_units = len(nodes) - num_visible
    if hidden_units < 0:
        raise InvalidRequest(
            f"has {len(nodes)} nodes, too few for the data's {num_visible} columns", field="graph"
        )
    if units not in (None, hidden_units):
        raise InvalidRequest(f"is {units}, but the graph leaves {hidden_units} nodes hidden", field="units")
    if visible_nodes is None:
        visible = _spread_out(edges, len(nodes), num_visible) if hidden_units else np.arange(num_visible)
    else:
        visible = _places(nodes, visible_nodes, num_visible)

    order = np.r_[visible, np.setdiff1d(np.arange(len(nodes)), visible)]
    pairs = np.sort(np.argsort(order)[edges])
    hidden_ends = (pairs >= num_visible).sum(axis=1)
    links = pairs[hidden_ends == 1] - [0, num_visible]
    mask = csr_array((np.ones(len(links), bool), tuple(links.T)), (num_visible, hidden_units))
    labels = np.array(nodes)[order] if all(isinstance(node, Integral) for node in nodes) else order
    return Layout(hidden_units, pairs[hidden_ends == 2] - num_visible, pairs[hidden_ends == 0], mask, labels)
