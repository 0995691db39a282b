"""A posterior for an Ising model's fields and couplings, from observed spins and a sampler's samples.

The log-likelihood is never evaluated. Its gradient is the gap between the sampled and the observed means of
the spins and of the edges' products, and its curvature is their covariance. So this finds what a sampler must
be given to reproduce the observations, even if that sampler warps what it is given.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import eye_array

from spinpool.learn.black_box import quadratic_elbo
from spinpool.learn.black_box.bbvi import Posterior
from spinpool.learn.chains import Chains, follows_boltzmann
from spinpool.learn.inverse_ising import pseudolikelihood
from spinpool.learn.inverse_ising.features import Features, as_observations
from spinpool.learn.inverse_ising.fisher import MOST_FEATURES, Fisher, trusted_share
from spinpool.learn.sampling import Sampler
from spinpool.model.arrays import Floats, Spins
from spinpool.model.errors import InvalidRequest

__all__ = ["fit"]

_ROUNDS, _MOST_ROUNDS = 12, 40  # a device may start far from the data, and gets more
_READS_AN_OBSERVATION, _FEWEST_READS, _MOST_READS = 60, 64, 4096
_MOST_KEPT_SPINS = 2**24
_LEAST_GAIN = 0.2
_CLEAR_ERRORS = 3


class _Round(NamedTuple):
    points: Floats  # [draws, D], from the posterior
    gaps: Floats  # [draws, D]: their features' means less the data's
    reads: Spins
    is_boltzmann: bool


class _Settled(NamedTuple):
    """A round that was near the answer."""

    points: Floats
    newton_steps: Floats  # from each of them
    jobs: int


class _Rounds:
    """Each draw has its own chains, which start at the observations, and go on from job to job."""

    def __init__(
        self,
        rng: np.random.Generator,
        pool: Sampler,
        features: Features,
        spins: Spins,
        shape: tuple[int, int],
        sweeps: int,
    ) -> None:
        self._rng, self._chains, self._features, self._sweeps = rng, Chains(rng, pool), features, sweeps
        self._states = np.resize(rng.permutation(spins), (*shape, features.size))
        self._target = features.means(spins)

    def run(self, posterior: Posterior, jobs: int) -> _Round:
        features, (draws, reads, size) = self._features, self._states.shape
        points = posterior.draw(self._rng, draws)
        terms, gaps, kept = (points[:, :size], features.edges, points[:, size:]), np.zeros(points.shape), []
        for job in range(jobs):
            drawn = self._chains.advance(terms, self._states, self._sweeps)
            self._states = drawn.samples
            kept.append(drawn.samples)
            if job == jobs - 1 or len(kept) * drawn.samples.size > _MOST_KEPT_SPINS:
                some, kept = np.concatenate(kept, axis=1), []
                gaps += [(features.means(own) - self._target) * len(own) / (jobs * reads) for own in some]
        return _Round(points, gaps, some.swapaxes(0, 1).reshape(-1, size)[::-1], follows_boltzmann(drawn))


def _gains(rounds: list[_Settled]) -> Floats:
    """How far a device moves each parameter for a change of 1 in what it is given.

    Each is a regression, shrunk towards their common value as far as its noise warrants.
    """
    offsets = np.concatenate([(at - at.mean(axis=0)) * jobs**0.5 for at, _, jobs in rounds])
    responses = np.concatenate([(to.mean(axis=0) - to) * jobs**0.5 for _, to, jobs in rounds])
    spread = (offsets**2).sum(axis=0)
    slopes = (offsets * responses).sum(axis=0) / spread
    noise = ((responses - slopes * offsets) ** 2).mean(axis=0) / spread
    common = np.average(slopes, weights=1 / noise)
    between = max(float(np.average((slopes - common) ** 2 - noise, weights=noise**-2)), 0)
    return np.maximum(common + (slopes - common) * between / (between + noise), _LEAST_GAIN)


def _count_beyond(bound: float, peak: Floats, precision: Floats) -> int:
    """The parameters that the data alone puts clearly outside the prior."""
    excess = abs(peak) - bound
    if excess.max() <= 0:
        return 0
    return int((excess > _CLEAR_ERRORS * np.sqrt(np.linalg.inv(precision).diagonal())).sum())


def fit(
    pool: Sampler,
    observed: ArrayLike,
    edges: Any = None,
    *,
    bound: float = 10.0,
    num_reads: int | None = None,
    steps: int = 500,
    seed: int | None = None,
    draws: int = 32,
    sweeps: int = 4,
) -> Posterior:
    """Approximate the posterior of the fields and couplings at beta 1, given observed spins.

    If you want only the best values and their standard errors, `fit_ising` is quicker.

    Args:
        pool: An `Engine` or a `Client`. To fit through a device, wrap it with `with_settings`.
        observed: Independent observations of -1 and +1, with shape `[observations, N]`.
        edges: The pairs of coupled spins, with shape `[E, 2]`. The default is all pairs, in the order of
            `graphs.complete`.
        bound: The prior of each parameter is uniform from `-bound` to `bound`. With very few observations, a
            smaller bound that you are sure of gives better estimates.
        num_reads: How many samples each job draws for each set of parameters. By default there are enough for
            their noise to be small beside that of the data.
        steps: How many jobs to send.
        seed: Fixes the result.
        draws: How many sets of parameters each job tries.
        sweeps: How many sweeps each job adds to the chains, if the sampler is Monte Carlo. The chains start
            at the observations, and are not checked for convergence.

    Returns:
        The posterior of `N + E` parameters: the fields, and then the couplings.

    Raises:
        InvalidRequest: An argument is wrong, or there are over 5,100 parameters.

    Warns:
        UserWarning: The posterior was still moving at the last step. Give more `steps`. Or the data
            needs a parameter to lie beyond `bound`. Or `observed` looks transposed.

    Examples:
        >>> import spinpool
        >>> from spinpool.learn import ising_bbvi
        >>> spins = [[1, 1], [-1, -1]] * 400 + [[1, -1], [-1, 1]] * 100  # they agree 80% of the time
        >>> posterior = ising_bbvi.fit(spinpool.Engine(), spins, steps=50, seed=0)
        >>> print(posterior.mean[2].round(1))  # their coupling
        -0.7
    """
    spins, pairs = as_observations(observed, edges, "observed")
    features, count, rng = Features(spins, pairs), len(spins), np.random.default_rng(seed)
    if len(features) > MOST_FEATURES:
        cause = f"make {len(features):,} parameters, over the limit of {MOST_FEATURES:,}; use `fit_ising`"
        raise InvalidRequest(cause, field="edges")
    if not 0 < bound < np.inf:
        raise InvalidRequest(f"must be positive and finite, not {bound}", field="bound")
    for name, value, least in (("steps", steps, 1), ("draws", draws, 2), ("sweeps", sweeps, 1)):
        if value < least:
            raise InvalidRequest(f"must be at least {least}, not {value}", field=name)
    reads = num_reads or int(
        np.clip(_READS_AN_OBSERVATION * count / (steps * draws), _FEWEST_READS, _MOST_READS)
    )
    rounds = _Rounds(rng, pool, features, spins, (draws, reads), sweeps)

    uncentring = features.uncentring()
    centring = 2 * eye_array(len(features)) - uncentring  # its inverse
    start = uncentring @ pseudolikelihood.maximise(features, spins)
    posterior = quadratic_elbo.near(start, count, np.full(len(start), -bound), np.full(len(start), bound))
    settled: list[_Settled] = []
    left, damping, last_move, gains = steps, 1.0, np.zeros(len(start)), np.ones(len(start))
    while left:
        jobs = min(left, -(-steps // (_ROUNDS if settled else _MOST_ROUNDS)))
        found, left = rounds.run(posterior, jobs), left - jobs
        means = features.means(found.reads)
        fisher = Fisher(features, means, found.reads, count).matrix()
        newton = (uncentring @ cho_solve(cho_factor(fisher), found.gaps.T)).T
        settled.append(_Settled(found.points, newton, jobs))
        weights = [jobs for *_, jobs in settled]
        if not found.is_boltzmann and len(settled) > 1:
            gains = _gains(settled)
        peak = np.average([(at + to / gains).mean(axis=0) for at, to, _ in settled], axis=0, weights=weights)
        precision = count * (centring.T @ (centring.T @ fisher).T) * gains * gains[:, None]
        best = quadratic_elbo.maximise(posterior, peak, precision)

        move = best.mean - posterior.mean
        slope = precision @ move / count
        has_overshot = len(settled) == 1 and last_move @ slope < -(move @ slope) / 2
        damping = damping / 2 if has_overshot else min(1.25 * damping, 1)
        share, last_move = trusted_share(move, slope), move
        posterior = best.moved_to(posterior.mean + damping * share * move)
        # Until a move is no more than the noise of the data and of the reads, earlier rounds are too far off.
        noise = count / (sum(weights) * draws * reads)
        if count * (move @ slope) / len(move) > 1 + 4 * noise:
            settled = []
    if not settled:
        warnings.warn("the posterior was still moving at the last step; give more steps", stacklevel=2)
    elif beyond := _count_beyond(bound, peak, precision):
        warnings.warn(
            f"the data puts {beyond} of the parameters beyond bound={bound:g}, so their means and intervals "
            "are wrong; give a larger bound",
            stacklevel=2,
        )
    return best.widened(quadratic_elbo.variance_factors(best, precision) * (1 + noise))
