"""Annealing by moves that keep the number of ones in each of some groups of variables.

A move turns one spin up, and one down in each of its groups that was full. Where groups cross, as the rows
and columns of an assignment do, it also turns up the spin that refills the two groups which that emptied.
Moves are judged by the true energy, so a wrong group costs time and nothing else.
"""

from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.jit import inline, kernel, leaf
from spinpool_engine.kernels.landscape import Landscape, State, coupling, flip_cost, set_spin
from spinpool_engine.kernels.random import draw
from spinpool_engine.kernels.steering import NOW, Walker, accepts, keep_if_lowest

LAYERS = 2


class Groups(NamedTuple):
    """A layer's groups share no spin."""

    of_spins: np.ndarray  # [size, LAYERS], or -1
    starts: np.ndarray  # [groups + 1], into `members`
    counts: np.ndarray  # of ones in a full group
    crossings: np.ndarray  # the spin that a group of the first layer shares with one of the second, or -1
    # These follow the state, which starts with every spin down.
    members: np.ndarray  # of each group, with those that are up first
    places: np.ndarray  # [size, LAYERS], in `members`
    ups: np.ndarray  # of each group


@inline
def _turn(land: Landscape, groups: Groups, state: State, i: int) -> None:
    is_rising = state.spins[i] < 0
    set_spin(land, state, i, -state.spins[i])
    for layer in range(LAYERS):
        group = groups.of_spins[i, layer]
        if group >= 0:
            groups.ups[group] += 1 if is_rising else -1
            border, place = groups.starts[group] + groups.ups[group] - is_rising, groups.places[i, layer]
            other = groups.members[border]
            groups.members[place], groups.places[other, layer] = other, place
            groups.members[border], groups.places[i, layer] = i, border


@inline
def _propose(groups: Groups, spins: np.ndarray, chance: float, move: np.ndarray) -> int:
    i = int(chance)
    move[0], length = i, 1
    for layer in range(LAYERS * (spins[i] < 0)):
        group = groups.of_spins[i, layer]
        if group >= 0 and groups.ups[group] >= groups.counts[group]:
            chance = chance % 1 * groups.ups[group]
            move[length] = groups.members[groups.starts[group] + int(chance)]
            length += move[length] != move[length - 1]
    if length == 3:
        row, column = groups.of_spins[move[2], 0], groups.of_spins[move[1], 1]
        if min(row, column) >= 0:
            move[3] = groups.crossings[row, column - len(groups.crossings)]
            length += move[3] >= 0 and move[3] != i and spins[move[3]] < 0
    return length


@leaf
def _try_swaps(
    land: Landscape, groups: Groups, walker: Walker, tries: int, rate: float, move: np.ndarray
) -> int:
    state, flips = walker.state, 0
    for _ in range(tries):
        length, cost = _propose(groups, state.spins, draw(walker.stream) * len(land.h), move), 0.0
        for k in range(length):
            pull = 0.0
            for earlier in range(k):
                pull += coupling(land, move[k], move[earlier]) * state.spins[move[earlier]]
            cost += flip_cost(state, move[k]) + 4 * pull * state.spins[move[k]]
        if accepts(walker, cost, rate):
            if cost > 0:
                keep_if_lowest(walker)
            for i in move[:length]:
                _turn(land, groups, state, i)
            walker.values[NOW], flips = walker.values[NOW] + cost, flips + length
    keep_if_lowest(walker)
    return flips


@kernel
def run_swaps(land: Landscape, groups: Groups, walker: Walker, tries: int, rate: float) -> int:
    """Returns the number of flips made."""
    return _try_swaps(land, groups, walker, tries, rate, np.empty(4, np.int64))
