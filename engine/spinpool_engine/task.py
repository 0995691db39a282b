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
from spinpool_engine.couplings import Couplings, MatrixCouplings, flatten, sum_into
from spinpool_engine.kernels.random import row_keys
from spinpool_engine.plan import Plan
from spinpool_engine.replay import NO_REPLAY, Replay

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

    def has_ended(self) -> bool:
        """Whether the job is over, rather than waiting for another worker."""

    def refund(self) -> None:
        """Take back what an ended job was billed for being `in_flight`."""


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
    h: Floats
    h_rows: Indices
    couplings: Couplings
    offsets: Floats
    keys: NDArray[np.uint64]
    distinct_keys: int  # fewer than the rows under `common_random`
    beta: float
    reads: int
    wants_moments: bool  # exact means of the spins and of the edges' products, if the sampler has them
    threads: int
    timer: Timer
    journal: Journal | None
    replay: Replay
    keeps_order: bool = False  # sweeps must take the spins by their numbers
    # Under an array of betas: which of the problem's own rows each row is, and the beta that is in its terms.
    scaled_from: tuple[Indices, Floats] | None = None

    @property
    def rows(self) -> int:
        return len(self.keys)

    @property
    def size(self) -> int:
        return self.h.shape[1]

    @property
    def graph(self) -> Graph:
        return self.couplings.graph

    @property
    def J(self) -> Floats:
        return self.couplings.J

    @property
    def J_rows(self) -> Indices:
        return self.couplings.rows

    @property
    def terms(self) -> tuple[Floats, Indices, Floats, Indices, float]:
        return self.h, self.h_rows, self.J, self.J_rows, self.beta

    @property
    def to_bits(self) -> float:
        """Turns a spin's field into the log2 of its odds."""
        return 2 * self.beta / math.log(2)

    @cached_property
    def coupling_sums(self) -> Floats:
        """The most that its neighbours can add to each spin's field, in any row."""
        return self.couplings.pulls.max(axis=0)

    @cached_property
    def largest_field(self) -> float:
        return float((np.abs(self.h).max(axis=0) + self.coupling_sums).max(initial=0))

    @cached_property
    def may_have_basins(self) -> NDArray[np.bool_]:
        """For each row. False where Dobrushin's condition proves that single flips mix quickly."""
        return (self.beta * np.max(self.couplings.pulls, axis=1, initial=0) > _HARMLESS_PULL)[self.J_rows]

    def with_terms(self, h: Floats, J: Floats, J_rows: Indices | None = None) -> "Task":
        """With other values on the same graph."""
        couplings = Couplings(self.graph, J, self.J_rows if J_rows is None else J_rows)
        return replace(self, h=h, couplings=couplings, scaled_from=None)

    def aside(self, number: int, **options: object) -> "Task":
        """For a run that serves the job's own, with other random numbers for each `number`."""
        plan = replace(self.plan, options=self.plan.options.model_copy(update=options))
        return replace(self, plan=plan, reads=1, keys=~self.keys ^ np.uint64(number))

    def with_clipped_fields(self) -> "Task":
        """The same law and ln Z, with no field larger than it takes to pin its spin.

        A huge field would otherwise swamp the small terms of every sum that it is in.
        """
        if not self.h.size or self.beta * np.abs(self.h).max() <= _PINNING:
            return self
        limit = self.coupling_sums + _PINNING / self.beta
        h = np.clip(self.h, -limit, limit)
        if not (cut := np.abs(self.h - h).sum(axis=1)).any():
            return self
        return replace(self, h=h, offsets=self.offsets - cut[self.h_rows], scaled_from=None)


def _from_edges(problem: Problem, scale: Floats | float) -> tuple[Couplings, Floats | None]:
    """The couplings times `scale`, and what self-loops put on a matrix's diagonal."""
    graph, J, diagonal = graph_of(problem), problem.J, None
    if len(graph.loops):
        diagonal = sum_into(J[..., graph.loops], problem.edges[graph.loops, :1], graph.size)
    if graph.slots is not None:
        J = sum_into(J, graph.slots[:, None], len(graph.edges))
    return Couplings(graph, *flatten(J if np.all(scale == 1) else J * scale, problem.batch_shape)), diagonal


def _sources(plan: Plan, scale: Floats) -> tuple[Indices, Floats]:
    problem, batch = plan.problem, plan.problem.batch_shape
    own = np.broadcast_shapes(problem.h.shape[:-1], problem.coupling_axes)
    return flatten(np.empty((*own, 0)), batch)[1], np.broadcast_to(scale[..., 0], batch).ravel()


def make_task(
    plan: Plan, threads: int = 1, journal: Journal | None = None, replay: Replay = NO_REPLAY
) -> Task:
    request, problem, batch, rows = (
        plan.request,
        plan.problem,
        plan.problem.batch_shape,
        plan.problem.num_rows,
    )
    scale: Floats | float = 1.0
    beta, is_binary = request.beta, problem.vartype == "BINARY"
    if not isinstance(beta, float):  # it becomes part of the terms, unless the sampler ignores it
        scale, beta = np.where(plan.sampler.guarantee == "heuristic", 1.0, beta)[..., None], 1.0
    couplings: Couplings | None = MatrixCouplings.if_wide(problem, scale / 4**is_binary)
    if couplings:
        diagonal = None if problem.W is not None else np.diagonal(problem.J, axis1=-2, axis2=-1)
    else:
        problem = problem.sparse
        couplings, diagonal = _from_edges(problem, scale / 4**is_binary)
    h, offset = (problem.h, problem.offset) if diagonal is None else problem.with_diagonal(diagonal)
    if not isinstance(scale, float):
        h, offset = h * scale, offset * scale[..., 0]
    (h, h_rows), offsets = flatten(h, batch), (np.zeros(batch) + offset).ravel()
    if is_binary:  # x = (1 + s) / 2
        h, totals = h / 2, couplings.totals
        offsets += h.sum(axis=1)[h_rows] + totals.sum(axis=1)[couplings.rows] / 2
        h, h_rows = (
            (h + totals, h_rows)
            if len(totals) == 1
            else (h[h_rows] + totals[couplings.rows], np.arange(rows))
        )
    distinct = rows // batch[0] if request.common_random and batch else rows
    return Task(
        plan,
        h,
        h_rows,
        couplings,
        offsets,
        keys=row_keys(plan.seed, rows, distinct),
        distinct_keys=distinct,
        beta=beta,
        reads=request.num_reads,
        wants_moments=plan.options.wants_statistics,
        threads=threads,
        timer=Timer(plan.options.time_limit or math.inf),
        journal=journal,
        replay=replay,
        scaled_from=None if isinstance(scale, float) or request.common_random else _sources(plan, scale),
    )
