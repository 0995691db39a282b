"""Energies of samples, from the terms just as the caller gave them."""

import numpy as np

from spinpool_engine.kernels.jit import inline, kernel
from spinpool_engine.kernels.lanes import Vector, fma, load, splat, store

WIDTH = 32
_FEW_READS = 4

EnergyTerms = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # h, h_rows, edges, J, J_rows


@inline
def _one_energy(sample: np.ndarray, h: np.ndarray, edges: np.ndarray, J: np.ndarray) -> float:
    linear = quadratic = 0.0
    for i in range(max(len(h), len(J))):  # one loop, so that the two sums overlap
        if i < len(h):
            linear += h[i] * sample[i]
        if i < len(J):
            quadratic += J[i] * (sample[np.uint64(edges[i, 0])] * sample[np.uint64(edges[i, 1])])
    return linear + quadratic


@inline
def _add(sums: tuple[Vector, ...], values: np.ndarray, bits: int, weight: float) -> tuple[Vector, ...]:
    return (
        fma(load(values, (bits & 255) * 8, 8), weight, sums[0]),
        fma(load(values, (bits >> 8 & 255) * 8, 8), weight, sums[1]),
        fma(load(values, (bits >> 16 & 255) * 8, 8), weight, sums[2]),
        fma(load(values, (bits >> 24) * 8, 8), weight, sums[3]),
    )


@kernel
def fill_energies(
    samples: np.ndarray, values: np.ndarray, terms: EnergyTerms, span: tuple[int, int], out: np.ndarray
) -> None:
    """For a range of all rows' reads. Those that share their couplings are taken together, a bit each.

    A bit is set where a variable, or a product of two, is not 1. `values[byte]` has the 8 that it stands for.
    """
    (h, h_rows, edges, J, J_rows), (_, reads, size) = terms, samples.shape
    alike = out.size if len(J) == 1 and len(edges) > 2 * size else reads
    if alike < _FEW_READS:
        for at in range(span[0], span[1]):
            row, read = divmod(at, reads)
            out[row, read] = _one_energy(samples[row, read], h[h_rows[row]], edges, J[J_rows[row]])
        return

    tile, totals, first = np.empty(size, np.uint32), np.empty((2, WIDTH)), span[0]
    are_spins, zero = values[1, 0] < 0, splat(0.0, 8)
    while first < span[1]:
        used = min(WIDTH, span[1] - first, alike - first % alike)
        fields, couplings = h[h_rows[first // reads]], J[J_rows[first // reads]]
        for lane in range(used):
            sample, bit = samples[divmod(first + lane, reads)], np.uint32(1 << lane)
            for i in range(size):
                tile[i] = (tile[i] if lane else np.uint32(0)) | (bit if sample[i] < 1 else np.uint32(0))
        linear: tuple[Vector, ...] = (zero, zero, zero, zero)
        quadratic = linear
        for i in range(size):
            linear = _add(linear, values, tile[i], fields[i])
        for k in range(len(edges)):
            a, b = tile[np.uint64(edges[k, 0])], tile[np.uint64(edges[k, 1])]
            quadratic = _add(quadratic, values, a ^ b if are_spins else a | b, couplings[k])
        for part in range(4):
            store(totals, 8 * part, linear[part])
            store(totals, WIDTH + 8 * part, quadratic[part])
        for lane in range(used):
            row, read = divmod(first + lane, reads)
            if h_rows[row] != h_rows[first // reads]:
                totals[0, lane] = _one_energy(samples[row, read], h[h_rows[row]], edges, couplings[:0])
            out[row, read] = totals[0, lane] + totals[1, lane]
        first += used
