"""A job as every sampler sees it: a flat list of rows, in -1/+1 spins, on a graph with no repeats."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from spinpool.model.arrays import Floats, Indices
from spinpool.model.caching import cached_property
from spinpool.model.problem import Problem
from spinpool_engine.analysis.graph import Graph, graph_of
from spinpool_engine.kernels.jit import kernel
from spinpool_engine.kernels.random import row_keys
from spinpool_engine.plan import Plan

_HARMLESS_PULL = 0.9  # beta times the sum of a spin's couplings; Dobrushin's limit is 1
_PINNING = 40.0  # beta times a spare field this large leaves a chance of 2e-35 of going against it


class Journal(Protocol):
    """Memory that survives the worker. Given a value, a call stores it unless the name has one already;
    either way it returns what the name now has, or an empty string."""

    def note(self, name: str, value: str = "") -> str:
        """For this job alone."""

    def embedding(self, name: str, value: str = "") -> str:
        """For every job."""

    def reserve(self, qpu_seconds: float, in_flight: float) -> None:
        """Hold this much of the user's quota for the rest of the job, or raise. If the job ends before the
        next `spend`, `in_flight` is billed."""

    def spend(self, name: str, qpu_seconds: float) -> None:
        """Bill the job's user, once for each name."""


@dataclass
class Timer:
    limit: float
    used: float = 0.0

    @property
    def share(self) -> float:
        return min(self.used / self.limit, 1.0)

    @property
    def is_up(self) -> bool:
        return self.used >= self.limit


@dataclass(frozen=True)
class Task:
    """Row r has fields `h[h_rows[r]]` and couplings `J[J_rows[r]]`; shared ones are not copied."""

    plan: Plan
    graph: Graph
    h: Floats
    h_rows: Indices
    J: Floats
    J_rows: Indices
    offsets: Floats
    keys: NDArray[np.uint64]
    distinct_keys: int  # fewer than the rows under `common_random`
    beta: float
    reads: int
    wants_moments: bool  # exact means of the spins and of the edges' products, if the sampler has them
    threads: int
    timer: Timer
    journal: Journal | None

    @property
    def rows(self) -> int:
        return len(self.keys)

    @property
    def size(self) -> int:
        return self.graph.size

    @cached_property
    def coupling_sums(self) -> Floats:
        """The most that its neighbours can add to each spin's field, in any row."""
        return sum_at_ends(np.abs(self.J).max(axis=0), self.graph)

    @cached_property
    def may_have_basins(self) -> NDArray[np.bool_]:
        """For each row. False where Dobrushin's condition proves that single flips mix quickly."""
        pulls = sum_at_ends(np.abs(self.J), self.graph)
        return (self.beta * np.max(pulls, axis=1, initial=0) > _HARMLESS_PULL)[self.J_rows]

    def with_clipped_fields(self) -> "Task":
        """The same law and ln Z, with no field larger than it takes to pin its spin.

        A huge field would otherwise swamp the small terms of every sum that it is in.
        """
        if not self.h.size or self.beta * np.abs(self.h).max() <= _PINNING:
            return self
        limit = self.coupling_sums + _PINNING / self.beta
        h = np.clip(self.h, -limit, limit)
        return replace(self, h=h, offsets=self.offsets - np.abs(self.h - h).sum(axis=1)[self.h_rows])


def flatten(values: Floats, batch: tuple[int, ...]) -> tuple[Floats, Indices]:
    """`values[..., K]` as a matrix, and which of its rows each row of the batch uses."""
    if values.ndim == 1:
        return np.ascontiguousarray(values[None]), np.zeros(math.prod(batch), np.int64)
    leading = values.shape[:-1]
    count = math.prod(leading)
    rows = np.empty(batch, np.int64)
    rows[...] = np.arange(count).reshape(leading)
    return np.ascontiguousarray(values.reshape(count, values.shape[-1])), rows.ravel()


@kernel
def _add_columns(values: np.ndarray, targets: np.ndarray, totals: np.ndarray) -> None:
    for row in range(len(values)):
        for column in range(len(targets)):
            for target in targets[column]:
                if target >= 0:
                    totals[row, target] += values[row, column]


def sum_into(values: Floats, targets: Indices, count: int) -> Floats:
    """Add `values[..., k]` into the entries `targets[k, :]` of `count` entries. A target of -1 drops it."""
    leading = values.shape[:-1]
    totals = np.zeros((math.prod(leading), count))
    _add_columns(
        np.ascontiguousarray(values.reshape(len(totals), len(targets))), np.ascontiguousarray(targets), totals
    )
    return totals.reshape(*leading, count)


def sum_at_ends(values: Floats, graph: Graph) -> Floats:
    """For each variable, the sum of `values[..., edge]` over its edges."""
    return sum_into(values, graph.edges, graph.size)


def _spin_form(problem: Problem, graph: Graph) -> tuple[Floats, Floats, Floats]:
    h, J, offset = problem.h, problem.J, problem.offset
    if len(graph.loops):
        h, offset = problem.with_diagonal(
            sum_into(J[..., graph.loops], problem.edges[graph.loops, :1], graph.size)
        )
    if graph.slots is not None:
        J = sum_into(J, graph.slots[:, None], len(graph.edges))
    if problem.vartype == "SPIN":
        return h, J, offset
    h, J = h / 2, J / 4  # x = (1 + s) / 2
    return h + sum_at_ends(J, graph), J, offset + h.sum(axis=-1) + J.sum(axis=-1)


def make_task(plan: Plan, threads: int = 1, journal: Journal | None = None) -> Task:
    request, batch, rows = plan.request, plan.problem.batch_shape, plan.problem.num_rows
    graph = graph_of(plan.problem)
    h, J, offset = _spin_form(plan.problem.sparse, graph)
    beta = request.beta
    if not isinstance(beta, float):  # it becomes part of the terms, unless the sampler ignores it
        scale, beta = np.where(plan.sampler.guarantee == "heuristic", 1.0, beta), 1.0
        h, J, offset = h * scale[..., None], J * scale[..., None], offset * scale
    distinct = rows // batch[0] if request.common_random and batch else rows
    return Task(
        plan,
        graph,
        *flatten(h, batch),
        *flatten(J, batch),
        offsets=(np.zeros(batch) + offset).ravel(),
        keys=row_keys(plan.seed, rows, distinct),
        distinct_keys=distinct,
        beta=beta,
        reads=request.num_reads,
        wants_moments=plan.options.wants_statistics,
        threads=threads,
        timer=Timer(plan.options.time_limit or math.inf),
        journal=journal,
    )
