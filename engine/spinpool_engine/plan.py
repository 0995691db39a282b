"""Checks a request against its sampler, as far as that is cheap. It needs no numba."""

import secrets
from copy import copy
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from spinpool.model.arrays import Indices
from spinpool.model.errors import InvalidRequest
from spinpool.model.problem import Problem
from spinpool.model.request import JobRequest
from spinpool.model.strict import unknown_name
from spinpool_engine.analysis.graph import Graph, graph_of
from spinpool_engine.clamping import Clamped, clamp
from spinpool_engine.options import Options, SweepOptions
from spinpool_engine.samplers.spec import Sampler
from spinpool_engine.samplers.table import SAMPLERS

_SMALL_GRAPH = 10_000  # variables and couplings


@dataclass(frozen=True)
class Plan:
    """`problem` is what the sampler sees: the request's, less any clamped variables."""

    request: JobRequest
    sampler: Sampler
    options: Options
    problem: Problem
    clamped: Clamped | None
    seed: int

    @property
    def variables(self) -> Indices:
        """The request's number for each variable that the sampler sees."""
        return self.clamped.free if self.clamped else np.arange(self.problem.num_variables)

    @property
    def graph_field(self) -> str:
        """The part of the request to blame for the shape of its graph."""
        problem = self.request.problem
        return (
            {"sparse": "problem.edges", "dense": "problem.J"}.get(problem.form, "problem.W")
            if problem
            else "model"
        )

    @property
    def small_graph(self) -> Graph | None:
        """The graph, if it is small enough for a check to look at."""
        is_small = self.problem.num_variables + self.problem.couplings.size <= _SMALL_GRAPH
        return graph_of(self.problem) if is_small else None

    @property
    def largest_beta(self) -> float:
        beta = self.request.beta
        return beta if isinstance(beta, float) else float(beta.max())

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of `sample` that repeat this job, beside its problem."""
        request, options = self.request, dict(self.request.options)
        if self.options.clamp:
            options["clamp"] = {name: values.astype(np.int8) for name, values in self.options.clamp.items()}
        if isinstance(self.options, SweepOptions) and self.options.initial_states is not None:
            options["initial_states"] = self.options.initial_states.astype(np.int8)
        given = {name: getattr(request, name) for name in ("sampler", "num_reads", "common_random")}
        vartype = {"vartype": request.problem.vartype} if request.problem else {}
        return vartype | given | {"beta": copy(request.beta), "seed": self.seed, "options": options}

    @property
    def result_bytes(self) -> int:
        """About what the packed result will take."""
        given, clamps = self.request.target, self.options.clamp.values()
        per_read = 9 + given.num_variables // 8 * self.options.samples + 8 * self.options.aggregate
        moments = (
            16 * (10 + given.num_variables + len(given.sparse.edges)) if self.options.wants_statistics else 0
        )
        states = np.size(getattr(self.options, "initial_states", ())) + sum(c.size + 128 for c in clamps)
        return 1000 + states // 8 + self.problem.num_rows * (32 + self.request.num_reads * per_read + moments)


def may_expand(fields: dict[str, Any]) -> bool:
    """Whether checking a request makes arrays that may be far larger than its own."""
    options = fields.get("options")
    return bool(fields.get("model")) or (isinstance(options, dict) and "clamp" in options)


def _unknown_option(name: str, sampler: Sampler) -> InvalidRequest:
    """It may belong to another sampler, or be meant as one of the request's own fields."""
    cause = unknown_name("name", name, sampler.options.model_fields)
    if owners := [f"`{other}`" for other, spec in SAMPLERS.items() if name in spec.options.model_fields]:
        cause += f". It is an option of {' or '.join(owners)}, and the sampler is `{sampler.name}`"
    elif guess := get_close_matches(name[:60], JobRequest.model_fields, n=1, cutoff=0.8):
        cause += f". Perhaps you mean {guess[0]!r}, which is an argument of the call itself"
    return InvalidRequest(cause, field=f"options.{name[:60]}")


def make_plan(request: JobRequest) -> Plan:
    """Raise `InvalidRequest` for what is plainly wrong. A graph's analysis may still refuse the job."""
    if (sampler := SAMPLERS.get(request.sampler)) is None:
        raise InvalidRequest(unknown_name("sampler", request.sampler, SAMPLERS), field="sampler")
    for name in request.options:
        if name not in sampler.options.model_fields:
            raise _unknown_option(name, sampler)
    options = sampler.options.parse(request.options, field="options")
    clamped = clamp(request.target.sparse, options.clamp) if options.clamp else None
    problem = clamped.problem if clamped else request.target
    request.check_result_size(problem.num_rows)
    seed = secrets.randbits(53) if request.seed is None else request.seed  # 53 bits survive JavaScript
    plan = Plan(request, sampler, options, problem, clamped, seed)
    options.check(plan)
    sampler.check(plan)
    return plan
