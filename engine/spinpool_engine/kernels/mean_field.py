"""Describes a basin by the mean of each spin in it, as if the spins were independent."""

import math

import numpy as np

from spinpool_engine.kernels.jit import kernel
from spinpool_engine.kernels.landscape import Landscape, State, bonds, energy_of, set_spin, sum_fields

_MOST_PASSES = 30
_SETTLED = 0.01  # a change in a mean
_STRONG_BOND = 0.25  # as a share of the strongest that its spins have


@kernel
def state_of(land: Landscape, spins: np.ndarray) -> State:
    state = State(spins.astype(np.float64), np.empty(len(spins)))
    sum_fields(land, state)
    return state


@kernel
def relax(land: Landscape, start: State, flipped: np.ndarray) -> tuple[State, float]:
    """The nearest fixed point, after turning the spins `flipped` over, and its lower bound on ln Z.

    The bound is Gibbs's inequality, which holds for any means.
    """
    size = len(land.h)
    state, felt = State(start.spins.copy(), start.fields.copy()), np.full(size, np.inf)
    for i in flipped:
        set_spin(land, state, i, -1.0 if state.spins[i] > 0 else 1.0)
    for _ in range(_MOST_PASSES):
        has_moved = False
        for i in range(size):
            if abs(state.fields[i] - felt[i]) > _SETTLED:
                felt[i] = state.fields[i]
                mean = 2 / (1 + math.exp(2 * felt[i])) - 1
                # A strong coupling makes much of a small change.
                if abs(mean - state.spins[i]) * max(land.strongest[i], 1) > _SETTLED / 4:
                    set_spin(land, state, i, mean)
                    has_moved = True
        if not has_moved:
            break
    entropy = 0.0
    for mean in state.spins:
        if abs(mean) < 1:
            up = (1 + mean) / 2
            entropy -= up * math.log(up + 1e-300) + (1 - up) * math.log(1 - up + 1e-300)
    return state, entropy - energy_of(land, state)


@kernel
def split_region(land: Landscape, is_inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The region's spins, grouped into the pieces that strong bonds hold together, and where each ends."""
    is_left, members, ends = (
        is_inside.copy(),
        np.empty(len(land.h), np.uint32),
        np.empty(len(land.h), np.int64),
    )
    count = head = pieces = 0
    for first in range(len(is_left)):
        if is_left[first]:
            members[count], is_left[first], count = first, False, count + 1
            while head < count:
                i, head = members[head], head + 1
                for bond in bonds(land, i):
                    other = land.neighbours[bond]
                    weakest = _STRONG_BOND * min(land.strongest[i], land.strongest[other])
                    if is_left[other] and abs(land.J[bond]) > weakest:
                        members[count], is_left[other], count = other, False, count + 1
            ends[pieces], pieces = count, pieces + 1
    return members[:count], ends[:pieces]


@kernel
def fill_nudges(land: Landscape, region: np.ndarray, means: np.ndarray, nudges: np.ndarray) -> None:
    """What each spin's field gains if the spins after it in `region` hold their means, not their signs.

    `means` and `nudges` are `[spins of the region, basins]`.
    """
    place = np.full(len(land.h), -1)
    for k, i in enumerate(region):
        place[i] = k
    for k, i in enumerate(region):
        for bond in bonds(land, i):
            later = place[land.neighbours[bond]]
            if later > k:
                for basin in range(means.shape[1]):
                    mean = means[later, basin]
                    nudges[k, basin] += land.J[bond] * (mean - (1 if mean > 0 else -1))
