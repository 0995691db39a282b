"""A result in brief."""

import numpy as np

from spinpool.model.result import Result
from spinpool.wire.status import Histogram, ResultSummary

_MOST_BINS = 40


def _bin_edges(energies: np.ndarray) -> np.ndarray:
    """Where energies come in even steps, each bin takes a whole number of them, or it would look ragged."""
    levels = np.unique(energies)
    span, gaps = levels[-1] - levels[0], np.diff(levels)
    gaps = gaps[gaps > 1e-9 * np.abs(levels).max()]
    if not len(gaps):
        return levels[0] + np.array([-0.5, 0.5]) * max(1, abs(levels[0]) * 1e-6)
    width = gaps.min() * np.ceil(span / gaps.min() / _MOST_BINS)
    return levels[0] - gaps.min() / 2 + width * np.arange((span + gaps.min() / 2) // width + 2)


def summarise(result: Result) -> ResultSummary:
    counts, edges = np.histogram(result.energies, _bin_edges(result.energies), weights=result.counts)
    return ResultSummary(
        **result.model_dump(include={"sampler", "guarantee", "diagnostics", "timing"}),
        beta=np.ravel(result.beta).tolist() if np.ndim(result.beta) else result.beta,
        seed=str(result.seed),
        shape=list(result.samples.shape),
        lowest_energy=result.energies.min(),
        mean_energy=np.average(result.energies, weights=result.counts),
        log_z=result.log_z if result.energies.ndim == 1 else None,
        energies=Histogram(edges=edges.tolist(), counts=counts.tolist()),
    )
