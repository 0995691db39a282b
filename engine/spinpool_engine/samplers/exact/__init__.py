"""Exact draws, ln Z and marginals on graphs of small width."""

import math
from typing import TYPE_CHECKING

from spinpool.model.errors import InvalidRequest
from spinpool_engine.analysis.width import (
    MAX_ENTRIES,
    MAX_RECOMPUTED_ENTRIES,
    MAX_WIDTH,
    TooWide,
    plainly_too_wide,
)
from spinpool_engine.samplers.spec import MAX_SCALED_COUPLING, Sampler, check_resolution, lazily
from spinpool_engine.slices import Slices

if TYPE_CHECKING:
    from spinpool_engine.plan import Plan
    from spinpool_engine.task import Task

AUTO_ENTRIES = 2**31  # over all rows; a few seconds of work
# What any machine gets through in a second, with time to spare.
_SURE_ENTRIES_A_SECOND, _SURE_ANALYSED_A_SECOND = 2**26, 2**18


def refusal(plan: "Plan", too_wide: TooWide) -> InvalidRequest:
    return InvalidRequest(
        "the graph is too wide for `exact`, which needs a small or thinly connected graph "
        f"({too_wide.reason}); use the sampler `auto`, `gibbs` or `tempering`",
        field=plan.graph_field,
    )


def _check(plan: "Plan") -> None:
    if (graph := plan.small_graph) and (too_wide := plainly_too_wide(graph)):
        raise refusal(plan, too_wide)
    check_resolution(plan)


def work_for(task: "Task") -> Slices[tuple[float, bool]]:
    """Its table entries in all, and whether `auto` should pick it at once.

    It has nothing to show at a time limit, so it must be sure to end well within one.
    """
    options, graph = task.plan.options, task.graph
    seconds = options.time_limit or math.inf
    if graph.size + len(graph.edges) > _SURE_ANALYSED_A_SECOND * seconds:
        return math.inf, False
    from spinpool_engine.analysis.exact_cost import find_method

    if isinstance(method := (yield from find_method(graph)), TooWide):
        return math.inf, False
    if (entries := method.entries_per_row * task.rows) > _SURE_ENTRIES_A_SECOND * seconds:
        return math.inf, False
    if method.recomputes:
        return entries, (task.wants_moments or options.log_z) and entries <= AUTO_ENTRIES
    return entries, task.wants_moments or entries <= AUTO_ENTRIES


def suits(task: "Task") -> Slices[bool]:
    return (yield from work_for(task))[1]


SAMPLER = Sampler(
    "exact",
    "exact",
    "Exact samples, ln Z and marginals, for a small or thinly connected graph (one of small treewidth).",
    lazily(f"{__name__}.run:ExactRun"),
    check=_check,
    gives_log_z=True,
    limits={
        "width": MAX_WIDTH,
        "table_entries": MAX_ENTRIES,
        "recomputed_entries": MAX_RECOMPUTED_ENTRIES,
        "beta_x_coupling": MAX_SCALED_COUPLING,
    },
)
