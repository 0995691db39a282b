"""Finds whether a problem's terms are small whole multiples of one unit, and lays them out as bytes."""

import math

import numpy as np

from spinpool_engine.kernels.block import Wiring
from spinpool_engine.kernels.counting import LARGEST_COUNT, Counts
from spinpool_engine.task import Task

_FEWEST_SPINS = 32  # with fewer, finding the chances takes as long as the sweep
_NO_WORDS = np.empty(0, np.uint32)
NOT_WHOLE = Counts(0.0, _NO_WORDS, _NO_WORDS, _NO_WORDS, np.empty((0, 0), np.int8))


def unit_of(task: Task, largest: int = LARGEST_COUNT) -> float:
    """0 if there is none, or if the lanes of a block would differ."""
    if task.rows > 1 or task.size < _FEWEST_SPINS or not task.couplings.count:
        return 0.0
    if 0 < largest * abs(task.J[0, 0]) < task.largest_field * (1 - 1e-9):
        return 0.0
    terms = np.abs(np.r_[task.h[0], task.J[0]])
    unit = float(terms.min(initial=math.inf, where=terms > 0))
    is_whole = task.largest_field < (largest + 0.5) * unit < math.inf
    return unit if is_whole and np.abs(terms / unit - np.rint(terms / unit)).max() < 1e-9 else 0.0


def counts_of(task: Task, wiring: Wiring, largest: int) -> Counts:
    if not (unit := unit_of(task, largest)):
        return NOT_WHOLE
    h, J = task.h[0, wiring.order], np.append(task.J[0], 0)[wiring.edges.ravel()]
    terms = h, h - task.couplings.totals[0, wiring.order], 2 * J
    words = [np.rint(values / unit).astype(int).astype(np.int8).repeat(4).view(np.uint32) for values in terms]
    return Counts(task.to_bits * unit, words[0], words[1], words[2], NOT_WHOLE.chances)
