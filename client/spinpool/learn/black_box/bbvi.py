"""Approximate a posterior distribution by black-box variational inference (BBVI).

You give the log joint, which is the log-likelihood plus the log prior. BBVI needs only its values, and no
derivatives. It fits a Beta distribution to each parameter, stretched over that parameter's bounds, by
maximising the evidence lower bound (ELBO). `fit` does a whole run. `init` and `step` are for a loop of your
own.

References:
    Ranganath, Gerrish and Blei (2014), "Black box variational inference".

Examples:
    >>> import numpy as np
    >>> from spinpool.learn import bbvi
    >>> def log_joint(points):  # a Gaussian around 2
    ...     return -50 * (points[:, 0] - 2) ** 2
    >>> rng, state, schedule = np.random.default_rng(0), bbvi.init([(0, 5)]), bbvi.Schedule(steps=500)
    >>> for _ in range(schedule.steps):
    ...     state, elbo = bbvi.step(rng, state, log_joint, schedule)
    >>> print(state.posterior.mean.round(1), state.posterior.sd.round(1))
    [2.] [0.1]
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, betaln, digamma

from spinpool.learn.black_box import adam
from spinpool.learn.black_box.linear_response import variance_factors
from spinpool.learn.black_box.spsa import evaluate
from spinpool.model.array_like import as_numbers
from spinpool.model.arrays import Floats

__all__ = ["Posterior", "Schedule", "State", "fit", "init", "step"]

LogJoint = Callable[[Floats], ArrayLike]  # parameters [S, D] -> [S], up to a constant

_EDGE = 1e-12  # draws stay this far inside (0, 1), where their logarithms are finite
# Gradients shrink by orders of magnitude as the factors narrow, so Adam must forget their size quickly.
_ADAM_MEMORY = 0.9
_MOST_CORRELATED, _MOST_KEPT_NUMBERS = 1000, 2**23  # bound the time and memory spent on correlations


@dataclass(frozen=True)
class Schedule:
    """The settings of BBVI.

    Attributes:
        steps: The number of steps that you will run. The learning rate falls in a straight line, and reaches
            0 after them.
        rate: The learning rate of the first step.
        draws: How many sets of parameters each step tries. It must be at least 2.
    """

    steps: int = 2000
    rate: float = 0.1
    draws: int = 32


class Posterior(NamedTuple):
    """An approximate posterior of D parameters, with an independent Beta distribution for each.

    Parameter `d` is `low[d] + (high[d] - low[d]) * t`, where `t` follows `Beta(c1[d], c2[d])`.

    Attributes:
        c1: The first shape parameter of each Beta distribution, with shape `[D]`.
        c2: The second shape parameter, with shape `[D]`.
        low: The lower bound of each parameter, with shape `[D]`.
        high: The upper bound of each parameter, with shape `[D]`.
    """

    c1: Floats
    c2: Floats
    low: Floats
    high: Floats

    def _scaled(self, shares: Floats) -> Floats:
        return self.low + (self.high - self.low) * shares

    def _log_density(self, shares: Floats) -> Floats:
        c1, c2, low, high = self
        shares = np.clip(shares, _EDGE, 1 - _EDGE)
        logs = (c1 - 1) * np.log(shares) + (c2 - 1) * np.log1p(-shares)
        return (logs - betaln(c1, c2) - np.log(high - low)).sum(axis=-1)

    @property
    def mean(self) -> Floats:
        """The mean of each parameter, with shape `[D]`."""
        return self._scaled(self.c1 / (self.c1 + self.c2))

    @property
    def sd(self) -> Floats:
        """The standard deviation of each parameter, with shape `[D]`."""
        total = self.c1 + self.c2
        return (self.high - self.low) * np.sqrt(self.c1 * self.c2 / (total + 1)) / total

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Draw `count` sets of parameters with the generator `rng`, as an array `[count, D]`."""
        return self._scaled(rng.beta(self.c1, self.c2, (count, len(self.c1))))

    def moved_to(self, means: Floats) -> "Posterior":
        """Return a posterior with these `means`, and with the same `c1 + c2`."""
        shares, total = (means - self.low) / (self.high - self.low), self.c1 + self.c2
        return self._replace(c1=total * shares, c2=total * (1 - shares))

    def widened(self, factors: Floats) -> "Posterior":
        """Return a posterior with the same means, and with each variance multiplied by its factor.

        A distribution is never narrowed, and is not widened so far that it would peak at a bound.
        """
        c1, c2, total = self.c1, self.c2, self.c1 + self.c2
        scale = np.clip(((total + 1) / factors - 1) / total, np.minimum(1 / np.minimum(c1, c2), 1), 1)
        return self._replace(c1=c1 * scale, c2=c2 * scale)

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the central credible interval of each parameter.

        Args:
            level: The probability that each interval holds, between 0 and 1.

        Returns:
            The lower ends and the upper ends, each with shape `[D]`.

        Raises:
            ValueError: `level` is out of range.
        """
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, not {level}")
        lower, upper = (betaincinv(self.c1, self.c2, (1 + side * level) / 2) for side in (-1, 1))
        return self._scaled(lower), self._scaled(upper)


class State(NamedTuple):
    """The state of BBVI between two steps.

    Attributes:
        posterior: The approximate posterior so far.
        moments: The running averages of the Adam optimiser, and the number of steps made.
    """

    posterior: Posterior
    moments: adam.Moments


def init(bounds: ArrayLike, concentration: float = 1.0) -> State:
    """Return the state before the first step.

    Args:
        bounds: A finite `(low, high)` pair for each parameter, with shape `[D, 2]`.
        concentration: Each parameter starts as `Beta(concentration, concentration)`. At 1 that is uniform,
            and larger values gather it around the middle.

    Raises:
        ValueError: `bounds` is malformed.
    """
    pairs = as_numbers(bounds, "bounds").astype(np.float64)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise ValueError(f"bounds must be one (low, high) pair for each parameter, not shape {pairs.shape}")
    if not (good := np.isfinite(pairs).all(axis=1) & (pairs[:, 0] < pairs[:, 1])).all():
        raise ValueError(
            f"bounds[{good.argmin()}] must be finite with low < high, not {pairs[good.argmin()]}"
        )
    start = np.full(len(pairs), float(concentration))
    return State(Posterior(start, start, pairs[:, 0], pairs[:, 1]), adam.init(2 * len(pairs)))


def _evaluate(log_joint: LogJoint, points: Floats) -> Floats:
    return evaluate(log_joint, points, "log joint", "narrow the bounds")


def step(
    rng: np.random.Generator, state: State, log_joint: LogJoint, schedule: Schedule = Schedule()
) -> tuple[State, float]:
    """Make one step of BBVI, with one call of `log_joint`.

    Args:
        rng: The source of all the step's random numbers.
        state: The state so far. It is not changed.
        log_joint: A function from sets of parameters `[S, D]` to their log joints `[S]`, up to a constant.
        schedule: The settings.

    Returns:
        The next state, and an estimate of the ELBO, which should rise.

    Raises:
        FloatingPointError: A log joint is NaN or infinite.
    """
    if schedule.draws < 2:
        raise ValueError("draws must be at least 2, since each is compared with the others")
    c1, c2, low, high = posterior = state.posterior
    shares = np.clip(rng.beta(c1, c2, (schedule.draws, len(c1))), _EDGE, 1 - _EDGE)
    logs, other_logs = np.log(shares), np.log1p(-shares)
    log_q = posterior._log_density(shares)
    gains = _evaluate(log_joint, posterior._scaled(shares)) - log_q

    # Each draw is measured against the mean of the others, which removes most of the noise and adds no bias.
    weights, total = (gains - gains.mean()) / (schedule.draws - 1), c1 + c2
    by_c1 = weights @ (logs - digamma(c1) + digamma(total))
    by_c2 = weights @ (other_logs - digamma(c2) + digamma(total))
    # The log odds set a factor's place and the log total its width, so that neither holds the other back.
    gradient = np.concatenate([(by_c1 - by_c2) * c1 * c2 / total, by_c1 * c1 + by_c2 * c2])
    moments, direction = adam.update(state.moments, gradient, _ADAM_MEMORY)
    odds_move, total_move = np.split(
        adam.falling(schedule.rate, state.moments.steps, schedule.steps) * direction, 2
    )
    odds, total = c1 / c2 * np.exp(odds_move), total * np.exp(total_move)
    moved = Posterior(total * odds / (1 + odds), total / (1 + odds), low, high)
    return State(moved, moments), float(gains.mean())


def _widened(posterior: Posterior, points: Floats, values: Floats) -> Posterior:
    """The same means, with the variances that the log joint's `values` at `points` imply."""
    low, high = posterior.low, posterior.high
    log_ratios = values - posterior._log_density((points - low) / (high - low))
    return posterior.widened(variance_factors((points - posterior.mean) / posterior.sd, log_ratios))


def fit(
    log_joint: LogJoint,
    bounds: ArrayLike,
    *,
    steps: int = 2000,
    seed: int | None = None,
    draws: int = 32,
    rate: float = 0.1,
    concentration: float = 1.0,
) -> Posterior:
    """Approximate the distribution whose density is proportional to `exp(log_joint)` within `bounds`.

    Independent distributions come out too narrow where parameters are correlated. So, for up to 1,000
    parameters, each is widened at the end to allow for the correlations. The widening assumes one roughly
    Gaussian peak.

    Args:
        log_joint: A function from sets of parameters `[S, D]` to their log joints `[S]`, up to a constant. S
            is `draws`.
        bounds: A finite `(low, high)` pair for each parameter, with shape `[D, 2]`.
        steps: The number of steps. Each calls `log_joint` once.
        seed: Fixes the draws.
        draws: How many sets of parameters each step tries. It must be at least 2.
        rate: The learning rate of the first step. It falls in a straight line to 0.
        concentration: How closely each parameter starts around the middle of its bounds. At 1 it is uniform.

    Returns:
        The posterior, with a `mean`, an `sd` and an `interval` for each parameter.

    Raises:
        ValueError: `bounds` or `draws` is wrong.
        FloatingPointError: A log joint is NaN or infinite.

    Examples:
        A coin that showed 14 heads and 6 tails. The exact posterior is Beta(15, 7), with mean 0.68:

        >>> import numpy as np
        >>> from spinpool.learn import bbvi
        >>> def log_joint(p):
        ...     return 14 * np.log(p[:, 0]) + 6 * np.log(1 - p[:, 0])
        >>> print(bbvi.fit(log_joint, bounds=[(0, 1)], seed=0).mean.round(2))
        [0.68]
    """
    rng, state, schedule = (
        np.random.default_rng(seed),
        init(bounds, concentration),
        Schedule(steps, rate, draws),
    )
    size = len(state.posterior.c1)
    kept = min(steps // 2, _MOST_KEPT_NUMBERS // max(draws * size, 1)) if 1 < size <= _MOST_CORRELATED else 0
    latest = deque[tuple[Floats, Floats]](maxlen=max(kept, 0))

    def recorded(points: Floats) -> Floats:
        latest.append(seen := (points.copy(), _evaluate(log_joint, points)))
        return seen[1]

    for _ in range(steps):
        state, _ = step(rng, state, recorded, schedule)
    return _widened(state.posterior, *map(np.array, zip(*latest, strict=True))) if latest else state.posterior
