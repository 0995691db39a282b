"""Reads the couplings in a scipy sparse matrix or a networkx graph, and imports neither library."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from spinpool.model.array_like import as_numbers, labels_of
from spinpool.model.arrays import Floats, Indices
from spinpool.model.errors import InvalidRequest
from spinpool.model.limits import MAX_BATCH_FIELDS
from spinpool.model.problem import check_size


def is_sparse_matrix(value: Any) -> bool:
    return hasattr(value, "tocoo")


def is_graph(value: Any) -> bool:
    return hasattr(value, "nodes") and hasattr(value, "edges")


def sparse_terms(matrix: Any, size: int) -> tuple[Floats, Indices, Floats]:
    """What `split_layer` gives for the same matrix when it is dense."""
    if matrix.shape[-2:] != (size, size):
        cause = f"must end in shape {(size, size)} to match h, not {matrix.shape}"
        raise InvalidRequest(cause, field="problem.J")
    entries, batch = matrix.tocoo(copy=True), matrix.shape[:-2]
    entries.sum_duplicates()  # in its own type, as `toarray` would
    values = as_numbers(entries.data, "problem.J").astype(np.float64)
    if not np.isfinite(values).all():
        place = "".join(f"[{axis[np.isfinite(values).argmin()]}]" for axis in entries.coords)
        raise InvalidRequest("must be finite", field=f"problem.J{place}")
    *row, first, second = (axis.astype(np.int64) for axis in entries.coords)
    pairs = np.minimum(first, second) * size + np.maximum(first, second)
    codes, slots = np.unique(pairs, return_inverse=True)
    check_size(int(np.prod(batch)) * max(len(codes), size), 2 * MAX_BATCH_FIELDS, "rows x edges", "problem.J")
    sums, diagonal = np.zeros((*batch, len(codes))), np.zeros((*batch, size))
    np.add.at(sums, (*row, slots), values)
    low, high = np.divmod(codes, max(size, 1))
    diagonal[..., low[low == high]] = sums[..., low == high]
    is_edge = (low != high) & sums.any(axis=tuple(range(len(batch))))
    return diagonal, np.stack([low[is_edge], high[is_edge]], axis=1), sums[..., is_edge]


def graph_terms(h: Any, graph: Any, J: Any) -> tuple[Any, list[tuple[int, int]], Any, dict[Any, int] | None]:
    """h, edges, J, and the nodes' numbers unless they are their own.

    Without `J`, each edge's `weight` is its coupling.
    Nodes that are indices into h are the variables' numbers. Others are numbered in the graph's own order.
    """
    nodes = list(graph.nodes)
    size = len(nodes) if isinstance(h, Mapping) else (as_numbers(h, "problem.h").shape or (0,))[-1]
    are_indices = all(isinstance(node, Integral) and 0 <= int(node) < size for node in nodes)
    number = {node: int(node) if are_indices else place for place, node in enumerate(nodes)}
    if not are_indices and size != len(nodes):
        raise InvalidRequest(f"has {size} entries for the graph's {len(nodes)} nodes", field="problem.h")
    in_order, labels = sorted(nodes, key=number.__getitem__), labels_of(h)
    if not are_indices and labels and labels != list(range(size)):
        if set(labels) != number.keys():
            raise InvalidRequest(f"is labelled {labels[:4]}..., unlike the graph's nodes", field="problem.h")
        h = as_numbers(h, "problem.h")[..., np.argsort([number[label] for label in labels])]
    if isinstance(h, Mapping):
        if strangers := [node for node in h if node not in number]:
            raise InvalidRequest(
                f"names {strangers[0]!r:.40}, which is not a node of the graph", field="problem.h"
            )
        h = [h.get(node, 0.0) for node in in_order]
    weighted = list(graph.edges(data="weight"))
    if J is None:
        if bare := next(((a, b) for a, b, weight in weighted if weight is None), None):
            cause = (
                f"edge {bare!r:.60} has no `weight`; give each edge one, or J in the order of `graph.edges`"
            )
            raise InvalidRequest(cause, field="problem.edges")
        J = [weight for _, _, weight in weighted]
    return h, [(number[a], number[b]) for a, b, _ in weighted], J, None if are_indices else number
