"""A stand-in for annealing hardware."""

import math
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from spinpool.model.errors import InvalidRequest
from spinpool_engine.monte_carlo.effort import CHAIN_LIMITS, Method
from spinpool_engine.options import MonteCarloOptions
from spinpool_engine.samplers.emulator.warps import PRESETS, AnyWarp, Size
from spinpool_engine.samplers.spec import Sampler, lazily

if TYPE_CHECKING:
    from spinpool_engine.plan import Plan

MAX_TRANSVERSE_RATE = 100
PATH_INTEGRAL = Method("path-integral", "Lower beta", default_updates=2**28, has_free_lanes=False)


def worldline_room(rate: float) -> int:
    """The cuts that a path-integral worldline has room for; it averages at most twice beta Gamma."""
    return math.ceil(2 * rate + 14 * math.sqrt(rate) + 14)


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


def _check(plan: "Plan") -> None:
    assert isinstance(plan.options, EmulatorOptions)
    if (rate := plan.options.transverse_rate(plan.largest_beta)) > MAX_TRANSVERSE_RATE:
        cause = f"beta times gamma is {rate:g}, over the limit of {MAX_TRANSVERSE_RATE}"
        raise InvalidRequest(cause, field="options.gamma")
    if plan.options.gamma and not isinstance(plan.request.beta, float):
        raise InvalidRequest("must be one number, where there is a transverse field", field="beta")
    if rate:
        PATH_INTEGRAL.check(plan, spin_bytes=3 + 8 * worldline_room(rate))


SAMPLER = Sampler(
    "emulator",
    "emulated",
    "A stand-in for annealing hardware, which warps its parameters and may have a transverse field.",
    lazily(f"{__name__}.run:EmulatorRun"),
    EmulatorOptions,
    _check,
    CHAIN_LIMITS | {"beta_x_gamma": MAX_TRANSVERSE_RATE},
)
