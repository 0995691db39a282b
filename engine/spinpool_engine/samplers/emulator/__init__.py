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
PATH_INTEGRAL = Method("path-integral", "lower beta", default_updates=2**28, has_free_lanes=False)


def worldline_room(rate: float) -> int:
    """The cuts that a path-integral worldline has room for; it averages at most twice beta Gamma."""
    return math.ceil(2 * rate + 14 * math.sqrt(rate) + 14)


class EmulatorOptions(MonteCarloOptions):
    """Those of Monte Carlo do nothing where the warped problem is sampled exactly."""

    warp: AnyWarp = Field(
        default_factory=lambda: PRESETS["harsh"],
        description="How the device distorts the problem. Give a preset (`hardware`, `harsh` or `all`; "
        "`harsh` by default), a number that scales `harsh` (0 is no distortion), or an object with the size "
        "of each kind of distortion.",
    )
    gamma: float = Field(
        default=0, ge=0, le=1e100, description="The strength of the transverse (quantum) field."
    )
    drift: Size = Field(
        default=0, description="The standard deviation of extra fields that are drawn anew for each job."
    )
    engine: Literal["auto", "gibbs"] = Field(
        default="auto", description="The sampler that is used on the distorted problem."
    )
    readout_noise: float = Field(
        default=0, ge=0, le=0.5, description="The probability that a spin is read out flipped."
    )

    def transverse_rate(self, beta: float) -> float:
        """Gamma times the device's true beta."""
        return self.gamma * beta * self.warp.beta


def _check(plan: "Plan") -> None:
    assert isinstance(plan.options, EmulatorOptions)
    if (rate := plan.options.transverse_rate(plan.largest_beta)) > MAX_TRANSVERSE_RATE:
        cause = f"beta times gamma is {rate:g}, over the limit of {MAX_TRANSVERSE_RATE}; lower one of them"
        raise InvalidRequest(cause, field="options.gamma")
    if plan.options.gamma and not isinstance(plan.request.beta, float):
        raise InvalidRequest("must be one number, not an array, when the option `gamma` is set", field="beta")
    if rate:
        PATH_INTEGRAL.check(plan, spin_bytes=3 + 8 * worldline_room(rate))


SAMPLER = Sampler(
    "emulator",
    "emulated",
    "A software imitation of a quantum annealer. Like a real one, it distorts (warps) the problem.",
    lazily(f"{__name__}.run:EmulatorRun"),
    EmulatorOptions,
    _check,
    CHAIN_LIMITS | {"beta_x_gamma": MAX_TRANSVERSE_RATE},
)
