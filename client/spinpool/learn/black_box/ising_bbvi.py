"""BBVI on the fields and couplings of an Ising model, from observed spins and the pool's samples alone.

The likelihood is synthetic (Wood 2010): the observed means of the spins and of the edges' products are taken
as Gaussian around the sampled ones. So it finds what a sampler must be given to reproduce the observations,
even if that sampler warps what it is given.
"""

import numpy as np
from numpy.typing import ArrayLike

from spinpool.learn.black_box import bbvi
from spinpool.learn.models.layer import edge_products
from spinpool.learn.sampling import Sampler, next_seed
from spinpool.model.array_like import as_numbers
from spinpool.model.arrays import Floats, Indices, edges_from, require
from spinpool.model.errors import InvalidRequest


def _statistics(spins: np.ndarray, edges: Indices) -> np.ndarray:
    return np.concatenate([spins, edge_products(spins, spins, edges)], axis=-1)


def _as_spins(observed: ArrayLike) -> np.ndarray:
    spins = as_numbers(observed, "observed").astype(np.float64)
    if spins.ndim != 2 or len(spins) < 2:
        raise InvalidRequest(f"must have shape [observations, spins], not {spins.shape}", field="observed")
    require(np.abs(spins) == 1, spins, "must be -1 or +1", "observed")
    return spins


def log_joint(
    rng: np.random.Generator, pool: Sampler, observed: ArrayLike, edges: ArrayLike, num_reads: int = 1000
) -> bbvi.LogJoint:
    """For `bbvi.step`. Parameters are h, then J, with a uniform prior. A call is one job."""
    spins, pairs = _as_spins(observed), edges_from(edges, "edges")
    count, size = spins.shape
    require((pairs >= 0) & (pairs < size), pairs, f"must index one of the {size} spins", "edges")
    seen = _statistics(spins, pairs)
    # The ridge is about one observation's worth, so a statistic that never varied is not taken as certain.
    precision = np.linalg.inv(np.cov(seen.T) + np.eye(seen.shape[1]) * 4 / count)
    target = seen.mean(axis=0)

    def at(draws: Floats) -> Floats:
        h, J = np.split(draws, [size], axis=1)
        reads = pool.sample(h, pairs, J, num_reads=num_reads, seed=next_seed(rng), common_random=True).samples
        # Two independent halves: the square of one noisy gap would favour parameters with less noise.
        halves = np.array_split(_statistics(reads, pairs), 2, axis=1)
        first, second = (half.sum(axis=1, dtype=np.int32) / half.shape[1] - target for half in halves)
        return -count / 2 * ((first @ precision) * second).sum(axis=1)

    return at


def fit(
    pool: Sampler,
    observed: ArrayLike,
    edges: ArrayLike,
    *,
    bound: float = 1.0,
    num_reads: int = 1000,
    steps: int = 500,
    seed: int | None = None,
    draws: int = 32,
) -> bbvi.Posterior:
    """The posterior of `[h, J]`, each within `bound` of 0, given -1/+1 `observed[count, N]` at beta 1."""
    rng = np.random.default_rng(seed)
    joint = log_joint(rng, pool, observed, edges, num_reads)
    bounds = [(-bound, bound)] * (_as_spins(observed).shape[1] + len(edges_from(edges, "edges")))
    return bbvi.fit(joint, bounds, steps=steps, seed=next_seed(rng), draws=draws, concentration=5)
