"""The transfer matrix of Chimera(M, 4, 4): ln Z and exact draws, in plain products.

The front is a row's 16 vertical spins, as a 256 x 256 table with two cells on each axis. Given them, the
row's horizontal spins form four short chains, each of which adds a rank-2 factor. Stepping to the next row
is one butterfly for each vertical coupler: eight along the first axis, a transposition, and eight more. So
the axes change places from row to row. Every factor is at most 1, and what is taken out goes into ln Z.
"""

import math
from typing import NamedTuple

import numpy as np

from spinpool_engine.analysis.chimera import Chimera
from spinpool_engine.kernels.jit import inline, kernel, leaf
from spinpool_engine.kernels.lanes import fma, load, splat, store
from spinpool_engine.kernels.random import subkey, uniform

SIDE = 256
PITCH = SIDE + 8  # a power of two would put a whole column in a few cache sets
_WIDTH = 16
SUMS = SIDE + _WIDTH
_TILE = 8
# Underflow drops less than exp(-680) of a table. That must not be able to matter further down.
_SAFE_NATS = 640.0


class Cells(NamedTuple):
    """One problem's log-weights, laid out as `analysis.chimera.Chimera` is."""

    h: np.ndarray
    inside: np.ndarray
    down: np.ndarray
    across: np.ndarray


class Tables(NamedTuple):
    fronts: np.ndarray  # [rows, SIDE, PITCH]: the weight of everything up to and including a row
    halfway: np.ndarray  # the same, with the first axis stepped to the next row
    sums: np.ndarray  # [SUMS]: of each line of the last front, then room to add up one vector
    horizontal: np.ndarray  # [rows, column, 16 vertical states, k, 2]: a horizontal spin's own weights
    links: np.ndarray  # [rows, column, k, 2]: its coupler's weights when unlike and alike
    vertical: np.ndarray  # [rows, half, SIDE]: the weights of eight couplers, by which of them are unlike


@inline
def _pair(log_weight: float) -> tuple[float, float]:
    """The weights of -1 and +1, the larger being 1."""
    small = math.exp(-2 * abs(log_weight))
    return (small, 1.0) if log_weight > 0 else (1.0, small)


@inline
def _weigh_cells(cells: Cells, row: int, tables: Tables, own: np.ndarray) -> float:
    """Fill the row's small tables and `own[column, state]`. Returns the log of what was taken out."""
    taken = 0.0
    for column in range(4):
        for state in range(16):
            own[column, state] = 0.0
            for k in range(4):
                field = cells.h[row, column, 1, k]
                for j in range(4):
                    field += cells.inside[row, column, j, k] * (2 * (state >> j & 1) - 1)
                weights = tables.horizontal[row, column, state, k]
                weights[0], weights[1] = _pair(field)
                own[column, state] += abs(field) + cells.h[row, column, 0, k] * (2 * (state >> k & 1) - 1)
        peak = own[column].max()
        for state in range(16):
            own[column, state] = math.exp(own[column, state] - peak)
        taken += peak
        for k in range(4):
            tables.links[row, column, k, 0], tables.links[row, column, k, 1] = _pair(
                cells.across[row, column, k]
            )
            taken += abs(cells.across[row, column, k])
    return taken


@leaf
def _fill_halves(row: int, tables: Tables, own: np.ndarray, halves: np.ndarray) -> None:
    """`halves[half, 2 k + s, byte]`: chain k's weight in that half, given its spin s in column 2."""
    weights, links = tables.horizontal[row], tables.links[row]
    for byte in range(SIDE):
        low, high = byte & 15, byte >> 4
        for k in range(4):
            for s in range(2):
                left = right = 0.0
                for t in range(2):
                    first = (
                        weights[0, low, k, t] * links[0, k, 1] + weights[0, low, k, 1 - t] * links[0, k, 0]
                    )
                    left += first * weights[1, high, k, t] * links[1, k, 1 - (s ^ t)]
                    right += weights[3, high, k, t] * links[2, k, 1 - (s ^ t)]
                right *= weights[2, low, k, s]
                halves[0, 2 * k + s, byte] = left * own[0, low] * own[1, high] if k == 0 else left
                halves[1, 2 * k + s, byte] = right * own[2, low] * own[3, high] if k == 0 else right


@leaf
def _apply_row(
    front: np.ndarray, major: np.ndarray, minor: np.ndarray, scale: float, sums: np.ndarray
) -> None:
    for line in range(SIDE):
        total = splat(0.0, _WIDTH)
        for at in range(0, SIDE, _WIDTH):
            weight = load(front[line], at, _WIDTH) * scale
            for k in range(0, 8, 2):
                down = load(minor[k], at, _WIDTH) * major[k, line]
                weight *= fma(load(minor[k + 1], at, _WIDTH), major[k + 1, line], down)
            store(front[line], at, weight)
            total += weight
        store(sums, SIDE, total)
        sums[line] = 0.0
        for lane in range(_WIDTH):
            sums[line] += sums[SIDE + lane]


@leaf
def _step_first_axis(source: np.ndarray, target: np.ndarray, couplers: np.ndarray) -> None:
    """Two butterflies a pass. `couplers` is [2 cells, 4]."""
    for bit in range(0, 8, 2):
        p, q = _pair(-couplers[bit // 4, bit % 4])
        r, s = _pair(-couplers[bit // 4, bit % 4 + 1])
        step = PITCH << bit
        for line in range(SIDE):
            if line >> bit & 3 == 0:
                for at in range(line * PITCH, line * PITCH + SIDE, _WIDTH):
                    a, b = load(source, at, _WIDTH), load(source, at + step, _WIDTH)
                    c, d = load(source, at + 2 * step, _WIDTH), load(source, at + 3 * step, _WIDTH)
                    a, b, c, d = fma(a, p, b * q), fma(b, p, a * q), fma(c, p, d * q), fma(d, p, c * q)
                    store(target, at, fma(a, r, c * s))
                    store(target, at + step, fma(b, r, d * s))
                    store(target, at + 2 * step, fma(c, r, a * s))
                    store(target, at + 3 * step, fma(d, r, b * s))
        source = target


@leaf
def _transpose(source: np.ndarray, target: np.ndarray) -> None:
    for first in range(0, SIDE, _TILE):
        for column in range(SIDE):
            for line in range(first, first + _TILE):
                target[np.uint64(column), np.uint64(line)] = source[np.uint64(line), np.uint64(column)]


@kernel
def sum_rows(cells: Cells, tables: Tables) -> float:
    """Fill the tables and return ln Z, or NaN if the problem is too cold for plain products."""
    own, halves = np.empty((4, 16)), np.empty((2, 8, SIDE))
    log_z, scale = 0.0, 1.0
    tables.fronts[0] = 1.0
    for row in range(len(cells.h)):
        major = row % 2
        log_z += _weigh_cells(cells, row, tables, own)
        _fill_halves(row, tables, own, halves)
        _apply_row(tables.fronts[row], halves[major], halves[1 - major], scale, tables.sums)
        total, strength = tables.sums[:SIDE].sum(), np.abs(cells.down[row]).sum()
        if not total > 0 or 2 * strength - math.log(total) > _SAFE_NATS:
            return math.nan
        log_z, scale = log_z + math.log(total) + strength, 1 / total
        if row + 1 < len(cells.h):
            following = tables.fronts[row + 1]
            _step_first_axis(
                tables.fronts[row], tables.halfway[row], cells.down[row, 2 * major : 2 * major + 2]
            )
            _transpose(tables.halfway[row], following)
            _step_first_axis(following, following, cells.down[row, 2 - 2 * major : 4 - 2 * major])
            for half in range(2):
                weights = tables.vertical[row, half]
                weights[0] = 1.0
                for bit in range(8):
                    unlike, alike = _pair(cells.down[row, 2 * half + bit // 4, bit % 4])
                    for i in range(1 << bit):
                        weights[(1 << bit) + i] = weights[i] * unlike
                        weights[i] *= alike
    return log_z


@inline
def _pick(weights: np.ndarray, chance: float) -> int:
    """An index in proportion to `weights`, which become their running sums."""
    for i in range(1, len(weights)):
        weights[i] += weights[i - 1]
    target, index = chance * weights[-1], 0
    for total in weights:
        index += total <= target
    return min(index, len(weights) - 1)


@kernel
def draw_rows(
    tables: Tables, chimera: Chimera, loose: np.ndarray, key: np.uint64, first_read: int, samples: np.ndarray
) -> None:
    """Fill each sample, from the last row up. `loose` has the log-weights of the unplaced variables."""
    qubits = chimera.qubits
    weights, states, front = np.empty(SIDE), np.empty(16), np.empty(2, np.int64)
    last = len(qubits) - 1
    for read in range(len(samples)):
        stream = subkey(key, np.uint64(first_read + read))
        for i, variable in enumerate(chimera.loose):
            samples[read, variable] = uniform(stream, 6 * len(qubits) + i) * (1 + math.exp(-2 * loose[i])) < 1
        for row in range(last, -1, -1):
            major, minor, draws = row % 2, 1 - row % 2, 6 * row
            if row == last:
                weights[:] = tables.sums[:SIDE]
                front[major] = _pick(weights, uniform(stream, draws))
                weights[:] = tables.fronts[row, front[major], :SIDE]
                front[minor] = _pick(weights, uniform(stream, draws + 1))
            else:
                line, couplers = tables.halfway[row, front[major]], tables.vertical[row, minor]
                for i in range(SIDE):
                    weights[i] = line[i] * couplers[np.uint8(i ^ front[minor])]
                front[minor] = _pick(weights, uniform(stream, draws))
                column, couplers = tables.fronts[row, :, front[minor]], tables.vertical[row, major]
                for i in range(SIDE):
                    weights[i] = column[i] * couplers[np.uint8(i ^ front[major])]
                front[major] = _pick(weights, uniform(stream, draws + 1))

            verticals = front[0] | front[1] << 8
            for k in range(4):
                for state in range(16):
                    states[state] = 1.0
                    for cell in range(4):
                        own = tables.horizontal[row, cell, verticals >> 4 * cell & 15, k, state >> cell & 1]
                        states[state] *= (
                            own * tables.links[row, cell, k, 1 - ((state ^ state >> 1) >> cell & 1)]
                        )
                chain = _pick(states, uniform(stream, draws + 2 + k))
                for cell in range(4):
                    for side, up in enumerate((verticals >> 4 * cell + k, chain >> cell)):
                        if qubits[row, cell, side, k] >= 0:
                            samples[read, qubits[row, cell, side, k]] = up & 1
