"""The options that samplers take."""

from typing import Annotated

from pydantic import Field

from spinpool.contract.arrays import Scalars, States
from spinpool.contract.strict import StrictModel

Sweeps = Annotated[int, Field(ge=1, le=10**12)]


class Options(StrictModel):
    """Every sampler takes these."""

    clamp: dict[str, Scalars] = Field(
        default_factory=dict,
        description="Holds variables fixed: index to value, or to an array of values over the batch axes.",
    )
    aggregate: bool = Field(default=False, description="Return each distinct sample once, with `counts`.")
    time_limit: float | None = Field(
        default=None,
        gt=0,
        le=1e9,
        description="Seconds. Monte Carlo and `anneal` return what they have; exact samplers fail.",
    )


class ExactOptions(Options):
    marginals: bool = Field(default=False, description="Also return exact `marginals` and `correlations`.")


class SweepOptions(Options):
    num_sweeps: Sweeps | None = Field(default=None, description="Run each chain for just this many sweeps.")
    initial_states: States | None = Field(
        default=None, description="Where chains start, in the problem's vartype: `[N]` or `[..., reads, N]`."
    )


class MonteCarloOptions(SweepOptions):
    max_sweeps: Annotated[Sweeps, Field(ge=64)] | None = Field(
        default=None, description="The budget for converging, in place of the default one."
    )
    best_effort: bool = Field(default=False, description="Return samples that failed the diagnostics.")


class AutoOptions(MonteCarloOptions, ExactOptions):
    """Those of Monte Carlo do nothing when an exact sampler is chosen."""
