"""The chains of a row that have a part in the search for basins.

The last ones start as scouts, and are then left alone. The few before them are guides, which a search may
learn from and move. All the others start at random, or where the caller put them, and a long run takes a
few of them for later scouts.
"""

from typing import NamedTuple

import numpy as np

from spinpool.model.arrays import Floats, Indices, Spins
from spinpool_engine import threads
from spinpool_engine.kernels.block import CHAIN_OF_LANE, LANES
from spinpool_engine.kernels.scouts import FIRST_SCOUTS, place_scouts
from spinpool_engine.monte_carlo.ensemble import Ensemble, as_spins
from spinpool_engine.slices import Slices, spans

_LATE_ROUNDS = 4
# Spins and bonds, times scouts: the most in a slice, and the fewest that are worth a thread.
_VISITS_PER_SLICE, _VISITS_PER_THREAD = 2**22, 2**16


class Guides(NamedTuple):
    spins: Spins  # [guides, temperatures, size]
    ups: np.ndarray  # [guides, statistics]: the last round's counts for the coldest, as in `Chains`
    beta_scale: Floats  # [temperatures]


def _scouts(ensemble: Ensemble) -> int:
    """About a third of the chains that are free to be one, in mirrored pairs."""
    return min((ensemble.effort.chains - ensemble.given_chains) // 6 * 2, FIRST_SCOUTS)


def _guides(ensemble: Ensemble) -> int:
    return max(_scouts(ensemble) // 4, 4)


def searching_chains(ensemble: Ensemble) -> int:
    return _scouts(ensemble) + _guides(ensemble) + 2 * _LATE_ROUNDS


def start_scouts(ensemble: Ensemble) -> Slices[None]:
    return _place(ensemble, 0, _scouts(ensemble), ensemble.effort.chains, effort=1)


def add_scouts(ensemble: Ensemble, rounds: int) -> Slices[None]:
    """Two more before the second round and each of a few later ones, so a longer run searches longer."""
    if rounds <= _LATE_ROUNDS:
        end = ensemble.effort.chains - _scouts(ensemble) - _guides(ensemble) + FIRST_SCOUTS
        yield from _place(ensemble, FIRST_SCOUTS + 2 * (rounds - 1), 2, end, effort=2 ** (rounds + 1))


def _place(ensemble: Ensemble, first_scout: int, count: int, end: int, effort: int) -> Slices[None]:
    """Scout k takes chain `end - 1 - k` of each row. `effort` is its work, beside that of a usual one."""
    task, rows = ensemble.task, np.flatnonzero(ensemble.task.may_have_basins)
    ends = ensemble.row_starts + end
    each = effort * ensemble.search_work
    visits = min(max(len(rows) * count * each // task.threads, _VISITS_PER_THREAD), _VISITS_PER_SLICE)
    at_once = visits // each // 2 * 2 + 2
    scouts = [(first_scout + low, first_scout + high) for low, high in spans(count, at_once)]
    together = max(at_once // count, 1)

    def place(thread: int, piece: tuple[Indices, tuple[int, int]]) -> None:
        place_scouts(ensemble.wiring, task.terms, task.keys, ends, *piece, ensemble.chains.spins)

    for first, last in task.replay.spans(len(rows), together * task.threads, ensemble.chains.spins):
        if first:
            yield
        batch = rows[first:last]
        pieces = [(batch[low:high], some) for low, high in spans(len(batch), together) for some in scouts]
        yield from threads.in_batches(place, pieces, task.threads)


def _guide_places(ensemble: Ensemble, row: int) -> tuple[Indices, Indices]:
    end = ensemble.row_starts[row] + ensemble.effort.chains - _scouts(ensemble)
    return np.divmod(np.arange(end - _guides(ensemble), end), LANES)


def guides_of(ensemble: Ensemble, row: int) -> Guides:
    chains, (blocks, lanes) = ensemble.chains, _guide_places(ensemble, row)
    return Guides(
        as_spins(chains.spins[blocks, :, :-1, lanes]),
        chains.ups[blocks, (len(chains.levels) - 1) * ensemble.task.size :, lanes],
        chains.beta_scale[blocks[0], :, np.argmax(lanes[0] == CHAIN_OF_LANE)],
    )


def lead_guides(ensemble: Ensemble, row: int, states: list[Floats]) -> None:
    """Put up to half of a row's guides in these states, so that the diagnostics must account for them."""
    blocks, lanes = _guide_places(ensemble, row)
    for block, lane, spins in zip(blocks[1::2], lanes[1::2], states, strict=False):
        ensemble.chains.spins[block, -1, :-1, lane] = 255 * (spins > 0)
