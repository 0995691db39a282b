"""Path-integral Monte Carlo in continuous imaginary time (Rieger and Kawashima 1999): no Trotter error.

A spin is a worldline on the circle [0, 1): its value at 0, which is what a measurement gives, and the times
at which it flips. An update cuts it there and at Poisson times of rate beta Gamma, then redraws each piece in
the field that it feels.
"""

import math
from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.block import GROUP, LANES, WORDS, Wiring
from spinpool_engine.kernels.chains import Chains, note_snapshot, snapshot_after
from spinpool_engine.kernels.jit import inline, kernel
from spinpool_engine.kernels.random import subkey, uniform


class Worldlines(NamedTuple):
    counts: np.ndarray  # [blocks, LANES, size]
    flips: np.ndarray  # [blocks, LANES, size, room]: times, in order


@inline
def _cut(flips: np.ndarray, rate: float, stream: np.uint64, cuts: np.ndarray) -> int:
    """Merge the flips with new Poisson times, end with 1, and return the number of pieces."""
    count, old, draws = 0, 0, 1
    time = -math.log(1 - uniform(stream, 0)) / rate
    while old < len(flips) or time < 1:
        if count == len(cuts) - 1:
            return 0
        if old < len(flips) and flips[old] < time:
            cuts[count] = flips[old]
            old += 1
        else:
            cuts[count] = time
            time -= math.log(1 - uniform(stream, draws)) / rate
            draws += 1
        count += 1
    cuts[count] = 1.0
    return count + 1


@inline
def _add_neighbour(pull: float, flips: np.ndarray, cuts: np.ndarray, fields: np.ndarray) -> None:
    """Add to each piece the integral of a pull that changes sign at `flips`."""
    now, passed = 0.0, 0
    for piece in range(len(cuts)):
        while passed < len(flips) and flips[passed] < cuts[piece]:
            fields[piece] += pull * (flips[passed] - now)
            now, pull, passed = flips[passed], -pull, passed + 1
        fields[piece] += pull * (cuts[piece] - now)
        now = cuts[piece]


@inline
def _sweep(
    wiring: Wiring,
    h: np.ndarray,
    J: np.ndarray,
    rate: float,
    key: np.uint64,
    state: tuple[np.ndarray, np.ndarray, np.ndarray],
    scratch: np.ndarray,
) -> float:
    """Update each worldline of one chain. Returns the classical energy at time 0."""
    (spins, counts, flips), cuts, fields = state, scratch[0], scratch[1]
    group, energy = 0, 0.0
    for p, variable in enumerate(wiring.order):
        stream = subkey(key, np.uint64(p))
        pieces = _cut(flips[p, : counts[p]], rate, stream, cuts)
        for piece in range(pieces):
            fields[piece] = h[variable] * (cuts[piece] - (cuts[piece - 1] if piece else 0.0))
        settled, more = h[variable], True
        while more:
            for i in range(GROUP):
                if wiring.edges[group, i] >= 0:
                    other = wiring.neighbours[GROUP * group + i] // WORDS
                    pull = J[wiring.edges[group, i]] * (1 if spins[other] else -1)
                    _add_neighbour(pull, flips[other, : counts[other]], cuts[:pieces], fields)
                    settled += pull if other < p else 0.0
            more, group = not wiring.is_last[group], group + 1

        # With no room for the cuts, which is rarer than 1 in 1e15, the line stays as it is.
        if pieces:
            fields[0] += fields[pieces - 1] if pieces > 1 else 0.0  # the first and last pieces are one
            first = last = uniform(~stream, 0) * (1 + math.exp(2 * fields[0])) < 1
            count = 0
            for piece in range(1, pieces):
                up = first
                if piece < pieces - 1:
                    up = uniform(~stream, piece) * (1 + math.exp(2 * fields[piece])) < 1
                if up != last:
                    flips[p, count] = cuts[piece - 1]
                    count, last = count + 1, up
            spins[p], counts[p] = 255 * first, count
        energy += settled if spins[p] else -settled
    return energy


@kernel
def run_worldlines(
    wiring: Wiring,
    terms: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float],
    chains: Chains,
    lines: Worldlines,
    keys: tuple[np.ndarray, np.ndarray, int, int],
    blocks: tuple[int, int],
    sweeps: tuple[int, int],
    window: tuple[int, int, int],
) -> None:
    """`terms` ends with beta Gamma, and has beta in it. `keys` is the rows' keys, each lane's chain, the
    chains in use for a row, and the sweeps before this window."""
    (h, h_rows, J, J_rows, rate), (row_keys, indices, used, before) = terms, keys
    scratch, energies = np.empty((2, lines.flips.shape[3] + 1)), np.zeros(LANES)
    for block in range(blocks[0], blocks[1]):
        for done in range(sweeps[0] + 1, sweeps[1] + 1):
            for lane in range(LANES):
                row = chains.rows[block, lane]
                if indices[block, lane] < used:
                    key = subkey(
                        subkey(~row_keys[row], np.uint64(indices[block, lane])), np.uint64(before + done)
                    )
                    state = (
                        chains.spins[block, 0, :, lane],
                        lines.counts[block, lane],
                        lines.flips[block, lane],
                    )
                    energies[lane] = _sweep(wiring, h[h_rows[row]], J[J_rows[row]], rate, key, state, scratch)
            snapshot = snapshot_after(window, done)
            if snapshot >= 0:
                note_snapshot(chains, block, snapshot, window[2])
                for lane in range(LANES):
                    chains.energies[block, snapshot, 0, lane] = energies[lane]
