"""A result in brief."""

import numpy as np

from spinpool.model.result import Result, constraints_met, verdict
from spinpool.wire.status import Histogram, ResultSummary, Rows

_MOST_BINS, _MOST_ROWS = 40, 200


def _bin_edges(energies: np.ndarray) -> np.ndarray:
    """Where energies come in even steps, each bin takes a whole number of them, or it would look ragged."""
    levels = np.unique(energies)
    span, gaps = levels[-1] - levels[0], np.diff(levels)
    gaps = gaps[gaps > 1e-9 * np.abs(levels).max()]
    if not len(gaps):
        return levels[0] + np.array([-0.5, 0.5]) * max(1, abs(levels[0]) * 1e-6)
    width = gaps.min() * np.ceil(span / gaps.min() / _MOST_BINS)
    return levels[0] - gaps.min() / 2 + width * np.arange((span + gaps.min() / 2) // width + 2)


def _rows(result: Result) -> Rows:
    by_row = {
        "beta": result.beta,
        "lowest_energy": result.energies.min(axis=-1),
        "mean_energy": np.average(result.energies, axis=-1, weights=result.counts),
        "log_z": result.log_z,
        "log_z_error": result.log_z_error,
    }
    batch = result.energies.shape[:-1]
    return Rows.model_validate(
        {
            name: None if values is None else np.broadcast_to(values, batch).flat[:_MOST_ROWS].tolist()
            for name, values in by_row.items()
        }
    )


def summarise(result: Result) -> ResultSummary:
    """Of the samples, it looks only at their shape."""
    is_batch = result.energies.ndim > 1
    counts, edges = np.histogram(result.energies, _bin_edges(result.energies), weights=result.counts)
    return ResultSummary(
        **result.model_dump(include={"sampler", "guarantee", "diagnostics", "timing"}),
        beta=np.ravel(result.beta).tolist() if np.ndim(result.beta) else result.beta,
        seed=str(result.seed),
        shape=list(result.samples.shape),
        lowest_energy=result.energies.min(),
        mean_energy=np.average(result.energies, weights=result.counts),
        verdict=verdict(result.guarantee, result.diagnostics),
        constraints=constraints_met(result.diagnostics),
        log_z=None if is_batch else result.log_z,
        log_z_error=None if is_batch else result.log_z_error,
        rows=_rows(result) if is_batch else None,
        energies=Histogram(edges=edges.tolist(), counts=counts.tolist()),
    )
