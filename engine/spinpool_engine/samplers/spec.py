"""What a sampler says of itself."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from spinpool.model import limits
from spinpool.model.errors import InvalidRequest
from spinpool.model.result import Guarantee, SamplerInfo
from spinpool_engine.options import Options

if TYPE_CHECKING:
    from spinpool_engine.plan import Plan
    from spinpool_engine.run import Run
    from spinpool_engine.task import Task

CPU, QPU = "cpu", "qpu"
# Beyond this, float64 rounding in a sum with such a coupling shows in the probabilities.
MAX_SCALED_COUPLING = 1e13
_SHARED_LIMITS = {
    "variables": limits.MAX_VARIABLES,
    "edges": limits.MAX_EDGES,
    "rows": limits.MAX_ROWS,
    "rows_x_variables": limits.MAX_BATCH_FIELDS,
    "rows_x_reads": limits.MAX_READS,
    "rows_x_reads_x_variables": limits.MAX_RESULT_SPINS,
}


@dataclass(frozen=True)
class Sampler:
    name: str
    guarantee: Guarantee | None
    description: str
    run: Callable[["Task"], "Run"]
    options: type[Options] = Options
    # Raises `InvalidRequest`. The server calls it, so it must be quick and need no numba.
    check: Callable[["Plan"], None] = lambda plan: None
    limits: dict[str, float] = field(default_factory=dict)
    gives_log_z: bool = False
    worker_class: str = CPU
    can_be_stopped: bool = False  # at any time, with its best so far

    def describe(self, workers: int) -> SamplerInfo:
        return SamplerInfo(
            name=self.name,
            guarantee=self.guarantee,
            description=self.description,
            options=self.options.model_json_schema()["properties"],
            limits=_SHARED_LIMITS | self.limits,
            workers=workers,
        )


def lazily(name: str) -> Callable[["Task"], "Run"]:
    """The run at `module:name`, which is imported on first use."""
    load = cache(partial(resolve_name, name))
    return lambda task: load()(task)


def check_resolution(plan: "Plan") -> None:
    beta, couplings = plan.largest_beta, plan.problem.couplings
    if not couplings.size or beta * max(couplings.max(), -couplings.min()) <= MAX_SCALED_COUPLING:
        return
    # A matrix's diagonal holds no couplings.
    if (largest := beta * np.abs(plan.problem.sparse.J).max(initial=0)) > MAX_SCALED_COUPLING:
        raise InvalidRequest(
            f"beta times a coupling is {largest:g}; above {MAX_SCALED_COUPLING:g}, rounding errors "
            "would hide the smaller terms. Lower beta or that coupling, or use `solve` if you only need low "
            "energies",
            field="problem.J",
        )
