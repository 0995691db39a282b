"""The means of a model's features, from the pool."""

from typing import Any, NamedTuple, cast

import numpy as np

from spinpool.learn.chains import Chains, follows_boltzmann
from spinpool.learn.inverse_ising.features import Features
from spinpool.learn.sampling import Sampler, next_seed
from spinpool.model.arrays import Floats, Spins
from spinpool.model.result import Result

_READS_AN_OBSERVATION, _FEWEST_READS, _FEWEST_SPINS = 12, 48_000, 2**22
_MOST_SPINS_A_JOB, _MOST_READS_A_JOB = 2**24, 2**17
_MOST_KEPT_SPINS = 2**26
_PILOT_CHAINS, _MOST_PLAIN_SWEEPS, _MOST_CHECKED_SWEEPS = 512, 128, 8192
_FEWEST_SWEEPS, _CHECKED_READS = 3, 2048
_FORGOTTEN = 0.8  # the share of the changes that independent draws would show
_MOST_SPINS_TO_REGRESS = 500


class Moments(NamedTuple):
    means: Floats
    reads: Spins  # some or all of those behind them
    noise: float  # their variance over that of the data's means, where that is not negligible
    is_exact: bool = False
    is_local: bool = False  # their chains started at the data, and may have missed a basin


def _has_forgotten(start: Spins, end: Spins) -> bool:
    """Whether every spin has changed in about as many chains as if they had been drawn anew."""
    expected = len(start) * (1 - start.mean(axis=0) * end.mean(axis=0)) / 2
    return bool(((start != end).sum(axis=0) >= _FORGOTTEN * expected - 2 * np.sqrt(expected)).all())


def _mixing_sweeps(chains: Chains, terms: tuple[Any, ...], start: Spins) -> int | None:
    """How many plain sweeps it takes chains to forget where they start, if a few do."""
    states = start
    done = 0
    while done < _MOST_PLAIN_SWEEPS:
        more = max(done // 2, 2)
        states, done = chains.advance(terms, states, more).samples, done + more
        if _has_forgotten(start, states):
            return done
    return None


def _residual_map(features: Features, theta: Floats, spins: Spins) -> Floats:
    """The regression of the spins on their residuals from their conditional means."""
    products, variances = np.zeros((features.size,) * 2), np.zeros(features.size)
    for x, fields in features.local_fields(theta, spins):
        pulls = np.tanh(fields)
        residuals = x + features.centre + pulls
        products += residuals.T @ residuals
        variances += (1 - pulls**2).sum(axis=0)
    np.fill_diagonal(products, np.maximum(products.diagonal(), variances) + 1)
    return (np.linalg.inv(products) * variances).astype(np.float32)


def _controlled_sums(features: Features, theta: Floats, reads: Spins, regression: Floats | None) -> Floats:
    """The features' sums, less control variates that cancel most of their noise.

    Under the Boltzmann distribution, a spin's residual has mean 0 whatever the other spins are.
    """
    sums, variances, (a, b) = np.zeros(len(features)), np.zeros(features.size), features.edges.T
    for x, fields in features.local_fields(theta, reads):
        pulls = np.tanh(fields)
        residuals = x + features.centre + pulls
        sums += features.sums(x, x - (residuals if regression is None else residuals @ regression))
        variances += len(x) - np.einsum("ri,ri->i", pulls, pulls)
    if regression is not None:  # a residual's product with its own spin has that spin's variance as its mean
        sums[features.size :] += (regression[b, a] * variances[b] + regression[a, b] * variances[a]) / 2
    return sums


class MomentSampler:
    """Monte Carlo starts at the observations, which are close to the fitted model's own samples already."""

    def __init__(self, rng: np.random.Generator, pool: Sampler, features: Features, spins: Spins) -> None:
        self._rng, self._pool, self._features, self._spins = rng, pool, features, spins
        reads = max(_READS_AN_OBSERVATION * len(spins), _FEWEST_READS, _FEWEST_SPINS // features.size)
        most = min(_MOST_READS_A_JOB, _MOST_SPINS_A_JOB // features.size)
        self._reads_a_job = min(reads // _READS_AN_OBSERVATION, most)
        self._jobs = -(-reads // self._reads_a_job)
        self._kept_jobs = _MOST_KEPT_SPINS // (self._reads_a_job * features.size)
        self._chains = Chains(rng, pool)
        self._is_exact: bool | None = None

    def _converged(self, terms: tuple[Any, ...], reads: int, **options: Any) -> Result:
        drawn = self._pool.sample(*terms, num_reads=reads, seed=next_seed(self._rng), options=options)
        return cast(Result, drawn)

    def _first_job(self, terms: tuple[Any, ...]) -> tuple[Result, int, bool]:
        """Samples, the sweeps between the jobs that go on from them, and whether they began at the data."""
        rng, spins, reads = self._rng, self._spins, self._reads_a_job
        pilot = spins[rng.integers(len(spins), size=_PILOT_CHAINS)]
        if sweeps := _mixing_sweeps(self._chains, terms, pilot):
            starts = spins[rng.permutation(max(reads, len(spins)))[:reads] % len(spins)]
            return self._chains.advance(terms, starts, sweeps), max(sweeps // 3, _FEWEST_SWEEPS), True
        self._converged(terms, 64, max_sweeps=_MOST_CHECKED_SWEEPS)  # a hopeless model fails here, quickly
        return self._converged(terms, reads), _FEWEST_SWEEPS, False

    def checked_reads(self, theta: Floats) -> Spins:
        """A few, from a run that searches for basins and converges."""
        return self._converged(self._features.terms(theta), _CHECKED_READS, num_sweeps=None).samples

    def at(self, theta: Floats) -> Moments:
        """Raises `NotConverged` if the pool cannot sample this model."""
        features, terms = self._features, self._features.terms(theta)
        if self._is_exact is None:
            probe = self._chains.advance(terms, self._spins[:2], 1, marginals=True)
            self._is_exact = follows_boltzmann(probe) and probe.sampler == "exact"
        if self._is_exact:
            exact = self._converged(
                terms, min(_FEWEST_READS, self._reads_a_job * self._kept_jobs), marginals=True
            )
            means = features.means_from(np.asarray(exact.marginals), np.asarray(exact.correlations))
            return Moments(means, exact.samples, 0.0, is_exact=True)

        drawn, spacing, is_local = self._first_job(terms)
        is_boltzmann, is_small = follows_boltzmann(drawn), features.size <= _MOST_SPINS_TO_REGRESS
        regression = _residual_map(features, theta, self._spins) if is_boltzmann and is_small else None
        means, kept = np.zeros(len(features)), list[Spins]()
        for job in range(self._jobs):
            if job:
                drawn = self._chains.advance(terms, drawn.samples, spacing)
            if is_boltzmann:
                means += _controlled_sums(features, theta, drawn.samples, regression) / self._reads_a_job
            else:
                means += features.means(drawn.samples)
            kept = [*kept, drawn.samples][-self._kept_jobs :]
        noise = 0.0 if is_boltzmann else len(self._spins) / (self._jobs * self._reads_a_job)
        is_local = is_local and is_boltzmann and drawn.guarantee == "mcmc"
        return Moments(means / self._jobs, np.concatenate(kept), noise, is_local=is_local)
