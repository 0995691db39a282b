"""A slow run for many reads goes on with a few of its chains, and copies them once they have converged.

Burn-in, searches and false starts then cost what they do for a few reads. The copies part as quickly as the
reads of one chain do, and must pass the diagnostics themselves.
"""

import numpy as np

from spinpool.model.arrays import Indices
from spinpool_engine.monte_carlo.effort import PILOT_CHAINS, Effort
from spinpool_engine.monte_carlo.ensemble import Ensemble
from spinpool_engine.monte_carlo.scouts import searching_chains
from spinpool_engine.slices import Slices, spans

_COUNTS_PER_SLICE = 2**22


def _oddest_first(ensemble: Ensemble, row: int, count: int) -> Slices[Indices]:
    """The first `count` chains, by how deep they lay or how far any of their counts was from the mean."""
    chains, (blocks, lanes) = ensemble.chains, (places[row] for places in ensemble.places(count))
    gaps = np.zeros(count, np.int32)
    for first, end in spans(chains.ups.shape[1], _COUNTS_PER_SLICE // count):
        yield
        counts = chains.ups[blocks, first:end, lanes].astype(np.int32)
        gaps = np.maximum(gaps, np.abs(count * counts - counts.sum(axis=0, dtype=np.int32)).max(axis=1))
    depths = chains.energies[blocks, -1, -1, lanes]
    ranks = np.argsort([-gaps, depths], kind="stable").argsort()
    return np.argsort(ranks.min(axis=0), kind="stable")


def narrow(ensemble: Ensemble) -> Slices[None]:
    """A chain that has found a basin which the others missed is among those that stay."""
    others = ensemble.effort.chains - searching_chains(ensemble)
    sources = np.tile(np.arange(ensemble.effort.chains)[-PILOT_CHAINS:], (ensemble.task.rows, 1))
    room = PILOT_CHAINS - searching_chains(ensemble)
    for row, own in enumerate(sources):
        own[:room] = (yield from _oddest_first(ensemble, row, others))[:room]
    yield from ensemble.regroup(Effort(PILOT_CHAINS), sources)


def widen(ensemble: Ensemble, effort: Effort) -> Slices[None]:
    sources = np.arange(effort.chains) % PILOT_CHAINS
    return ensemble.regroup(effort, np.broadcast_to(sources, (ensemble.task.rows, effort.chains)))
