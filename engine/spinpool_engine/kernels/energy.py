"""Energies of samples, from the terms just as the caller gave them."""

import numpy as np

from spinpool_engine.kernels.jit import inline, kernel
from spinpool_engine.kernels.lanes import convert, fma, load, splat, store

WIDTH = 32
_FEW_READS = 8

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


@kernel
def fill_energies(samples: np.ndarray, terms: EnergyTerms, span: tuple[int, int], out: np.ndarray) -> None:
    """For a range of all rows' reads. Those that share their couplings are taken a vector at a time."""
    (h, h_rows, edges, J, J_rows), (_, reads, size) = terms, samples.shape
    alike = out.size if len(J) == 1 and len(edges) > 2 * size else reads
    if alike < _FEW_READS:
        for at in range(span[0], span[1]):
            row, read = divmod(at, reads)
            out[row, read] = _one_energy(samples[row, read], h[h_rows[row]], edges, J[J_rows[row]])
        return

    tile, totals, first = np.zeros((size, WIDTH), np.int8), np.empty(WIDTH), span[0]
    while first < span[1]:
        used = min(WIDTH, span[1] - first, alike - first % alike)
        fields, couplings = h[h_rows[first // reads]], J[J_rows[first // reads]]
        for lane in range(used):
            sample = samples[divmod(first + lane, reads)]
            for i in range(size):
                tile[i, lane] = sample[i]
        linear = quadratic = splat(0.0, WIDTH)
        for i in range(size):
            linear = fma(convert(load(tile, i * WIDTH, WIDTH), np.float64), fields[i], linear)
        store(totals, 0, linear)
        for lane in range(used):
            row, read = divmod(first + lane, reads)
            if h_rows[row] != h_rows[first // reads]:
                totals[lane] = _one_energy(samples[row, read], h[h_rows[row]], edges, couplings[:0])
        for k in range(len(edges)):
            pair = load(tile, edges[k, 0] * WIDTH, WIDTH) * load(tile, edges[k, 1] * WIDTH, WIDTH)
            quadratic = fma(convert(pair, np.float64), couplings[k], quadratic)
        store(totals, 0, load(totals, 0, WIDTH) + quadratic)
        for lane in range(used):
            out[divmod(first + lane, reads)] = totals[lane]
        first += used
