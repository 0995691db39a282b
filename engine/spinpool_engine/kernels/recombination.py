"""Improves one state with parts of another. The regions where they differ can be taken one by one."""

import numpy as np

from spinpool_engine.kernels.jit import kernel, leaf
from spinpool_engine.kernels.landscape import Landscape, bonds


@leaf
def _take_regions(
    land: Landscape, spins: np.ndarray, marks: np.ndarray, members: np.ndarray, least: float
) -> float:
    """Turn over each region of spins marked 1 that costs under `least`. Returns the change in energy."""
    change = 0.0
    for first in range(len(spins)):
        if marks[first] != 1:
            continue
        members[0], marks[first], head, count, gain = first, 2, 0, 1, 0.0
        while head < count:
            i, head = members[head], head + 1
            field = land.h[i]
            for bond in bonds(land, i):
                other = land.neighbours[bond]
                field += land.J[bond] * (spins[other] * (marks[other] == 0))
                members[count] = other
                is_new = marks[other] == 1
                marks[other], count = marks[other] + is_new, count + is_new
            gain += 2 * spins[i] * field
        if -gain < least:
            change -= gain
            for i in members[:count]:
                spins[i] = -spins[i]
    return change


@kernel
def recombine(
    land: Landscape, states: np.ndarray, energies: np.ndarray, donors: np.ndarray, mirrors: bool, least: float
) -> None:
    """Each state, in place, with the donor beside it, and with that one's mirror image too if `mirrors`."""
    marks, members = np.empty(len(land.h), np.int8), np.empty(len(land.h) + 1, np.uint32)
    for k in range(len(donors)):
        spins, donor = states[k], donors[k]
        for mirrored in range(1 + mirrors):
            for i in range(len(spins)):
                marks[i] = (spins[i] != donor[i]) != mirrored
            energies[k] += _take_regions(land, spins, marks, members, least)
