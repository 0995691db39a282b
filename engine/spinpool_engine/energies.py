"""The energies of many samples, in slices."""

import numpy as np

from spinpool.model.arrays import Floats, Spins
from spinpool_engine.kernels.energy import WIDTH, EnergyTerms, fill_energies
from spinpool_engine.slices import Slices, spans
from spinpool_engine.threads import in_batches

_TERMS_PER_SLICE = 2**26


def energies_of(samples: Spins, terms: EnergyTerms, threads: int) -> Slices[Floats]:
    """`[rows, reads]`, from `samples[rows, reads, size]`."""
    energies = np.empty(samples.shape[:2])
    at_once = _TERMS_PER_SLICE // (8 * samples.shape[2] + len(terms[2]) + 1) // WIDTH * WIDTH + WIDTH
    yield from in_batches(
        lambda thread, span: fill_energies(samples, terms, span, energies),
        spans(energies.size, at_once),
        threads,
    )
    return energies
