"""The steps of cooling a population by reweighting."""

import math

import numpy as np

from spinpool_engine.kernels.block import LANES
from spinpool_engine.kernels.jit import inline, kernel


@inline
def _effective_share(excess: np.ndarray, step: float) -> float:
    total = squares = 0.0
    for energy in excess:
        weight = math.exp(-step * energy)
        total, squares = total + weight, squares + weight * weight
    return total * total / squares / len(excess)


@kernel
def choose_steps(energies: np.ndarray, longest: np.ndarray, share: float) -> np.ndarray:
    """For each row, the longest step whose weights `exp(-step E)` keep `share` of the sample effective."""
    steps = longest.copy()
    for row in range(len(steps)):
        excess = energies[row] - energies[row].min()
        if _effective_share(excess, steps[row]) < share:
            short, long = 0.5 / excess.max(), steps[row]
            while long > 1.02 * short:
                middle = math.sqrt(short * long)
                short, long = (short, middle) if _effective_share(excess, middle) < share else (middle, long)
            steps[row] = min(short, long)
    return steps


@kernel
def resample(spins: np.ndarray, row_starts: np.ndarray, costs: np.ndarray) -> None:
    """Replace each row's chains with copies in proportion to `exp(-costs)`, taken at even intervals."""
    before, chains = spins.copy(), costs.shape[1]
    for row, first in enumerate(row_starts):
        running, source = np.cumsum(np.exp(costs[row].min() - costs[row])), 0
        for chain in range(chains):
            while running[source] < (chain + 0.5) / chains * running[-1]:
                source += 1
            (block, lane), (from_block, from_lane) = (
                divmod(first + chain, LANES),
                divmod(first + source, LANES),
            )
            for spin in range(spins.shape[2]):
                spins[block, 0, spin, lane] = before[from_block, 0, spin, from_lane]
