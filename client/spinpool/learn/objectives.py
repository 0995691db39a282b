"""What training minimises."""

import numpy as np
from numpy.typing import ArrayLike

from spinpool.contract.arrays import Floats
from spinpool.contract.errors import InvalidRequest
from spinpool.learn.machine import BoltzmannMachine, as_rows
from spinpool.learn.sampling import Sampler, next_seed

_UNITS_PER_JOB = 2**20


def as_pairs(clean: ArrayLike, corrupted: ArrayLike, width: int) -> tuple[Floats, Floats]:
    targets, inputs = as_rows(clean, "clean", width), as_rows(corrupted, "corrupted", width)
    if len(targets) != len(inputs):
        raise InvalidRequest(f"has {len(inputs)} rows, but clean has {len(targets)}", field="corrupted")
    return targets, inputs


def reconstruction_error(
    pool: Sampler,
    machine: BoltzmannMachine,
    clean: ArrayLike,
    corrupted: ArrayLike,
    *,
    num_reads: int = 1,
    seed: int | None = None,
) -> float:
    """The mean squared error per pixel between `clean` and the one-step reconstruction of `corrupted`."""
    targets, inputs = as_pairs(clean, corrupted, len(machine.W))
    rng, total = np.random.default_rng(seed), 0.0
    step = max(_UNITS_PER_JOB // (num_reads * max(*machine.W.shape, 16)), 1)
    for first in range(0, len(inputs), step):
        rows = slice(first, first + step)
        restored = machine.reconstruct(pool, inputs[rows], num_reads=num_reads, seed=next_seed(rng))
        total += float(((restored - targets[rows]) ** 2).sum())
    return total / targets.size
