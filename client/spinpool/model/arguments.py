"""From a caller's arguments to a request's fields. The request checks the values; this only reads them."""

import math
import warnings
from collections.abc import Mapping
from enum import Enum
from numbers import Real
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from spinpool.model.array_like import as_numbers, refuse_misalignment, refuse_renumbering
from spinpool.model.arrays import edges_from
from spinpool.model.errors import InvalidRequest
from spinpool.model.graph_like import graph_terms, is_graph, is_sparse_matrix, sparse_terms
from spinpool.model.limits import MAX_VARIABLES
from spinpool.model.problem import Problem


class Settings(TypedDict, total=False):
    """How to sample. Each is the field of the same name in `POST /v1/jobs`, with the same default."""

    sampler: str
    beta: ArrayLike
    num_reads: int
    seed: int | None
    common_random: bool
    options: Mapping[str, Any]
    keep_seconds: float
    label: str | None


def _is_absent(value: Any) -> bool:
    return value is None or (isinstance(value, tuple | list) and not value)


def _no_fields(edges: Any, J: Any) -> np.ndarray:
    if _is_absent(edges):
        size = ((J if is_sparse_matrix(J) else as_numbers(J, "problem.J")).shape or (0,))[-1]
    else:
        size = int(edges_from(edges, "problem.edges").max(initial=-1)) + 1
    return np.zeros(min(size, MAX_VARIABLES + 1))  # one too many is refused


def _warn_if_square(h: np.ndarray) -> None:
    if h.ndim == 2 and len(h) == h.shape[1] > 1:
        warnings.warn(
            f"h has shape {h.shape}, so it is read as the fields of {len(h)} problems with no couplings. "
            "If it is a matrix of couplings, such as a QUBO's Q, give it by name: J=Q. "
            "If you do mean a batch, add edges=[]",
            stacklevel=4,
        )


def problem_terms(h: Any, edges: Any, J: Any, vartype: str, offset: ArrayLike) -> dict[str, Any]:
    vartype = vartype.name if isinstance(vartype, Enum) else vartype
    if is_graph(J) and _is_absent(edges):
        edges, J = J, None
    numbers = None
    if is_graph(edges):
        h, edges, J, numbers = graph_terms({} if h is None else h, edges, None if _is_absent(J) else J)
    elif h is None and not _is_absent(J):
        h = _no_fields(edges, J)
    refuse_renumbering(h, "problem.h")
    arrays = {
        name: as_numbers(value, f"problem.{name}")
        for name, value in {"h": h, "offset": offset}.items()
        if value is not None
    }
    if "h" in arrays and all(isinstance(part, tuple) and not part for part in (edges, J)):  # both left out
        _warn_if_square(arrays["h"])
    if not _is_absent(edges):
        arrays["edges"] = edges_from(edges, "problem.edges")
    elif is_sparse_matrix(J):
        uncoupled = Problem.parse({"vartype": vartype, **arrays}, field="problem")
        diagonal, arrays["edges"], J = sparse_terms(J, uncoupled.num_variables)
        arrays["h"], arrays["offset"] = uncoupled.with_diagonal(diagonal)
    else:
        refuse_renumbering(J, "problem.J")
        refuse_misalignment(h, J)
    if J is not None:
        arrays["J"] = as_numbers(J, "problem.J")
    return {"problem": {"vartype": vartype, **arrays}} | ({"node_numbers": numbers} if numbers else {})


def model_terms(
    W: ArrayLike, U: ArrayLike | None, L: ArrayLike | None, visible: ArrayLike | None
) -> dict[str, Any]:
    given = {"W": W, "U": U, "L": L, "visible": visible}
    arrays = {name: as_numbers(value, f"model.{name}") for name, value in given.items() if value is not None}
    return {"model": arrays}


def _as_decoded(value: Any) -> Any:
    """With lists for tuples and Python's numbers for numpy's, as a pool would get it."""
    if isinstance(value, list | tuple):
        return list(value) if set(map(type, value)) <= {int, float} else list(map(_as_decoded, value))
    return value.item() if isinstance(value, np.generic) else value


def _plain(value: Any, field: str) -> Any:
    """A setting with text keys, as JSON has them, and with plain arrays."""
    if isinstance(value, Mapping):
        return {str(key): _plain(entry, f"{field}.{key}") for key, entry in value.items()}
    if type(value) in (int, float, str, bool):
        return value
    value = list(value) if isinstance(value, range) else value
    entries = value if isinstance(value, list | tuple) else [value]
    if not any(hasattr(entry, "__array__") and not isinstance(entry, np.generic) for entry in entries):
        return _as_decoded(value)
    if field == "options.initial_states":
        refuse_renumbering(value, field)
    return as_numbers(value, field)


def _clamping_nodes(options: Any, numbers: dict[Any, int]) -> Any:
    """With a graph, `clamp` names nodes."""
    if not (isinstance(options, Mapping) and isinstance(clamp := options.get("clamp"), Mapping)):
        return options
    if clamp.keys() <= set(map(str, numbers.values())):  # a result's settings name places, as text
        if clamp.keys() <= numbers.keys() and any(str(numbers[name]) != name for name in clamp):
            cause = "could name nodes or positions, as the nodes' names are digits; relabel them as integers"
            raise InvalidRequest(cause, field="options.clamp")
        return options
    for node in clamp.keys() - numbers.keys():
        raise InvalidRequest(f"names {node!r:.40}, which is not a node of the graph", field="options.clamp")
    return {**options, "clamp": {numbers[node]: value for node, value in clamp.items()}}


def request_fields(terms: dict[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    terms = dict(terms)
    if (numbers := terms.pop("node_numbers", None)) and "options" in settings:
        settings = {**settings, "options": _clamping_nodes(settings["options"], numbers)}
    return {name: _plain(value, name) for name, value in settings.items()} | terms


def seconds_allowed(timeout: float | None) -> float:
    if timeout is not None and not (isinstance(timeout, Real) and not math.isnan(timeout)):
        raise InvalidRequest(f"must be a number of seconds, not {timeout!r:.40}", field="timeout")
    return math.inf if timeout is None else max(timeout, 0)
