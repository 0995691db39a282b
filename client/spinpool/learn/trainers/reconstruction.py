"""The reconstruction error, which the black-box trainers minimise."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from spinpool.learn.models.examples import Bits, as_pairs
from spinpool.learn.models.layer import MEAN_READS
from spinpool.learn.models.machine import TwoLayers, visible_means
from spinpool.learn.sampling import Sampler, next_seed, sample_units
from spinpool.model.arrays import Floats

_UNITS_PER_JOB = 2**20


def _reconstructions(
    pool: Sampler, machine: TwoLayers, inputs: Bits, num_reads: int, seed: int | None
) -> Iterator[tuple[slice, Floats]]:
    rng, reads = np.random.default_rng(seed), num_reads * (MEAN_READS if machine.visible.is_coupled else 1)
    step = max(_UNITS_PER_JOB // (reads * max(*machine.W.shape, 16)), 1)
    for rows in (slice(first, first + step) for first in range(0, len(inputs), step)):
        yield rows, machine.reconstruct(pool, inputs[rows], num_reads=num_reads, seed=next_seed(rng))


def reconstruct_all(pool: Sampler, machine: TwoLayers, inputs: Bits, *, seed: int | None = None) -> Floats:
    """One-read reconstructions, in as many jobs as it takes to keep each small."""
    return np.concatenate([restored for _, restored in _reconstructions(pool, machine, inputs, 1, seed)])


def reconstruction_error(
    pool: Sampler,
    machine: TwoLayers,
    clean: ArrayLike,
    corrupted: ArrayLike,
    *,
    num_reads: int = 1,
    seed: int | None = None,
) -> float:
    """Measure how well a model repairs corrupted examples.

    Args:
        pool: An `Engine` or a `Client`.
        machine: A `BoltzmannMachine` or an `Autoencoder`.
        clean: The true examples, as 0 and 1 with shape `[examples, V]`.
        corrupted: The corrupted examples, with the same shape.
        num_reads: How many samples of the hidden units each repair averages over.
        seed: Fixes the result.

    Returns:
        The mean squared error per pixel between `clean` and `machine.reconstruct(pool, corrupted)`.

    Raises:
        InvalidRequest: The examples have a wrong shape or value.

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
        >>> engine, noisy = spinpool.Engine(), learn.corruption.flip(np.random.default_rng(0), data)
        >>> machine = learn.train(engine, data, units=4, steps=100).model
        >>> learn.reconstruction_error(engine, machine, data, noisy, seed=0) < 0.1
        True
    """
    targets, inputs = as_pairs(clean, corrupted, len(machine.W))
    parts = _reconstructions(pool, machine, inputs, num_reads, seed)
    return sum(float(((restored - targets[rows]) ** 2).sum()) for rows, restored in parts) / targets.size


def compared_errors(
    rng: np.random.Generator, pool: Sampler, models: Sequence[TwoLayers], fields: Floats, targets: Bits
) -> Floats:
    """Each model's one-read error, from its hidden `fields[M, rows, H]`, in one job for each coupled layer.

    The models share random numbers, which takes the sampling noise out of their differences.
    """
    couplings = np.stack([model.couplings for model in models])[:, None]
    drawn = sample_units(pool, fields, models[0].edges, couplings, seed=next_seed(rng), common_random=True)
    residuals = visible_means(rng, pool, models, drawn.samples[:, :, 0])
    residuals -= targets
    return np.square(residuals, out=residuals).mean(axis=(1, 2), dtype=np.float64)
