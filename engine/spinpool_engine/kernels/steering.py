"""Annealing of one state by any kind of move, with no schedule of temperatures to find.

The temperature is steered so that a given share of the moves that are tried go uphill. That passes quickly
over the gaps between the scales of penalties and of costs.
"""

import math
from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.jit import inline, kernel
from spinpool_engine.kernels.kicks import Kick, Manner, kick, new_trail, turn
from spinpool_engine.kernels.landscape import Landscape, State, degree, flip_cost
from spinpool_engine.kernels.random import draw

VALUES = NOW, LOWEST, TEMPERATURE, SURPLUS = range(4)
_FLAT, _HOPELESS = 1e-3, 16.0  # times the temperature
_MOST_SURPLUS, _GAIN = 5.0, 0.08  # uphill moves beyond the share, and what they do to the temperature
_PATIENCE = (3, 8, 3, 32)


class Walker(NamedTuple):
    state: State
    best: np.ndarray
    values: np.ndarray
    stream: np.ndarray


@inline
def accepts(walker: Walker, cost: float, rate: float) -> bool:
    values = walker.values
    temperature = values[TEMPERATURE]
    is_uphill = cost > _FLAT * temperature
    climbs = (
        is_uphill and cost < _HOPELESS * temperature and draw(walker.stream) < math.exp(-cost / temperature)
    )
    values[SURPLUS] += climbs - rate
    if abs(values[SURPLUS]) > _MOST_SURPLUS:
        values[TEMPERATURE] = min(
            max(temperature * (1 - math.copysign(_GAIN, values[SURPLUS])), 1e-200), 1e200
        )
        values[SURPLUS] = 0
    return climbs or not is_uphill


@inline
def keep_if_lowest(walker: Walker) -> None:
    if walker.values[NOW] < walker.values[LOWEST]:
        walker.values[LOWEST] = walker.values[NOW]
        for i in range(len(walker.best)):
            walker.best[i] = walker.state.spins[i]


@kernel
def run_kicks(land: Landscape, walker: Walker, budget: int, rate: float) -> None:
    """`budget` is in bonds visited."""
    trail, stream = new_trail(len(land.h)), walker.stream
    while budget > 0:
        manner = Manner(_PATIENCE[int(draw(stream) * len(_PATIENCE))], False, walker.values[TEMPERATURE])
        trail.path[0] = seed = int(draw(stream) * len(land.h))
        if flip_cost(walker.state, seed) < manner.temperature:
            kicked = Kick(1, flip_cost(walker.state, seed), 0.0, 8 + degree(land, seed))
            turn(land, walker.state, trail.path[:1])
        else:
            kicked = kick(land, walker.state, trail, seed, manner, stream)
        budget -= kicked.work
        if accepts(walker, kicked.change, rate):
            walker.values[NOW] += kicked.change
            keep_if_lowest(walker)
        else:
            turn(land, walker.state, trail.path[: kicked.length])
