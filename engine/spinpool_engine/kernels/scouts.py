"""Scouts: states in basins that chains from random starts may never enter.

A scout is built to suit a distorted problem, such as the couplings without the fields, and then descends
the true one in a random order. Each has a mirror image that starts with every spin the other way. Some go
on to kick their spins, in search of narrow wells, and some go to the best wells that can be grown.
None of this depends on the gauge or the numbering.
"""

import numpy as np

from spinpool_engine.kernels.block import LANES, Wiring
from spinpool_engine.kernels.jit import inline, kernel, leaf
from spinpool_engine.kernels.kicks import (
    GROWTH_PATIENCE,
    Manner,
    Trail,
    find_wells,
    growth_budget,
    is_dense,
    kick,
    new_trail,
    next_seed,
    sticks,
    turn,
    usual_budget,
)
from spinpool_engine.kernels.landscape import (
    Landscape,
    State,
    bonds,
    descend,
    energy_of,
    flip_cost,
    landscape_of,
    set_spin,
)
from spinpool_engine.kernels.random import draw, new_stream, shuffle

_WARM, _COLD, _GREEDY, _CONTRARY, _GROWING = range(5)
# For each pair of scouts: the weights of the fields and of the couplings in the problem that it is built
# for; how it goes on from there; and the patience of its kicks. A row of a large batch has the first five.
_RECIPES = np.array(
    [
        (0, 1, _COLD, 0),
        (0, 0, _CONTRARY, 2),
        (0, 0, _GROWING, GROWTH_PATIENCE),
        (0, -1, _COLD, 0),
        (1, 1, _GREEDY, 2),
        (0, 1, _WARM, 0),
        (1, 0, _COLD, 0),
        (0, 0, _WARM, 0),
        (0, 1, _CONTRARY, 24),
        (1, 0, _GROWING, GROWTH_PATIENCE),
        (0, -1, _WARM, 0),
        (1, 1, _WARM, 0),
        (-1, 1, _COLD, 0),
        (0, 1, _GREEDY, 24),
        (1, 0, _WARM, 0),
        (0, 1, _COLD, 0),
    ]
)
FIRST_SCOUTS = 2 * len(_RECIPES)  # each later pair grows wells, with twice the work of the one before
_FIRST_GROWING = 2
_MOST_WELLS = 64  # that are weighed; each takes a pass over the spins


@leaf
def _build(
    land: Landscape,
    state: State,
    weights: tuple[int, int],
    order: np.ndarray,
    queue: np.ndarray,
    stream: np.ndarray,
) -> None:
    """Set each spin to suit those that are set already, going along strong bonds before weak ones."""
    size = len(land.h)
    spins, fields = state
    stack, waiting, reached = queue[0], queue[1], queue[2]
    for i in range(size):
        spins[i], fields[i], reached[i] = 0.0, land.h[i], 0
    shuffle(order, stream)
    top = head = tail = fresh = 0
    while fresh < size:
        if top:
            i, top = stack[top - 1], top - 1
        elif head < tail:
            i, head = waiting[head], head + 1
        else:
            i, fresh = order[fresh], fresh + 1
        if spins[i]:
            continue
        pull = weights[0] * land.h[i] + weights[1] * (fields[i] - land.h[i])
        set_spin(land, state, i, 1.0 if (pull < 0 if pull else draw(stream) < 0.5) else -1.0)
        reached[i] = 2
        if weights[1] and tail < size - 1:
            for bond in bonds(land, i):
                other = land.neighbours[bond]
                if reached[other] < 2 and land.J[bond]:
                    if not reached[other]:
                        waiting[tail], tail, reached[other] = other, tail + 1, 1
                    if 2 * abs(land.J[bond]) > land.strongest[other]:
                        stack[top], top, reached[other] = other, top + 1, 2


@leaf
def _kick_around(
    land: Landscape,
    state: State,
    trail: Trail,
    moved: np.ndarray,
    manner: Manner,
    is_contrary: bool,
    stream: np.ndarray,
) -> None:
    """Keep the kicks that lower the energy. A contrary scout keeps whatever sticks and undoes no earlier
    kick, since a well that is no lower may be wider."""
    size, budget = len(land.h), usual_budget(land)
    for i in range(size):
        moved[i] = 0
    for rank in range(size):
        seed = next_seed(land, state, rank, manner, stream)
        if budget <= 0:
            return
        if seed >= 0 and not moved[seed]:
            kicked = kick(land, state, trail, seed, manner, stream)
            budget -= kicked.work
            path = trail.path[: kicked.length]
            is_kept = sticks(state, trail, kicked) if is_contrary else kicked.change < 0
            for i in path:
                is_kept &= not moved[i]
            if not is_kept:
                turn(land, state, path)
            elif is_contrary:
                for i in path:
                    moved[i] = 1


@inline
def _free_energy(land: Landscape, state: State) -> float:
    """Roughly, from the energy and the entropy of the spins that are cheap to flip."""
    entropy = 0.0
    for i in range(len(land.h)):
        entropy += 0.7 * max(1 - abs(flip_cost(state, i)) / 4, 0.0) ** 2
    return energy_of(land, state) - entropy


@inline
def _enter_wells(land: Landscape, state: State, key: np.uint64, patience: int, out: np.ndarray) -> None:
    """Grow wells from one state, and put the scouts of `out` in the lowest: by free energy, and by energy."""
    budget = growth_budget(land, patience) * (4 if is_dense(land) else 1) // 2
    members, lengths, _ = find_wells(land, state, ~key, Manner(patience, True, 1.0), budget)
    starts, depths = np.zeros(_MOST_WELLS + 1, np.int64), np.full((2, _MOST_WELLS), np.inf)
    for well in range(min(len(lengths), _MOST_WELLS)):
        starts[well + 1] = starts[well] + lengths[well]
        turn(land, state, members[starts[well] : starts[well + 1]])
        depths[0, well], depths[1, well] = _free_energy(land, state), energy_of(land, state)
        turn(land, state, members[starts[well] : starts[well + 1]])
    for measure, spins in enumerate(out):
        well = int(depths[measure].argmin())
        for i in range(len(spins)):
            spins[i] = state.spins[i]
        if depths[measure, well] < np.inf:
            depths[1, well] = np.inf
            for i in members[starts[well] : starts[well + 1]]:
                spins[i] = -spins[i]


@kernel
def scout(land: Landscape, key: np.uint64, first: int, out: np.ndarray) -> None:
    """Fill `out[scouts, size]` with spins, for the scouts numbered from `first`, which is even."""
    size = len(land.h)
    built, state = State(np.empty(size), np.empty(size)), State(np.empty(size), np.empty(size))
    order, queue, trail = np.empty(size, np.uint32), np.empty((3, size), np.uint32), new_trail(size)
    for pair in range(0, len(out), 2):
        number = (first + pair) // 2
        late = max(number + 1 - len(_RECIPES), 0)
        recipe, stream = _RECIPES[_FIRST_GROWING if late else number], new_stream(key, number)
        for i in range(size):
            order[i] = i
        _build(land, built, (recipe[0], recipe[1]), order, queue, stream)
        if recipe[2] == _GROWING:
            descend(land, built, order, stream, False)
            _enter_wells(land, built, stream[0], recipe[3] << late, out[pair : pair + 2])
            continue
        for mirrored in range(min(2, len(out) - pair)):
            _copy(land, built, state, mirrored)
            descend(land, state, order, stream, recipe[2] == _WARM)
            if recipe[3]:
                manner = Manner(recipe[3], False, 1.0)
                _kick_around(land, state, trail, queue[0], manner, recipe[2] == _CONTRARY, stream)
            for i in range(size):
                out[pair + mirrored, i] = state.spins[i]


@inline
def _copy(land: Landscape, source: State, target: State, mirrored: int) -> None:
    for i in range(len(land.h)):
        target.spins[i] = -source.spins[i] if mirrored else source.spins[i]
        target.fields[i] = 2 * land.h[i] - source.fields[i] if mirrored else source.fields[i]


@kernel
def place_scouts(
    wiring: Wiring,
    terms: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float],
    keys: np.ndarray,
    ends: np.ndarray,
    rows: np.ndarray,
    scouts: tuple[int, int],
    spins: np.ndarray,
) -> None:
    """Start the last chains of some rows from a range of scouts. A row's lanes stop at `ends[row]`."""
    h, h_rows, J, J_rows, beta = terms
    found = np.empty((scouts[1] - scouts[0], len(wiring.order)), np.int8)
    for row in rows:
        scout(landscape_of(wiring, h[h_rows[row]], J[J_rows[row]], beta), keys[row], scouts[0], found)
        for number in range(len(found)):
            block, lane = divmod(ends[row] - 1 - scouts[0] - number, LANES)
            for i in range(found.shape[1]):
                spins[block, -1, i, lane] = 255 * (found[number, i] > 0)
