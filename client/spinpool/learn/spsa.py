"""Simultaneous perturbation stochastic approximation (Spall 1992), on any black box."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinpool.contract.arrays import Floats

Losses = Callable[[Floats], ArrayLike]  # points [S, D] -> [S]

_CALIBRATION_PAIRS = 8


@dataclass(frozen=True)
class Gains:
    """Step t (from 0) moves by `a_t` times a gradient estimated from probes of size `c_t`."""

    a: float
    c: float = 0.1
    stability: float = 0.0  # Spall's A; about a tenth of the run
    largest_move: float = math.inf  # of any coordinate in one step

    def at(self, t: int) -> tuple[float, float]:
        a_t = self.a * ((1 + self.stability) / (t + 1 + self.stability)) ** 0.602
        return a_t, self.c / (t + 1) ** 0.101


class State(NamedTuple):
    x: Floats
    steps: int


class Minimum(NamedTuple):
    x: Floats
    losses: Floats  # each step's mean over its probes
    gains: Gains


def random_signs(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Floats:
    return 2.0 * rng.integers(2, size=shape, dtype=np.bool_) - 1


def _limits(bounds: ArrayLike | None, size: int) -> tuple[Floats, Floats]:
    pairs = np.asarray((-np.inf, np.inf) if bounds is None else bounds, dtype=np.float64)
    if pairs.shape not in ((2,), (size, 2)) or not (pairs[..., 0] <= pairs[..., 1]).all():
        raise ValueError(f"bounds must be one (low, high) pair or {size} of them, with low <= high")
    return pairs[..., 0], pairs[..., 1]


def _evaluate(losses: Losses, points: Floats) -> Floats:
    values = np.asarray(losses(points), dtype=np.float64).reshape(len(points))
    if not np.isfinite(values).all():
        bad = np.argmin(np.isfinite(values))
        raise FloatingPointError(f"the loss is {values[bad]} at {points[bad]}; give bounds or smaller gains")
    return values


def init(x0: ArrayLike) -> State:
    x = np.array(x0, dtype=np.float64, ndmin=1)
    if x.ndim != 1 or not x.size or not np.isfinite(x).all():
        raise ValueError("x0 must be a vector of finite numbers")
    return State(x, 0)


def step(
    rng: np.random.Generator, state: State, losses: Losses, gains: Gains, bounds: ArrayLike | None = None
) -> tuple[State, float]:
    """Move against a two-point estimate of the gradient. Also returns the mean of the two losses."""
    a_t, c_t = gains.at(state.steps)
    limits, probe = _limits(bounds, len(state.x)), c_t * random_signs(rng, len(state.x))
    up, down = _evaluate(losses, np.clip([state.x + probe, state.x - probe], *limits))
    move = np.clip(a_t * (up - down) / (2 * probe), -gains.largest_move, gains.largest_move)
    return State(np.clip(state.x - move, *limits), state.steps + 1), float(up + down) / 2


def calibrate(
    rng: np.random.Generator, state: State, losses: Losses, steps: int, bounds: ArrayLike | None = None
) -> Gains:
    """Gains that suit the loss whatever its scale, from 24 evaluations near the start.

    A step along a probe is best at one over the loss's curvature in that direction. Where the loss is
    nearly straight, the step's length is what is limited.
    """
    low, high = limits = _limits(bounds, len(state.x))
    scale = min(max(1.0, float(np.sqrt(np.mean(state.x**2)))), float(np.median(high - low)) / 2 or 1.0)
    c = 0.2 * scale
    probes = c * random_signs(rng, (_CALIBRATION_PAIRS, len(state.x)))
    points = np.clip(np.concatenate([state.x + side * probes for side in (1, -1, 0)]), *limits)
    up, down, middle = _evaluate(losses, points).reshape(3, -1)
    curvature = np.sqrt(np.mean((up + down - 2 * middle.mean()) ** 2)) / c**2
    slope = np.sqrt(np.mean((up - down) ** 2)) / (2 * c)
    stiffness = max(2 * curvature, slope / scale)
    return Gains(float(1 / stiffness) if stiffness else 1.0, c, steps / 10, largest_move=scale)


def minimize(
    f: Callable[[Floats], float],
    x0: ArrayLike,
    *,
    steps: int = 1000,
    seed: int | None = None,
    bounds: ArrayLike | None = None,
    gains: Gains | None = None,
) -> Minimum:
    """Minimise `f`, which may be noisy, with two evaluations a step. `f` is only called within `bounds`."""

    def losses(points: Floats) -> list[float]:
        return [f(point) for point in points]

    rng, start = np.random.default_rng(seed), init(x0)
    state = State(np.clip(start.x, *_limits(bounds, len(start.x))), 0)
    gains = gains or calibrate(rng, state, losses, steps, bounds)
    history = np.empty(steps)
    for t in range(steps):
        state, history[t] = step(rng, state, losses, gains, bounds)
    return Minimum(state.x, history, gains)
