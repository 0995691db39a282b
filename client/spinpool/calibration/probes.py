"""The probes use the 128 qubits of Chimera(4,4,4) as 16 separate cells, each small enough to enumerate."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np

from spinpool import graphs
from spinpool.learn.sampling import Sampler, next_seed
from spinpool.model.arrays import Floats

_CELLS, _CELL_SIZE = 16, 8
_CELL_EDGES = graphs.chimera(1)
_EDGES = (_CELL_EDGES + _CELL_SIZE * np.arange(_CELLS)[:, None, None]).reshape(-1, 2)
_STATES = 2.0 * (np.arange(2**_CELL_SIZE)[:, None] >> np.arange(_CELL_SIZE) & 1) - 1
_GLASSES = 8
_LARGEST_TERM = 0.4
_BETAS = np.geomspace(0.01, 100, 4001)


@dataclass(frozen=True)
class Calibration:
    """For requests at beta 1. Distances are total variation over one cell's 256 states, averaged."""

    effective_beta: float
    offsets: Floats  # the field that each qubit feels when asked for none, times beta
    offset_error: float
    distance: float  # from the distribution asked for
    distance_at_effective_beta: float
    sampling_distance: float  # what a perfect sampler shows with as many samples
    expected: Floats  # each state's probability
    observed: Floats

    @property
    def rms_offset(self) -> float:
        return float(np.sqrt(np.mean(self.offsets**2)))

    def summary(self) -> dict[str, Any]:
        numbers = {name: value for name, value in vars(self).items() if isinstance(value, float)}
        return numbers | {"effective_temperature": 1 / self.effective_beta, "offsets": self.offsets.tolist()}

    def describe(self) -> str:
        return "\n".join(
            [
                "The sampler was asked for beta 1, on 128 qubits.",
                f"{'':35}measured  a perfect sampler",
                f"effective beta                     {self.effective_beta:<10.3f}1.000",
                f"unwanted field on a qubit (RMS)    {self.rms_offset:<10.3f}{self.offset_error:.3f}",
                f"distance from the distribution     {self.distance:<10.3f}{self.sampling_distance:.3f}",
                f"the same, at the effective beta    {self.distance_at_effective_beta:.3f}",
                "",
                "The distance is the total variation distance from the Boltzmann distribution,",
                "between 0 and 1. A perfect sampler is above 0 only because of sampling noise.",
            ]
        )


def _probabilities(energies: Floats, beta: float) -> Floats:
    weights = np.exp(-beta * (energies - energies.min(axis=-1, keepdims=True)))
    return weights / weights.sum(axis=-1, keepdims=True)


def _fit_beta(energies: Floats, observed: Floats) -> float:
    """Maximum likelihood: the beta at which the mean energy is the one observed."""
    target = (observed * energies).sum()
    found = bisect_left(
        _BETAS, True, key=lambda beta: (_probabilities(energies, beta) * energies).sum() <= target
    )
    return float(_BETAS[min(found, len(_BETAS) - 1)])


def _distance(p: Floats, q: Floats) -> float:
    return float(np.abs(p - q).sum(axis=-1).mean() / 2)


def measure(pool: Sampler, *, num_reads: int = 10_000, seed: int = 0) -> Calibration:
    """One job: a row with no terms, which shows the offsets, and eight rows of weak spin glasses."""
    rng = np.random.default_rng(seed)
    h = rng.uniform(-_LARGEST_TERM, _LARGEST_TERM, (_GLASSES + 1, _CELLS, _CELL_SIZE))
    J = rng.uniform(-_LARGEST_TERM, _LARGEST_TERM, (_GLASSES + 1, _CELLS, len(_CELL_EDGES)))
    h[0] = J[0] = 0
    terms = h.reshape(len(h), -1), _EDGES, J.reshape(len(J), -1)
    samples = pool.sample(*terms, num_reads=num_reads, seed=next_seed(rng)).samples

    energies = (h[1:] @ _STATES.T + J[1:] @ _STATES[:, _CELL_EDGES].prod(axis=2).T).reshape(-1, len(_STATES))
    states = np.packbits(samples[1:] > 0, axis=-1, bitorder="little").swapaxes(1, 2).reshape(-1, num_reads)
    observed = np.array([np.bincount(cell, minlength=len(_STATES)) for cell in states]) / num_reads
    expected, beta = _probabilities(energies, 1), _fit_beta(energies, observed)
    # One imagined sample each way keeps the offset of a stuck qubit finite.
    means = samples[0].sum(axis=0) / (num_reads + 2)
    return Calibration(
        effective_beta=beta,
        offsets=-np.arctanh(means),
        offset_error=num_reads**-0.5,
        distance=_distance(observed, expected),
        distance_at_effective_beta=_distance(observed, _probabilities(energies, beta)),
        sampling_distance=_distance(rng.multinomial(num_reads, expected) / num_reads, expected),
        expected=expected,
        observed=observed,
    )
