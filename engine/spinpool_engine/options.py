"""The options that samplers take."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from spinpool.model.arrays import Scalars, States
from spinpool.model.errors import InvalidRequest
from spinpool.model.strict import StrictModel
from spinpool_engine.samplers.warps import PRESETS, AnyWarp, Size

_SchedulePoint = Annotated[list[Annotated[float, Field(ge=0, le=1e9)]], Field(min_length=2, max_length=2)]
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


class EmulatorOptions(MonteCarloOptions):
    """Those of Monte Carlo do nothing where the warped problem is sampled exactly."""

    warp: AnyWarp = Field(
        default_factory=lambda: PRESETS["harsh"],
        description="A preset (`harsh` by default); a multiple of `harsh`, where 0 is ideal; or each size.",
    )
    gamma: float = Field(default=0, ge=0, le=1e100, description="The transverse field.")
    drift: Size = Field(default=0, description="The spread of offsets that are new in every job.")
    engine: Literal["auto", "gibbs"] = Field(default="auto", description="What samples the warped problem.")
    readout_noise: float = Field(default=0, ge=0, le=0.5, description="The chance of misreading a spin.")

    def transverse_rate(self, beta: float) -> float:
        """Gamma times the device's true beta."""
        return self.gamma * beta * self.warp.beta


class Native(StrictModel):
    """A problem that is embedded already, in the device's own units."""

    qubits: list[Annotated[int, Field(ge=0, lt=10**6)]] = Field(
        min_length=1, description="Each variable's qubit."
    )
    graph_id: str | None = Field(description="The working graph that it was embedded on.")
    parameters: dict[str, Any] = Field(
        default_factory=dict, description="D-Wave's own, passed on as they are."
    )


class QpuOptions(Options):
    out_of_range: Literal["refuse", "clip", "scale"] = Field(
        default="refuse", description="What to do with terms that the device cannot take."
    )
    annealing_time: float | None = Field(default=None, gt=0, le=1e9, description="In microseconds.")
    anneal_schedule: Annotated[list[_SchedulePoint], Field(min_length=2, max_length=1000)] | None = Field(
        default=None, description="[microseconds, anneal fraction] points of a forward anneal."
    )
    num_spin_reversal_transforms: int = Field(
        default=0, ge=0, le=10_000, description="Splits the reads over this many random gauges."
    )
    chain_strength: float = Field(default=1, gt=0, le=1, description="As a share of the strongest coupling.")
    tile: int | None = Field(default=None, ge=0, le=10_000, description="Runs every row on this one tile.")
    native: Native | None = Field(default=None, description="Sends one embedded problem as it is.")

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.native and (others := self.model_fields_set - {"native", "aggregate", "time_limit"}):
            raise InvalidRequest("has no use beside `native`", field=min(others))
        if self.anneal_schedule and self.annealing_time:
            raise InvalidRequest("give it or `annealing_time`, not both", field="anneal_schedule")
        if self.anneal_schedule and self.anneal_schedule[0] != [0, 0]:
            raise InvalidRequest("must start at [0, 0]", field="anneal_schedule")
        return self
