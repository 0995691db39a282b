"""Whether a job's terms fit a device. The server checks this at submission, so it needs no numba."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from spinpool.model.arrays import Floats, Indices
from spinpool.model.errors import InvalidRequest
from spinpool.model.problem import Problem
from spinpool_engine.analysis.graph import graph_of
from spinpool_engine.plan import Plan
from spinpool_engine.samplers.qpu import QpuOptions
from spinpool_engine.samplers.qpu.description import DeviceLimits

Ranges = Mapping[str, Any]  # a solver's properties, or those of them that are ranges

_ROUNDING = 1 + 1e-12


def _sum_into(values: Floats, targets: Indices, count: int) -> Floats:
    """Add `values[..., k]` into entry `targets[k]`, unless that is -1."""
    kept, leading = targets >= 0, values.shape[:-1]
    places = count * np.arange(rows := math.prod(leading))[:, None] + targets[kept]
    return (
        np.bincount(places.ravel(), values[..., kept].ravel(), rows * count)
        .reshape(*leading, count)
        .astype(float)
    )


def spin_terms(problem: Problem) -> tuple[Floats, Indices, Floats]:
    """The fields, the distinct edges and their couplings, in -1/+1 form."""
    problem = problem.sparse
    h, J, size = problem.h, problem.J, problem.num_variables
    graph = graph_of(problem)
    if len(graph.loops):
        h, _ = problem.with_diagonal(_sum_into(J[..., graph.loops], problem.edges[graph.loops, 0], size))
    if graph.slots is not None:
        J = _sum_into(J, graph.slots, len(graph.edges))
    if problem.vartype == "BINARY":
        J = J / 4
        h = h / 2 + _sum_into(J, graph.edges[:, 0], size) + _sum_into(J, graph.edges[:, 1], size)
    return h, graph.edges, J


def native_scale(problem: Problem, ranges: Ranges, auto_scale: bool, field: str) -> float:
    """D-Wave's rule: the -1/+1 form is divided by what makes it just fill the ranges, or else must fit."""
    h, _, J = spin_terms(problem)
    terms = {"h_range": h, "extended_j_range" if "extended_j_range" in ranges else "j_range": J}
    largest, name = max(
        (max(values.min(initial=0) / ranges[name][0], values.max(initial=0) / ranges[name][1]), name)
        for name, values in terms.items()
    )
    if not auto_scale and largest > _ROUNDING:
        raise InvalidRequest(
            f"is off, and a term is {largest:.3g} times the limit of the solver's {name}; "
            "turn it on, or scale the problem down",
            field=field,
        )
    return float(largest) if auto_scale and largest else 1.0


def limit_of(ranges: Ranges, kind: str) -> float:
    """For `h` or `J`: the smaller end of its range, since a spin reversal may change any sign."""
    return min(map(abs, ranges[f"{kind.lower()}_range"]))


def check_terms(plan: Plan, ranges: Ranges, device_beta: float) -> None:
    (h, edges, J), beta = spin_terms(plan.problem), np.asarray(plan.request.beta)[..., None]
    for kind, values in {"h": h, "J": J}.items():
        limit = device_beta * limit_of(ranges, kind)
        if (beta * np.abs(values).max(axis=-1, initial=0, keepdims=True)).max() <= limit * _ROUNDING:
            continue
        sizes = (beta * np.abs(values)).reshape(-1, values.shape[-1]).max(axis=0)
        labels, place = plan.variables, int(sizes.argmax())
        name = (
            f"the field on variable {labels[place]}"
            if kind == "h"
            else f"the coupling on edge {labels[edges[place]].tolist()}"
        )
        raise InvalidRequest(
            f"beta times {name} is {sizes[place]:g} in -1/+1 form, out of the device's range of {limit:.4g}; "
            "lower it, or set the option `out_of_range` to `clip` or `scale`",
            field=f"problem.{kind}",
        )


def check_annealing_time(options: QpuOptions, ranges: Ranges) -> None:
    low, high = ranges["annealing_time_range"]
    if not low <= (options.annealing_time or low) <= high:
        raise InvalidRequest(f"must be from {low} to {high} on this device", field="options.annealing_time")


def check_fit(plan: Plan, device: DeviceLimits) -> None:
    options, size, qubits = plan.options, plan.problem.num_variables, device.timing.qubits_in_all
    assert isinstance(options, QpuOptions)
    if size > qubits:
        cause = f"has {size:,} variables, and the QPU has only {qubits:,} qubits, so no embedding can exist"
        raise InvalidRequest(cause, field="problem.h")
    if options.native:
        native_scale(
            plan.problem, device.ranges, bool(options.native.parameters.get("auto_scale")), "auto_scale"
        )
        return
    check_annealing_time(options, device.ranges)
    if device.betas and options.out_of_range == "refuse":
        check_terms(plan, device.ranges, device.betas.at(options.anneal).beta)
