"""Energies of samples, from the terms just as the caller gave them."""

import numpy as np

from spinpool_engine.kernels.jit import inline, kernel
from spinpool_engine.kernels.lanes import convert, fma, load, splat, store

_WIDTH = 32
_FEW_READS = 8


@inline
def _one_energy(sample: np.ndarray, h: np.ndarray, edges: np.ndarray, J: np.ndarray) -> float:
    linear = quadratic = 0.0
    for i in range(max(len(h), len(J))):  # one loop, so that the two sums overlap
        if i < len(h):
            linear += h[i] * sample[i]
        if i < len(J):
            quadratic += J[i] * (sample[np.uint64(edges[i, 0])] * sample[np.uint64(edges[i, 1])])
    return linear + quadratic


@kernel
def fill_energies(
    samples: np.ndarray,
    h: np.ndarray,
    h_rows: np.ndarray,
    edges: np.ndarray,
    J: np.ndarray,
    J_rows: np.ndarray,
    energies: np.ndarray,
) -> None:
    rows, reads, size = samples.shape
    if reads < _FEW_READS:
        for row in range(rows):
            for read in range(reads):
                energies[row, read] = _one_energy(samples[row, read], h[h_rows[row]], edges, J[J_rows[row]])
        return

    tile, totals = np.zeros((size, _WIDTH), np.int8), np.empty(_WIDTH)
    for row in range(rows):
        fields, couplings = h[h_rows[row]], J[J_rows[row]]
        for first in range(0, reads, _WIDTH):
            used = min(_WIDTH, reads - first)
            for lane in range(used):
                sample = samples[row, first + lane]
                for i in range(size):
                    tile[i, lane] = sample[i]
            linear = quadratic = splat(0.0, _WIDTH)
            for i in range(size):
                linear = fma(convert(load(tile, i * _WIDTH, _WIDTH), np.float64), fields[i], linear)
            for k in range(len(edges)):
                pair = load(tile, edges[k, 0] * _WIDTH, _WIDTH) * load(tile, edges[k, 1] * _WIDTH, _WIDTH)
                quadratic = fma(convert(pair, np.float64), couplings[k], quadratic)
            store(totals, 0, linear + quadratic)
            for lane in range(used):
                energies[row, first + lane] = totals[lane]
