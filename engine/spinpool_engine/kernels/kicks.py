"""A kick forces one spin over, and follows the flips that this invites until the state is in another valley.

It is Kernighan and Lin's variable-depth search. It finds the swaps that keep a constraint, the clusters that
turn as one, and the narrow wells behind a big-M variable, in any gauge and numbering.

Where no flip lowers the energy, a kick goes on with the cheapest of those that it invited. A kick that
*grows* takes the one whose cost has fallen by the largest share, and so gathers a weakly bound group.
"""

import math
from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.jit import inline, kernel, leaf
from spinpool_engine.kernels.landscape import Landscape, State, bonds, degree, flip_cost, set_spin
from spinpool_engine.kernels.random import draw, new_stream

_RARE_FLIP = 3.5  # nats: chains try any cheaper flip often enough by themselves
_UNTRIED_FLIP = 5.0  # nats: even the fewest chains make a cheaper one a dozen times in their first round
GROWTH_PATIENCE = 48  # the least
_LONGEST_GROWTH = 2**25  # bonds visited, since a kick cannot pause
_SMALL_GROUP = 9  # spins; quick kicks find a well of so few
_SHORTEST_WELL = 3  # flips; chains find a nearer one by themselves
_NOISE = 4.0  # nats, in the choice of the next flip
_LONG_PATH = 16  # after this many flips, any that lowers the energy will do
_HIGHEST_VALLEY = 12.0  # nats above the start, for a kick to be worth offering to chains


class Trail(NamedTuple):
    path: np.ndarray  # the spins flipped, in order
    touched: np.ndarray  # their neighbours
    costs_before: np.ndarray  # of flipping each spin: NaN if untouched, and -inf once it is on the path


class Manner(NamedTuple):
    patience: int  # how many flips may fail to lower the energy; if the kick grows, cheap ones are free
    grows: bool = False
    temperature: float = 1.0


class Kick(NamedTuple):
    length: int  # 0 if no valley was found
    change: float  # in the energy
    barrier: float  # the highest energy on the way
    work: int  # in bonds visited


class Kicks(NamedTuple):
    members: np.ndarray  # the spins of each in turn
    lengths: np.ndarray
    tries: int  # how many spins were tried to find them


@inline
def new_trail(size: int) -> Trail:
    return Trail(np.empty(size, np.uint32), np.empty(size, np.uint32), np.full(size, np.nan))


@inline
def usual_budget(land: Landscape) -> int:
    """In bonds visited: about enough for a quick kick at every spin."""
    return 8 * len(land.J) + 1000


@inline
def is_dense(land: Landscape) -> bool:
    """Whether spins have enough neighbours to form large groups with weak bonds."""
    return len(land.J) > _SMALL_GROUP * len(land.h)


@inline
def growth_budget(land: Landscape, patience: int) -> int:
    """For one growing kick."""
    return min(usual_budget(land) * patience // GROWTH_PATIENCE, _LONGEST_GROWTH)


@inline
def turn(land: Landscape, state: State, spins: np.ndarray) -> None:
    for i in spins:
        set_spin(land, state, i, -state.spins[i])


@leaf
def kick(
    land: Landscape,
    state: State,
    trail: Trail,
    seed: int,
    manner: Manner,
    stream: np.ndarray,
) -> Kick:
    """Leaves the state in the best valley of the path, which ends after `patience` flips in vain."""
    (path, touched, before), (patience, grows, temperature) = trail, manner
    # A flip is invited once it has become this much cheaper.
    invitation = 0.0 if grows else min(temperature, 2 * land.strongest[seed])
    i, length, count, cursor, work, in_vain = int(seed), 0, 1, 0, 0, 0
    touched[0], before[seed] = seed, -math.inf
    change = barrier = 0.0
    best, lowest = Kick(0, math.inf, 0.0, 0), math.inf
    while True:
        cost = flip_cost(state, i)
        change, path[length], before[i] = change + cost, i, -math.inf
        barrier, length = max(barrier, change), length + 1
        for bond in bonds(land, i):
            other = land.neighbours[bond]
            if math.isnan(before[other]):
                before[other], touched[count] = flip_cost(state, other), other
                count += 1
        set_spin(land, state, i, -state.spins[i])
        work += 3 * degree(land, i) + 8

        # Growth ends once no spin would be freed by `patience` times the help that it has had.
        i, score, can_descend = -1, patience if grows else math.inf, False
        for _ in range(count):
            cursor = cursor + 1 if cursor + 1 < count else 0
            other, work = touched[cursor], work + 1 + grows
            offer = flip_cost(state, other)
            saving = before[other] - offer
            if grows and offer >= -temperature:
                if (saving > 0) & (offer + 2 * temperature < score * saving):
                    i, score = int(other), (offer + 2 * temperature) / saving
            elif (saving > invitation) & (offer < score):
                can_descend |= offer < -temperature
                noisy = offer + (0.0 if grows else _NOISE * temperature * draw(stream))
                if noisy < score:
                    i, score = int(other), noisy
                if can_descend and length > _LONG_PATH:
                    break
        if can_descend:
            continue
        in_vain += not grows or i < 0 or flip_cost(state, i) > _RARE_FLIP * temperature
        # A grown group may lie high and matter by its width, so its depth below the barrier counts instead.
        height = change - barrier * grows
        if length > 1 and cost < temperature and height < lowest:
            best, lowest = Kick(length, change, barrier, 0), height
        is_enough = work > growth_budget(land, patience) if grows else best.change < _RARE_FLIP * temperature
        if i < 0 or in_vain > patience or is_enough:
            break
    turn(land, state, path[best.length : length])
    for other in touched[:count]:
        before[other] = np.nan
    return Kick(best.length, best.change, best.barrier, work)


@leaf
def _burst(land: Landscape, state: State, trail: Trail, seed: int) -> Kick:
    """Flip a spin with all that it invites, then make the best flip nearby until none lowers the energy.

    Unlike growth, it cannot be led astray by a partner that suits one member of a group and no other.
    """
    (path, touched, before), length, count = trail, 1, 1
    path[0], touched[0], before[seed] = seed, seed, 0.0
    for bond in bonds(land, seed):
        if land.J[bond] * state.spins[seed] * state.spins[land.neighbours[bond]] < 0:
            path[length], length = land.neighbours[bond], length + 1
    change, work, step = 0.0, 0, 0
    while True:
        i = int(path[step if step < length else 0])
        if step >= length:
            for other in touched[:count]:
                i = int(other) if flip_cost(state, other) < flip_cost(state, i) else i
            if flip_cost(state, i) > -1e-9:
                break
        change, step = change + flip_cost(state, i), step + 1
        work += 2 * degree(land, i) + 16 + count // 2 * (step > length)
        set_spin(land, state, i, -state.spins[i])
        before[i] = 0.0 if before[i] == -math.inf else -math.inf
        for bond in bonds(land, i):
            other = land.neighbours[bond]
            if math.isnan(before[other]):
                before[other], touched[count], count = 0.0, other, count + 1
    length = 0
    for other in touched[:count]:
        if before[other] == -math.inf:
            path[length], length = other, length + 1
        before[other] = np.nan
    return Kick(length, change, math.inf, work)


@inline
def next_seed(land: Landscape, state: State, rank: int, manner: Manner, stream: np.ndarray) -> int:
    """The spin for a search's `rank`-th kick, or -1 for none.

    Quick kicks go through the spins, the stiffest first. Few patient ones can be afforded, so they are
    spread at random.
    """
    size = len(land.h)
    if manner.grows:
        seed = int(draw(stream) * size)
        return seed if flip_cost(state, seed) > 2 + 2 * draw(stream) else -1
    seed = land.by_stiffness[min(int(rank * (1 + draw(stream))), size - 1) if manner.patience > 3 else rank]
    return seed if flip_cost(state, seed) > _UNTRIED_FLIP else -1


@inline
def sticks(state: State, trail: Trail, kicked: Kick) -> bool:
    """Whether the kicked spin would now stay where it was put."""
    return kicked.length > 0 and flip_cost(state, trail.path[0]) > 0


@inline
def _new_list(size: int, budget: int) -> Kicks:
    """With room for all that a budget can find, since each flip of a kick counts as 16 visits or more."""
    return Kicks(np.empty(budget // 16 + size, np.uint32), np.empty(budget // 16 + 1, np.int64), 0)


@inline
def _record(found: Kicks, counts: tuple[int, int], path: np.ndarray) -> tuple[int, int]:
    for k in range(len(path)):
        found.members[counts[0] + k] = path[k]
    found.lengths[counts[1]] = len(path)
    return counts[0] + len(path), counts[1] + 1


@kernel
def collect_kicks(
    land: Landscape, state: State, key: np.uint64, manner: Manner, roams: bool, budget: int
) -> Kicks:
    """Walk from valley to valley, and return the kicks that single flips would seldom make.

    A walk that `roams` takes each of them, however high it leads, and so learns the way back from there.
    """
    size, stream = len(land.h), new_stream(key, 0)
    trail, found, counts, tries = new_trail(size), _new_list(size, budget), (0, 0), 0
    temperature = manner.temperature
    while budget > 0:
        # Stiff spins, such as the high bits of a slack variable, are few and need many kinds of kick.
        rank = draw(stream) if draw(stream) < 0.5 else draw(stream) ** 4
        seed, budget, tries = land.by_stiffness[int(rank * size)], budget - 8, tries + 1
        if flip_cost(state, seed) < _RARE_FLIP * temperature:
            if draw(stream) * (1 + math.exp(flip_cost(state, seed) / temperature)) < 1:
                set_spin(land, state, seed, -state.spins[seed])
                budget -= degree(land, seed)
            continue
        kicked = kick(land, state, trail, seed, manner, stream)
        budget -= kicked.work
        change, barrier = kicked.change / temperature, kicked.barrier / temperature
        is_useful = change < _HIGHEST_VALLEY and barrier - max(change, 0) > _RARE_FLIP
        if is_useful:
            counts = _record(found, counts, trail.path[: kicked.length])
        if not (roams and is_useful) and draw(stream) >= math.exp(-change):
            turn(land, state, trail.path[: kicked.length])
    return Kicks(found.members[: counts[0]].copy(), found.lengths[: counts[1]].copy(), tries)


@kernel
def find_wells(land: Landscape, state: State, key: np.uint64, manner: Manner, budget: int) -> Kicks:
    """Kick spins from one state, and return the kicks that stick. Before it grows any, it tries bursts."""
    size, stream = len(land.h), new_stream(key, 0)
    trail, found, counts, tries = new_trail(size), _new_list(size, budget), (0, 0), 0
    for bursts in range(int(manner.grows and is_dense(land)), -1, -1):
        kept = bursts * budget * 2 // 3
        is_found = np.zeros(size, np.bool_)  # a group is kicked once, so that the budget reaches the others
        for rank in range(size):
            seed = next_seed(land, state, rank, manner, stream) if budget > kept else -1
            if seed < 0 or is_found[seed] or (bursts and degree(land, seed) ** 2 > 4 * len(land.J)):
                continue
            kicked = (
                _burst(land, state, trail, seed) if bursts else kick(land, state, trail, seed, manner, stream)
            )
            budget, tries, path = budget - kicked.work, tries + 1, trail.path[: kicked.length]
            if len(path) >= _SHORTEST_WELL and sticks(state, trail, kicked):
                counts = _record(found, counts, path)
                for i in path:
                    is_found[i] |= manner.grows and len(path) > _SMALL_GROUP
            turn(land, state, path)
    return Kicks(found.members[: counts[0]].copy(), found.lengths[: counts[1]].copy(), tries)
