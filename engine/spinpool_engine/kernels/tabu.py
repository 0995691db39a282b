"""Tabu search: always make the best flip, except of the spins that were flipped a moment ago.

When a walk stalls, its best state joins a small population, and the next walk starts from a cross of two
members (Lü, Glover and Hao 2010). When the population stalls, it starts afresh.
"""

import math
from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.jit import inline, kernel, leaf
from spinpool_engine.kernels.landscape import (
    Landscape,
    State,
    bonds,
    energy_of,
    flip_cost,
    set_spin,
    sum_fields,
)
from spinpool_engine.kernels.lanes import Index, Vector, fma, load, reinterpret, splat, store, where
from spinpool_engine.kernels.random import draw

TILE, _WIDTH = 64, 8
MEMBERS, WHEEL = 10, 1024
_BARRED = 1e300
_PLACE_BITS = np.uint64(2**24 - 1)  # of a flip's cost, which say whose it is
_PLACES = np.arange(_WIDTH, dtype=np.uint64)
_STALE_CHILDREN = 6 * MEMBERS
COUNTS = STEP, LAST_GAIN, TENURE, WALKS, STALE = range(5)
ENERGIES = NOW, OF_WALK, LOWEST = range(3)


class Tabu(NamedTuple):
    """Arrays by spin are padded to whole tiles."""

    spins: np.ndarray
    fields: np.ndarray
    bars: np.ndarray  # added to a flip's cost: huge while it is tabu, and else a little, to break ties
    wheel: np.ndarray  # the spin that each of the coming steps frees, or -1
    population: np.ndarray  # [MEMBERS + 2, size]; the last two are the walk's best state and the best of all
    member_energies: np.ndarray
    counts: np.ndarray
    energies: np.ndarray
    stream: np.ndarray
    patience: int  # the steps without gain that end a walk
    tie: float  # far less than a usual cost
    tolerance: float  # energies that differ by less are equal


def new_tabu(size: int, stream: np.ndarray, patience: int, tie: float, tolerance: float) -> Tabu:
    padded = -(-size // TILE) * TILE
    spins, fields = np.zeros((2, padded))
    return Tabu(
        spins,
        fields,
        np.full(padded, 1.5 * _BARRED),
        np.empty(WHEEL, np.int64),
        np.ones((MEMBERS + 2, size), np.int8),
        np.full(MEMBERS, np.inf),
        np.zeros(len(COUNTS), np.int64),
        np.full(len(ENERGIES), np.inf),
        stream,
        patience,
        tie,
        tolerance,
    )


@inline
def _least_lane(values: Vector, scratch: np.ndarray) -> float:
    store(scratch, 0, values)
    return min(
        min(min(scratch[0], scratch[1]), min(scratch[2], scratch[3])),
        min(min(scratch[4], scratch[5]), min(scratch[6], scratch[7])),
    )


@inline
def _cheapest_in(tabu: Tabu, first: int, end: int, scratch: np.ndarray) -> float:
    """The lowest cost, with its spin's number in the last bits."""
    least = other = splat(2 * _BARRED, _WIDTH)
    places = load(_PLACES, 0, _WIDTH) + np.uint64(first)
    for at in range(first, end, _WIDTH):
        costs = fma(
            0.0 - load(tabu.spins, at, _WIDTH), load(tabu.fields, at, _WIDTH), load(tabu.bars, at, _WIDTH)
        )
        costs = reinterpret(reinterpret(costs, np.uint64) & ~_PLACE_BITS | places, np.float64)
        least, other, places = other, where(costs < least, costs, least), places + np.uint64(_WIDTH)
    return _least_lane(where(other < least, other, least), scratch)


@inline
def _cheapest(tabu: Tabu, lows: np.ndarray, scratch: np.ndarray) -> Index:
    """`lows` is each tile's lowest cost, or NaN if that has changed. It is empty if most tiles would."""
    least = 2 * _BARRED if len(lows) else _cheapest_in(tabu, 0, len(tabu.spins), scratch)
    for tile in range(len(lows)):
        if math.isnan(lows[tile]):
            lows[tile] = _cheapest_in(tabu, tile * TILE, (tile + 1) * TILE, scratch)
        least = lows[tile] if lows[tile] < least else least
    return np.int64(np.float64(least).view(np.uint64) & _PLACE_BITS)


@leaf
def _walk(land: Landscape, tabu: Tabu, steps: int, lows: np.ndarray, scratch: np.ndarray) -> None:
    state, counts, (energy, lowest) = State(tabu.spins, tabu.fields), tabu.counts, tabu.energies[:LOWEST]
    step, end, best = counts[STEP], counts[STEP] + steps, tabu.population[MEMBERS]
    shortest, spread = 1 + counts[TENURE] // 2, counts[TENURE]
    while step < min(end, counts[LAST_GAIN] + tabu.patience):
        chance, freed = draw(tabu.stream), tabu.wheel[step % WHEEL]
        if freed >= 0:
            tabu.bars[freed], tabu.wheel[step % WHEEL] = tabu.tie * (1 + chance * 4096 % 1), -1
            if len(lows):
                lows[freed // TILE] = np.nan
        i = _cheapest(tabu, lows, scratch)
        cost = flip_cost(state, i)
        if cost >= 0 and energy < lowest - tabu.tolerance:
            lowest, counts[LAST_GAIN] = energy, step
            for spin in range(len(best)):
                best[spin] = tabu.spins[spin]
        set_spin(land, state, i, -state.spins[i])
        due = step + shortest + 1 + int(chance * spread)
        while tabu.wheel[due % WHEEL] >= 0:
            due += 1
        tabu.bars[i], tabu.wheel[due % WHEEL], energy, step = _BARRED, i, energy + cost, step + 1
        if len(lows):
            lows[i // TILE] = np.nan
            for bond in bonds(land, i):
                lows[land.neighbours[bond] // TILE] = np.nan
    counts[STEP], tabu.energies[NOW], tabu.energies[OF_WALK] = step, energy, lowest


@leaf
def _admit(tabu: Tabu) -> None:
    """The walk's best state takes the place of the worst member, unless a member has its energy."""
    energy, energies, worst, is_new = tabu.energies[OF_WALK], tabu.member_energies, 0, True
    is_lowest = True
    for k in range(MEMBERS):
        worst, is_new = (
            k if energies[k] > energies[worst] else worst,
            is_new and abs(energies[k] - energy) > tabu.tolerance,
        )
        is_lowest = is_lowest and energy < energies[k]
    tabu.counts[STALE] = 0 if is_lowest and is_new else tabu.counts[STALE] + 1
    if is_new and energy < energies[worst]:
        energies[worst] = energy
        for i in range(tabu.population.shape[1]):
            tabu.population[worst, i] = tabu.population[MEMBERS, i]
    if tabu.counts[STALE] > _STALE_CHILDREN:
        tabu.counts[STALE] = 0
        for k in range(MEMBERS):
            energies[k] = np.inf


@leaf
def _restart(land: Landscape, tabu: Tabu) -> None:
    size, stream, state = len(land.h), tabu.stream, State(tabu.spins, tabu.fields)
    first = int(draw(stream) * MEMBERS)
    second = (first + 1 + int(draw(stream) * (MEMBERS - 1))) % MEMBERS
    mother, father = tabu.population[first], tabu.population[second]
    is_cross = max(tabu.member_energies[first], tabu.member_energies[second]) < np.inf
    overlap = 0
    for i in range(size):
        overlap += mother[i] * father[i]
    sign, mutation = -1 if overlap < 0 else 1, 0.25 * draw(stream) ** 2
    for i in range(size):
        chance = draw(stream)
        value = 1 if chance < 0.5 else -1
        if is_cross and mother[i] == sign * father[i]:
            value = -mother[i] if chance < mutation else mother[i]
        if not tabu.counts[WALKS]:
            state.spins[i] = value
        elif value != state.spins[i]:
            set_spin(land, state, i, value)
        tabu.bars[i] = tabu.tie * (1 + draw(stream))
    if tabu.counts[WALKS] % 256 == 0:  # rounding builds up
        sum_fields(land, state)
    for slot in range(WHEEL):
        tabu.wheel[slot] = -1
    longest = min(size / 3, 8 + size / 12, WHEEL / 4)
    tabu.counts[TENURE] = min(longest, 4) * (longest / min(longest, 4)) ** draw(stream)
    tabu.counts[LAST_GAIN], tabu.counts[WALKS] = tabu.counts[STEP], tabu.counts[WALKS] + 1
    tabu.energies[NOW], tabu.energies[OF_WALK] = energy_of(land, state), np.inf


@kernel
def run_tabu(land: Landscape, tabu: Tabu, steps: int, tiles: int) -> None:
    """`tiles` is 0 if a flip touches most of them."""
    lows, scratch, end = np.empty(tiles), np.empty(_WIDTH), tabu.counts[STEP] + steps
    while tabu.counts[STEP] < end:
        if tabu.counts[STEP] >= tabu.counts[LAST_GAIN] + tabu.patience or not tabu.counts[WALKS]:
            _admit(tabu)
            _restart(land, tabu)
        lows[:] = np.nan
        _walk(land, tabu, end - tabu.counts[STEP], lows, scratch)
        if tabu.energies[OF_WALK] < tabu.energies[LOWEST]:
            tabu.energies[LOWEST] = tabu.energies[OF_WALK]
            for i in range(len(land.h)):
                tabu.population[-1, i] = tabu.population[MEMBERS, i]
