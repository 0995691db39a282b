"""Wolff's cluster flips, for a block's 64 chains at once: each spin is a word, with a bit for each chain.

Each satisfied bond opens with the chance `1 - exp(-2 beta |J|)`, and all that open bonds join to some seeds
is flipped. Fields are bonds to one more spin, the ghost. Where that flips, every spin is turned over again
to keep it up (Kent-Dobias and Sethna 2018), so no flip is ever refused.
"""

from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels import LANES
from spinpool_engine.kernels.adjacency import Adjacency
from spinpool_engine.kernels.jit import inline, kernel, leaf
from spinpool_engine.kernels.random import draw, subkey

_ALL, _NONE, _ONE = np.uint64(2**64 - 1), np.uint64(0), np.uint64(1)
_LOW_BITS, _DIAGONAL = np.uint64(0x0101010101010101), np.uint64(0x8040201008040201)
_GATHERING = np.uint64(0x0102040810204080)
_MOST_SEEDS = 4


class Bonds(NamedTuple):
    """Spins are numbered breadth first, so that a cluster grows far in one pass. The ghost is the last."""

    places: np.ndarray  # of each spin in a block
    ends: np.ndarray  # [bonds, 2]: the graph's edges, then those to the ghost
    near: Adjacency
    # For couplings and for fields: the chance of opening, with the term's sign, and each row's line of it.
    chances: tuple[np.ndarray, np.ndarray]
    lines: tuple[np.ndarray, np.ndarray]


@inline
def _with_chance(lanes: np.uint64, chance: float, key: np.uint64) -> np.uint64:
    """Keep each set bit with this chance, by comparing it with a random number digit by digit."""
    digits, kept, count = np.uint64(min(chance, 1 - 2.0**-53) * 2.0**63), _NONE, 0
    while lanes and count < 63:
        for _ in range(9):  # which settles most words, with one branch
            digit = _NONE - (digits >> np.uint64(62 - count) & _ONE)
            is_same = subkey(key, np.uint64(count))
            kept, lanes, count = kept | lanes & digit & ~is_same, lanes & is_same, count + 1
    return kept


@leaf
def _open(
    bonds: Bonds, words: np.ndarray, row: int, lanes: np.uint64, key: np.uint64, out: np.ndarray
) -> None:
    bond = 0
    for kind in range(2):
        for chance in bonds.chances[kind][bonds.lines[kind][row]]:
            unlike = words[bonds.ends[bond, 0]] ^ words[bonds.ends[bond, 1]]
            satisfied = lanes & (unlike if chance > 0 else ~unlike)
            out[bond] |= _with_chance(satisfied, abs(chance), subkey(key, np.uint64(bond)))
            bond += 1


@leaf
def _grow(near: Adjacency, is_open: np.ndarray, reached: np.ndarray, fresh: np.ndarray) -> None:
    """Spread `fresh` along the open bonds, in passes that go forwards and backwards in turn."""
    size, is_growing, is_backward = len(reached), True, False
    while is_growing:
        is_growing = False
        for step in range(size):
            spin = np.uint64(size - 1 - step if is_backward else step)
            lanes = fresh[spin] & ~reached[spin]
            if lanes:
                reached[spin], is_growing = reached[spin] | lanes, True
                for at in range(np.uint64(near.starts[spin]), np.uint64(near.starts[spin + _ONE])):
                    fresh[np.uint64(near.neighbours[at])] |= lanes & is_open[np.uint64(near.edges[at])]
        is_backward = not is_backward


@kernel
def flip_clusters(
    bonds: Bonds, spins: np.ndarray, rows: np.ndarray, indices: np.ndarray, keys: np.ndarray, sweeps: int
) -> None:
    """One flip in each chain of a block. `spins[size, 8]` is its bytes, read eight at a time."""
    size = len(bonds.places)
    words, is_open = np.zeros(size + 1, np.uint64), np.zeros(len(bonds.ends), np.uint64)
    reached, fresh, stream = (
        np.zeros(size + 1, np.uint64),
        np.zeros(size + 1, np.uint64),
        np.zeros(2, np.uint64),
    )
    words[size] = _ALL
    for spin in range(size):
        for part in range(8):
            byte = (spins[bonds.places[spin], part] & _LOW_BITS) * _GATHERING >> np.uint64(56)
            words[spin] |= byte << np.uint64(8 * part)

    first = 0
    for end in range(1, LANES + 1):
        if end == LANES or rows[end] != rows[first]:
            lanes = _ALL >> np.uint64(LANES - end + first) << np.uint64(first)
            key = subkey(subkey(~keys[rows[first]], np.uint64(indices[first])), np.uint64(sweeps))
            _open(bonds, words, rows[first], lanes, key, is_open)
            stream[0], stream[1] = ~key, 0
            for _ in range(1 + int(draw(stream) * _MOST_SEEDS)):
                fresh[int(draw(stream) * size)] |= lanes
            first = end
    _grow(bonds.near, is_open, reached, fresh)

    for spin in range(size):
        flipped = reached[spin] ^ reached[size]
        for part in range(8):
            bits = (flipped >> np.uint64(8 * part) & np.uint64(255)) * _LOW_BITS & _DIAGONAL
            ones = (bits + np.uint64(0x7F7F7F7F7F7F7F7F)) >> np.uint64(7) & _LOW_BITS
            spins[bonds.places[spin], part] ^= ones * np.uint64(255)
