"""Exact draws and ln Z on disjoint paths."""

import math
from typing import TYPE_CHECKING

import numpy as np

from spinpool.model.errors import InvalidRequest
from spinpool_engine.analysis.graph import Graph
from spinpool_engine.analysis.paths import Obstacle, Paths, find_paths
from spinpool_engine.run import Draws, Run
from spinpool_engine.samplers.spec import Sampler, check_resolution
from spinpool_engine.slices import Slices

if TYPE_CHECKING:
    from spinpool_engine.plan import Plan
    from spinpool_engine.task import Task

_SPINS_PER_SLICE = 2**23


def _paths(plan: "Plan", graph: Graph) -> Paths:
    if isinstance(found := find_paths(graph), Obstacle):
        cause = (
            f"`chain` needs a graph made of separate paths, but {found.describe(plan.variables)}; "
            "use the sampler `auto`"
        )
        raise InvalidRequest(cause, field=plan.graph_field)
    return found


def _check(plan: "Plan") -> None:
    if graph := plan.small_graph:
        _paths(plan, graph)
    if plan.problem.vartype == "BINARY":  # whose couplings become part of the spins' fields
        check_resolution(plan)


def suits(task: "Task") -> bool:
    return not task.wants_moments and isinstance(find_paths(task.graph), Paths)


class ChainRun(Run):
    def slices(self) -> Slices[None]:
        from spinpool_engine.kernels.path import WIDTH, draw_chains

        task, paths = self.task, _paths(self.task.plan, self.task.graph)
        self.bits = np.empty((task.rows, task.reads, task.size), np.int8)
        self.log_z = np.empty(task.rows)

        # With few rows, a row's reads are split so that they fill the lanes.
        reads_per_slice = max(_SPINS_PER_SLICE // WIDTH // max(task.size, 1), 1)
        run_length = min(math.ceil(task.reads / math.ceil(WIDTH / task.rows)), reads_per_slice)
        runs = task.rows * math.ceil(task.reads / run_length)
        for first, end in task.replay.spans(
            runs, WIDTH * (reads_per_slice // run_length), self.bits, self.log_z
        ):
            if first:
                yield
            draw_chains(*task.terms, *paths, task.keys, run_length, first, end, self.bits, self.log_z)

    def draws(self) -> Draws:
        return Draws(self.bits, self.log_z)


SAMPLER = Sampler(
    "chain",
    "exact",
    "Exact samples and ln Z, for a graph made of separate paths, with no branches or cycles.",
    ChainRun,
    check=_check,
    gives_log_z=True,
)
