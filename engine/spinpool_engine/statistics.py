"""Means over a job's reads, with standard errors. Reads count as independent, as a converged run's are."""

import math

import numpy as np

from spinpool.model.arrays import Floats, Indices, Spins
from spinpool.model.problem import Vartype
from spinpool_engine.slices import Slices, spans

_BYTES_PER_SLICE = 2**23

Estimate = tuple[Floats, Floats]  # a value, and its standard error


def _of_counts(ones: Floats, reads: int, vartype: Vartype) -> Estimate:
    """The error is Agresti and Coull's, which is not 0 just because every read agreed."""
    smoothed = (ones + 2) / (reads + 4)
    share, error = ones / reads, np.sqrt(smoothed * (1 - smoothed) / (reads + 4))
    return (2 * share - 1, 2 * error) if vartype == "SPIN" else (share, error)


def means_and_products(samples: Spins, edges: Indices, vartype: Vartype) -> Slices[tuple[Estimate, Estimate]]:
    """Of `samples[rows, reads, size]`: each variable's mean, and that of each edge's product."""
    rows, reads, _ = samples.shape
    bits, ones = np.packbits(samples > 0, axis=1), np.empty((rows, len(edges)))
    for first, end in spans(len(edges), _BYTES_PER_SLICE // (rows * bits.shape[1])):
        yield
        a, b = (bits.take(ends, axis=2) for ends in edges[first:end].T)
        counts = np.bitwise_count(a ^ b if vartype == "SPIN" else a & b).sum(axis=1)
        ones[:, first:end] = reads - counts if vartype == "SPIN" else counts
    return _of_counts(np.bitwise_count(bits).sum(axis=1), reads, vartype), _of_counts(ones, reads, vartype)


def _mean(values: Floats) -> Estimate:
    scale = np.abs(values).max(axis=1, initial=1e-300)  # or the squares of squared energies could overflow
    spread = scale * (values / scale[:, None]).std(axis=1, ddof=1)
    return values.mean(axis=1), spread / math.sqrt(values.shape[1])


def moments(samples: Spins, energies: Floats) -> dict[str, Estimate]:
    """Magnetisation and overlap are means over -1/+1 spins. A moment with too few reads is left out."""
    (_, reads, size), ups = samples.shape, samples > 0
    magnetisation = 2 * ups.sum(axis=2) / max(size, 1) - 1
    # Reads that follow each other come from different chains.
    overlap = 1 - 2 * (ups[:, : reads - 1 : 2] != ups[:, 1::2]).sum(axis=2) / max(size, 1)
    deviations = energies - energies.mean(axis=1, keepdims=True)
    values = {"energy": energies, "energy_variance": deviations**2 * (reads / max(reads - 1, 1))}
    for name, order in {"magnetisation": magnetisation, "overlap": overlap}.items():
        values |= {name: order, f"abs_{name}": np.abs(order), f"{name}_2": order**2, f"{name}_4": order**4}
    return {name: _mean(of_reads) for name, of_reads in values.items() if of_reads.shape[1] > 1}
