"""Minimise any function, even a noisy one, by simultaneous perturbation stochastic approximation (SPSA).

Each step perturbs every coordinate at once by a random sign, and estimates the gradient from just two values
of the function. `minimize` does a whole run. `init`, `calibrate` and `step` are for a loop of your own.

References:
    Spall (1992), "Multivariate stochastic approximation using a simultaneous perturbation gradient
    approximation".

Examples:
    >>> import numpy as np
    >>> from spinpool.learn import spsa
    >>> def losses(points):
    ...     return ((points - 3) ** 2).sum(axis=1)
    >>> rng, state = np.random.default_rng(0), spsa.init([0, 0])
    >>> gains = spsa.calibrate(rng, state, losses, steps=200)
    >>> for _ in range(200):
    ...     state, loss = spsa.step(rng, state, losses, gains)
    >>> print(state.x.round(1))
    [3. 3.]
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinpool.learn.sampling import next_seed
from spinpool.model.array_like import as_numbers
from spinpool.model.arrays import Floats

__all__ = ["Gains", "Minimum", "State", "calibrate", "init", "minimize", "step"]

Losses = Callable[[Floats], ArrayLike]  # points [S, D] -> [S]
Limits = tuple[Floats, Floats]

_CALIBRATION_PAIRS = 8
_CLEAR_SIGNAL = 30  # times the noise
_WIDENINGS = 8  # each to three times the size
_SETTLED = 0.5  # the squared distance covered, over what a random walk of the same steps would cover
_REACH = 5  # the longest move, in probes


@dataclass(frozen=True)
class Gains:
    """The sizes of SPSA's steps and perturbations, which both shrink as the run goes on.

    Step `t`, counted from 0, perturbs each coordinate by `c / (t + 1)**0.101`. It then moves by
    `a * ((1 + stability) / (t + 1 + stability))**0.602` times the estimated gradient.

    Attributes:
        a: The learning rate of the first step.
        c: The size of the first perturbation. It should change the function by more than its noise.
        stability: Delays the fall of the learning rate. About a tenth of the number of steps is usual. Spall
            calls it A.
        largest_move: The most that any coordinate may move in one step. By default there is no limit.
        perturbations: How many estimates of the gradient each step averages.
    """

    a: float
    c: float = 0.1
    stability: float = 0.0  # Spall's A; about a tenth of the run
    largest_move: float = math.inf  # of any coordinate in one step
    perturbations: int = 1  # averaged in each step

    def at(self, t: int) -> tuple[float, float]:
        """Return the learning rate and the size of the perturbation for step `t`, counted from 0."""
        a_t = self.a * ((1 + self.stability) / (t + 1 + self.stability)) ** 0.602
        return a_t, self.c / (t + 1) ** 0.101


class State(NamedTuple):
    """The state of SPSA between two steps.

    Attributes:
        x: The current point, with shape `[D]`.
        steps: The number of steps made.
    """

    x: Floats
    steps: int


class Minimum(NamedTuple):
    """What `minimize` found.

    Attributes:
        x: The estimate of the minimum, with shape `[D]`. If the second half of the run only moved around one
            point, it is the mean over that half. Otherwise it is the last point.
        losses: The mean value of the function at each step's perturbed points, with shape `[steps]`.
        gains: The gains that were used.
    """

    x: Floats
    losses: Floats
    gains: Gains


def random_signs(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Floats:
    return 2.0 * rng.integers(2, size=shape, dtype=np.bool_) - 1


def evaluate(
    function: Losses, points: Floats, name: str = "loss", advice: str = "give bounds or smaller gains"
) -> Floats:
    values = as_numbers(function(points), name).astype(np.float64)
    if values.size != len(points):
        raise ValueError(
            f"the {name} must be one number for each point, but {len(points)} points gave {values.shape}"
        )
    if not (finite := np.isfinite(values := values.ravel())).all():
        raise FloatingPointError(
            f"the {name} is {values[finite.argmin()]} at {points[finite.argmin()]}; {advice}"
        )
    return values


def _limits(bounds: ArrayLike | None, size: int) -> Limits:
    pairs = as_numbers((-np.inf, np.inf) if bounds is None else bounds, "bounds").astype(np.float64)
    if pairs.shape not in ((2,), (size, 2)) or not (pairs[..., 0] <= pairs[..., 1]).all():
        raise ValueError(f"bounds must be one (low, high) pair or {size} of them, with low <= high")
    return pairs[..., 0], pairs[..., 1]


def _both_sides(losses: Losses, x: Floats, probes: Floats, limits: Limits) -> Floats:
    return evaluate(losses, np.clip(np.concatenate([x + probes, x - probes]), *limits)).reshape(2, -1)


def init(x0: ArrayLike) -> State:
    """Return the state before the first step.

    Args:
        x0: The starting point, with shape `[D]`.

    Raises:
        ValueError: `x0` is not a vector of finite numbers.
    """
    x = np.array(as_numbers(x0, "x0"), dtype=np.float64, ndmin=1)
    if x.ndim != 1 or not x.size or not np.isfinite(x).all():
        raise ValueError("x0 must be a vector of finite numbers")
    return State(x, 0)


def step(
    rng: np.random.Generator, state: State, losses: Losses, gains: Gains, bounds: ArrayLike | None = None
) -> tuple[State, float]:
    """Make one step of SPSA, with one call of `losses`.

    Args:
        rng: The source of all the step's random numbers.
        state: The state so far. It is not changed.
        losses: A function from points `[S, D]` to their losses `[S]`. S is twice `gains.perturbations`.
        gains: The sizes of the step and the perturbation.
        bounds: One `(low, high)` pair, or one for each coordinate. No point goes outside them.

    Returns:
        The next state, and the mean loss at the perturbed points.

    Raises:
        FloatingPointError: A loss is NaN or infinite.
    """
    a_t, c_t = gains.at(state.steps)
    limits, signs = _limits(bounds, len(state.x)), random_signs(rng, (gains.perturbations, len(state.x)))
    up, down = sides = _both_sides(losses, state.x, c_t * signs, limits)
    gradient = (up - down) @ signs / (2 * c_t * gains.perturbations)
    move = np.clip(a_t * gradient, -gains.largest_move, gains.largest_move)
    return State(np.clip(state.x - move, *limits), state.steps + 1), float(sides.mean())


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


class _Shape(NamedTuple):
    """The loss along a few fixed directions, as probes of size `c` show it."""

    c: float
    slopes: Floats
    curvatures: Floats

    @property
    def is_straight(self) -> bool:
        return _rms(self.slopes) / (_REACH * self.c) > 2 * _rms(self.curvatures)

    @property
    def signal(self) -> float:
        return max(2 * self.c * _rms(self.slopes), self.c**2 * _rms(self.curvatures))

    def foretells(self, wider: "_Shape", noise: float) -> bool:
        """Whether the loss is still the same parabola, as far as the noise can show."""
        bias = _rms(wider.slopes - self.slopes) + self.c * _rms(wider.curvatures - self.curvatures) / 2
        return bias <= (4 * noise + 0.02 * self.signal) / self.c


def calibrate(
    rng: np.random.Generator,
    state: State,
    losses: Losses,
    steps: int,
    bounds: ArrayLike | None = None,
    perturbations: int = 1,
) -> Gains:
    """Choose gains that suit a function whatever its scale, from 24 to 152 of its values near the start.

    The perturbation is widened until the function's curvature shows above its noise, unless that would bias
    the gradient. The learning rate is then set from that curvature.

    Args:
        rng: The source of random numbers.
        state: The state whose point to start from.
        losses: A function from points `[S, D]` to their losses `[S]`.
        steps: The number of steps that you will run.
        bounds: One `(low, high)` pair, or one for each coordinate.
        perturbations: How many estimates of the gradient each step is to average.

    Raises:
        FloatingPointError: A loss is NaN or infinite.
    """
    low, high = limits = _limits(bounds, len(state.x))
    room = float(np.median(high - low)) / 2 or 1.0
    signs = random_signs(rng, (_CALIBRATION_PAIRS, len(state.x)))
    middle = evaluate(losses, np.tile(state.x, (_CALIBRATION_PAIRS, 1)))
    noise = float(middle.std(ddof=1))

    def probe(c: float) -> _Shape:
        up, down = _both_sides(losses, state.x, c * signs, limits)
        return _Shape(c, (up - down) / (2 * c), (up + down - 2 * middle.mean()) / c**2)

    best = shape = probe(0.2 * min(max(1.0, _rms(state.x)), room))
    for _ in range(_WIDENINGS):
        is_clear = shape.c**2 * _rms(shape.curvatures) >= _CLEAR_SIGNAL * noise and not shape.is_straight
        if is_clear or 6 * shape.c > room or not shape.foretells(wider := probe(3 * shape.c), noise):
            break
        shape = wider
        if shape.signal > max(2.5 * best.signal, 5 * noise):  # a bounded loss stops growing
            best = shape
    stiffness = max(2 * _rms(best.curvatures), _rms(best.slopes) / (_REACH * best.c))
    a = min(perturbations, math.sqrt(len(state.x))) / stiffness if stiffness else 1.0
    return Gains(a, best.c, steps / 10, _REACH * best.c, perturbations)


def minimize(
    f: Callable[..., float],
    x0: ArrayLike,
    *,
    steps: int = 1000,
    seed: int | None = None,
    bounds: ArrayLike | None = None,
    gains: Gains | None = None,
    perturbations: int = 1,
    common_random: bool = False,
) -> Minimum:
    """Minimise a function, which may be noisy, without its derivatives.

    Args:
        f: A function from a point, with shape `[D]`, to a number.
        x0: The starting point, with shape `[D]`.
        steps: The number of steps. Each calls `f` twice for each perturbation.
        seed: Fixes the perturbations.
        bounds: One `(low, high)` pair, or one for each coordinate. `f` is never called outside them.
        gains: The sizes of the steps and perturbations. By default `calibrate` chooses them.
        perturbations: How many estimates of the gradient each step averages. It is ignored if you give
            `gains`.
        common_random: If true, `f` is called as `f(x, seed=...)`, with the same seed throughout a step. Noise
            that is fixed by the seed then cancels.

    Returns:
        The point `x`, and the loss at each step.

    Raises:
        ValueError: `x0` or `bounds` is malformed.
        FloatingPointError: `f` returned NaN or infinity.

    Examples:
        >>> from spinpool.learn import spsa
        >>> found = spsa.minimize(lambda x: ((x - 3) ** 2).sum(), x0=[0, 0], steps=300, seed=0)
        >>> print(found.x.round(1))
        [3. 3.]
    """
    rng, start = np.random.default_rng(seed), init(x0)

    def losses(points: Floats) -> list[float]:
        shared = {"seed": next_seed(rng)} if common_random else {}
        return [f(point, **shared) for point in points]

    state = State(np.clip(start.x, *_limits(bounds, len(start.x))), 0)
    gains = gains or calibrate(rng, state, losses, steps, bounds, perturbations)
    history, start_of_half, total, travelled = np.empty(steps), state.x, np.zeros_like(state.x), 0.0
    for t in range(steps):
        before = state.x
        state, history[t] = step(rng, state, losses, gains, bounds)
        if t < steps // 2:
            start_of_half = state.x
        else:
            total, travelled = total + state.x, travelled + ((state.x - before) ** 2).sum()
    # Where the second half only shook about one point, its mean is nearer that point (Polyak and Juditsky).
    has_settled = ((state.x - start_of_half) ** 2).sum() < _SETTLED * travelled
    return Minimum(total / (steps - steps // 2) if has_settled else state.x, history, gains)
