"""One row's energy landscape, for searches that walk it one state at a time.

Spins are numbered as in a block, and terms are in nats: beta is in them. No search has to follow any law,
since it only suggests where chains should start and which moves they should be offered.
"""

import math
from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.block import GROUP, WORDS, Wiring
from spinpool_engine.kernels.jit import inline, kernel, leaf
from spinpool_engine.kernels.lanes import Index
from spinpool_engine.kernels.random import draw, new_stream, shuffle

_MOST_DESCENT_PASSES = 12


class Landscape(NamedTuple):
    """Spin i's bonds are `starts[i]` to `starts[i + 1]`. Those that pad a group have a coupling of 0."""

    h: np.ndarray
    starts: np.ndarray
    neighbours: np.ndarray
    J: np.ndarray
    strongest: np.ndarray  # the size of each spin's strongest coupling
    by_stiffness: np.ndarray  # the spins, those with the largest sum of couplings first
    matrix: np.ndarray | None  # for a dense problem, whose bonds may then be left out


class State(NamedTuple):
    """The energy is `sum(spins * (h + fields)) / 2`. A spin may hold a mean, between -1 and 1."""

    spins: np.ndarray
    fields: np.ndarray


@kernel
def landscape_of(wiring: Wiring, h: np.ndarray, J: np.ndarray, beta: float) -> Landscape:
    size, edges = len(wiring.order), wiring.edges.ravel()
    starts, neighbours = np.empty(size + 1, np.uint32), np.empty(len(edges), np.uint32)
    biases, couplings, strongest = np.empty(size), np.zeros(len(edges)), np.zeros(size)
    octaves, firsts = np.empty(size, np.int64), np.zeros(66, np.int64)
    starts[0] = 0
    for i in range(size):
        biases[i], starts[i + 1], total = beta * h[wiring.order[i]], GROUP * wiring.group_starts[i + 1], 1.0
        for bond in range(starts[i], starts[i + 1]):
            neighbours[bond] = wiring.neighbours[bond] // WORDS
            if edges[bond] >= 0:
                couplings[bond] = beta * J[edges[bond]]
                strongest[i], total = max(strongest[i], abs(couplings[bond])), total + abs(couplings[bond])
        octaves[i] = max(64 - math.frexp(total * total)[1], 0)
        firsts[octaves[i] + 1] += 1
    for octave in range(1, len(firsts)):
        firsts[octave] += firsts[octave - 1]
    by_stiffness = np.empty(size, np.int64)
    for i in range(size):
        by_stiffness[firsts[octaves[i]]] = i
        firsts[octaves[i]] += 1
    return Landscape(biases, starts, neighbours, couplings, strongest, by_stiffness, None)


@inline
def bonds(land: Landscape, i: int) -> range:
    return range(np.uint64(land.starts[i]), np.uint64(land.starts[i + 1]))


@inline
def degree(land: Landscape, i: int) -> Index:
    return np.int64(land.starts[i + 1]) - np.int64(land.starts[i])


@inline
def _add_pulls(land: Landscape, matrix: np.ndarray | None, fields: np.ndarray, i: int, step: float) -> None:
    """numba compiles only one of the branches, if the test is of an argument."""
    if matrix is None:
        for bond in bonds(land, i):
            fields[land.neighbours[bond]] += step * land.J[bond]
    if matrix is not None:
        row = matrix[i]
        for other in range(len(row)):
            fields[other] += step * row[other]


@inline
def set_spin(land: Landscape, state: State, i: int, value: float) -> None:
    step, state.spins[i] = value - state.spins[i], value
    _add_pulls(land, land.matrix, state.fields, i, step)


@inline
def _coupling(land: Landscape, matrix: np.ndarray | None, i: int, other: int) -> float:
    if matrix is not None:
        return matrix[np.uint64(i), np.uint64(other)]
    low, count = np.uint64(land.starts[i]), degree(land, i)
    while count > 1:
        half = count >> 1
        low, count = low + np.uint64(half * (land.neighbours[low + np.uint64(half)] <= other)), count - half
    return land.J[low] if count and land.neighbours[low] == other else 0.0


@inline
def coupling(land: Landscape, i: int, other: int) -> float:
    """Each spin's neighbours must be in order, unless there is a matrix."""
    return _coupling(land, land.matrix, i, other)


@inline
def flip_cost(state: State, i: int) -> float:
    return -2 * state.spins[i] * state.fields[i]


@leaf
def sum_fields(land: Landscape, state: State) -> None:
    for i in range(len(land.h)):
        state.fields[i] = land.h[i]
    for i in range(len(land.h)):
        _add_pulls(land, land.matrix, state.fields, i, state.spins[i])


@inline
def energy_of(land: Landscape, state: State) -> float:
    total = 0.0
    for i in range(len(land.h)):
        total += state.spins[i] * (land.h[i] + state.fields[i])
    return total / 2


@leaf
def descend(land: Landscape, state: State, order: np.ndarray, stream: np.ndarray, is_warm: bool) -> None:
    """Flip spins in a random order until no flip lowers the energy.

    A warm descent makes two noisy passes instead, so it stays in a basin that only entropy holds open.
    """
    shuffle(order, stream)
    for _ in range(2 if is_warm else _MOST_DESCENT_PASSES):
        has_moved = False
        for i in order:
            cost = flip_cost(state, i)
            if cost < (6 * draw(stream) - 3 if is_warm else 0.0):
                set_spin(land, state, i, -state.spins[i])
                has_moved = True
        if not has_moved:
            return


@kernel
def energy_of_spins(land: Landscape, spins: np.ndarray) -> float:
    state = State(spins.astype(np.float64), np.empty(len(spins)))
    sum_fields(land, state)
    return energy_of(land, state)


@kernel
def fill_with_minima(land: Landscape, key: np.uint64, states: np.ndarray) -> None:
    """By descents from random states."""
    state, order, stream = (
        State(np.empty(len(land.h)), np.empty(len(land.h))),
        np.arange(len(land.h)),
        new_stream(key, 0),
    )
    for spins in states:
        for i in order:
            state.spins[i] = 1 if draw(stream) < 0.5 else -1
        sum_fields(land, state)
        descend(land, state, order, stream, False)
        for i in order:
            spins[i] = state.spins[i]
