"""Takes clamped variables out of a problem, so that no sampler needs to know of them."""

import math
from typing import NamedTuple

import numpy as np

from spinpool.model import limits
from spinpool.model.arrays import Floats, Indices, require
from spinpool.model.errors import InvalidRequest
from spinpool.model.problem import Problem, Vartype, broadcast_batch, check_size


class Clamped(NamedTuple):
    problem: Problem  # over the free variables, with the same energies
    free: Indices
    values: Floats  # [..., N]: the clamped values, and 0 for free variables
    inner: Indices  # the given edges with both ends free


def require_values(values: Floats, vartype: Vartype, field: str) -> None:
    low = -1 if vartype == "SPIN" else 0
    require((values == low) | (values == 1), values, f"must be {low} or 1 in a {vartype} problem", field)


def _variable(name: str, size: int) -> int:
    if not (name.isdecimal() and len(name) < 9 and name == str(int(name)) and int(name) < size):
        cause = f"must be the index of one of the {size} variables"
        raise InvalidRequest(cause, field=f"options.clamp.{name:.40}")
    return int(name)


def clamp(problem: Problem, fixed: dict[str, Floats]) -> Clamped:
    size, batch = problem.num_variables, problem.batch_shape
    shapes = {value.shape: f"options.clamp.{name:.40}" for name, value in fixed.items()}
    batch = broadcast_batch({"problem": batch} | {field: shape for shape, field in shapes.items()})
    check_size(math.prod(batch) * size, limits.MAX_BATCH_FIELDS, "rows x variables", "options.clamp")
    values, is_free = np.zeros((*np.broadcast_shapes(*shapes), size)), np.ones(size, bool)
    for name, value in fixed.items():
        variable = _variable(name, size)
        require_values(value, problem.vartype, f"options.clamp.{name}")
        values[..., variable], is_free[variable] = value, False

    is_inner = is_free[problem.edges].all(axis=1)
    (a, b), J = problem.edges[~is_inner].T, problem.J[..., ~is_inner]
    check_size(math.prod(batch) * len(a), limits.MAX_BATCH_FIELDS, "rows x clamped edges", "options.clamp")
    h, starts = np.array(np.broadcast_to(problem.h, (*batch, size))), size * np.arange(math.prod(batch))
    for end, other in ((a, b), (b, a)):
        pulls = np.broadcast_to(J * values[..., other], (*batch, len(end)))
        h += np.bincount((starts[:, None] + end).ravel(), pulls.ravel(), h.size).reshape(h.shape)
    constant = (problem.h * values).sum(axis=-1) + (J * values[..., a] * values[..., b]).sum(axis=-1)
    rest = Problem.model_construct(
        vartype=problem.vartype,
        h=h[..., is_free],
        edges=(np.cumsum(is_free) - 1)[problem.edges[is_inner]],
        J=problem.J[..., is_inner],
        offset=np.asarray(problem.offset + constant),
    )
    return Clamped(rest, np.flatnonzero(is_free), values, np.flatnonzero(is_inner))
