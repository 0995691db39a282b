"""An answer within seconds: the Boltzmann law where it is cheap, or else an anneal to beta."""

from typing import Annotated

from pydantic import Field

from spinpool.model.arrays import Floats
from spinpool.model.problem import Problem
from spinpool_engine.kernels import LANES
from spinpool_engine.options import Options
from spinpool_engine.samplers.spec import Sampler, lazily

_USUAL_SWEEPS, _FEWEST_SWEEPS = 1000, 4
_USUAL_WORK = 3.5e9  # in updates of a spin or of three edges: about a second of one core
_MOST_SLOWNESS = 3


class QuickOptions(Options):
    num_sweeps: Annotated[int, Field(ge=1, le=10**6)] | None = Field(
        default=None, description="The number of sweeps to anneal for, if it anneals."
    )


def sweep_work(problem: Problem, reads: int) -> float:
    return max(problem.num_rows * reads, LANES) * (problem.num_variables + len(problem.sparse.edges) / 3 + 1)


def affordable_sweeps(problem: Problem, reads: int, slowness: float = 1) -> int:
    """`slowness` times the usual number, or as many as take a few seconds."""
    most = _USUAL_WORK * min(slowness, _MOST_SLOWNESS) / sweep_work(problem, reads)
    return max(round(min(_USUAL_SWEEPS * slowness, most)), _FEWEST_SWEEPS)


def beta_share(progress: Floats) -> Floats:
    """Of the final beta, as an anneal goes from 0 to 1. Most of its time is spent where spins freeze."""
    return progress**4


SAMPLER = Sampler(
    "quick",
    None,
    "Boltzmann samples if they take well under a second, and otherwise an anneal down to `beta`. "
    "The result's `guarantee` says which you got.",
    lazily(f"{__name__}.run:QuickRun"),
    QuickOptions,
)
