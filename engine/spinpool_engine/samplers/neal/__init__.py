"""D-Wave's neal."""

from dataclasses import replace
from typing import TYPE_CHECKING

from spinpool.model.problem import check_size
from spinpool_engine.monte_carlo.effort import Method

if TYPE_CHECKING:
    from spinpool_engine.plan import Plan

MAX_EDGES = 4_000_000  # it reads them anew in each call, and holds the GIL meanwhile
METHOD = Method("neal", "use the sampler `auto`", default_updates=2**31, has_free_lanes=False)


def _check(plan: "Plan") -> None:
    if plan.problem.couplings.size > MAX_EDGES:
        check_size(len(plan.problem.sparse.edges), MAX_EDGES, "edges for `neal`", plan.graph_field)
    METHOD.check(plan)


SAMPLER = replace(
    METHOD.sampler(
        "D-Wave's neal, held at `beta` with Gibbs updates. Use it for comparisons.", f"{__name__}.run:NealRun"
    ),
    check=_check,
    limits=METHOD.limits | {"edges": MAX_EDGES},
)
