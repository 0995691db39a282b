"""A block's sweep where every term is a small whole multiple of one unit, as in a +-J glass.

A field then fits a byte, and has one of 16 sizes, whose chances are looked up. That puts four times as many
chains in a register as `sweep.py` does. The lanes must share their terms and their temperature.
"""

from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.block import GENERATORS, GROUP, LANES, WORDS, Wiring
from spinpool_engine.kernels.jit import inline, leaf
from spinpool_engine.kernels.lanes import (
    Index,
    Vector,
    concatenate,
    convert,
    load,
    look_up,
    quarters,
    reinterpret,
    splat,
    store,
    where,
)
from spinpool_engine.kernels.random import next_bits
from spinpool_engine.kernels.sweep import join

LARGEST_COUNT, LARGEST_BYTE = (
    15,
    127,
)  # a field between them is taken as the first, which only an anneal may do
_SIZES = LARGEST_COUNT + 1
_SPINS_PER_SUM, _BIAS = 512, 2 * _SIZES  # with the bias, a spin's share of the energy fits 6 bits


class Counts(NamedTuple):
    """Each number is in all four bytes of its word. A unit of 0 means that the terms are not whole."""

    unit: float  # in log2 odds
    h: np.ndarray  # [size]
    all_down: np.ndarray  # [size]: the field with every neighbour down
    twice_J: np.ndarray  # [3 groups]
    chances: np.ndarray  # [3, 16], for the sweep in hand: three bytes of each


@inline
def _bytes(words: Vector) -> Vector:
    return reinterpret(words, np.int8)


@inline
def _field(spins: np.ndarray, wiring: Wiring, counts: Counts, p: Index, group: Index) -> tuple[Vector, Index]:
    field = _bytes(splat(counts.all_down[p], WORDS))
    while True:
        for i in range(GROUP):
            bond = np.uint64(GROUP * group + i)
            field += _bytes(load(spins, wiring.neighbours[bond], WORDS) & counts.twice_J[bond])
        group += 1
        if wiring.is_last[np.uint64(group - 1)]:
            return field, group


@inline
def _tally(even: Vector, odd: Vector, shares: Vector) -> tuple[Vector, Vector]:
    """Add a spin's small signed bytes, with the bias, to the two halves of each word."""
    words = reinterpret(shares + _BIAS, np.uint32)
    return even + (words & 0x00FF00FF), odd + (words >> 8 & 0x00FF00FF)


@inline
def _tallied(even: Vector, odd: Vector, spins: Index) -> Vector:
    return convert(join(even & 0xFFFF, odd & 0xFFFF, even >> 16, odd >> 16), np.float64) - _BIAS * spins


@inline
def _sweep(
    spins: np.ndarray,
    wiring: Wiring,
    counts: Counts,
    redraws: bool,
    beta_scale: float,
    generator: np.ndarray,
    energies: np.ndarray,
    tracks: bool,
) -> None:
    """A spin goes against its field if 24 random bits are below the chance for the field's size."""
    odds, ratio = 1.0, 2.0 ** (-counts.unit * beta_scale)
    for size in range(_SIZES):
        chance, odds = min(int(2**24 * odds / (1 + odds * redraws) + 0.5), 2**24 - 1), odds * ratio
        for byte in range(3):
            counts.chances[byte, size] = (chance >> 16 - 8 * byte & 255) - 128
    high, middle, low = (
        load(counts.chances, 0, 16),
        load(counts.chances, 16, 16),
        load(counts.chances, 32, 16),
    )
    a, b, group = load(generator, 0, GENERATORS), load(generator, GENERATORS, GENERATORS), np.int64(0)
    even = odd = splat(np.uint32(0), WORDS)
    tallied = np.int64(0)
    for run in range(len(wiring.run_starts) - 1):
        bits, a, b = next_bits(a, b)
        parts = quarters(_bytes(bits))
        dither = concatenate(parts[0], parts[1])  # the last byte serves a few spins, as in `next_chances`
        for p in range(np.int64(wiring.run_starts[run]), np.int64(wiring.run_starts[run + 1])):
            field, group = _field(spins, wiring, counts, np.uint64(p), group)
            size = where(field < 0, 0 - field, field)
            size = where(size < LARGEST_COUNT, size, LARGEST_COUNT)
            bits, a, b = next_bits(a, b)
            parts = quarters(_bytes(bits))
            first, second = concatenate(parts[0], parts[1]), concatenate(parts[2], parts[3])
            is_against = dither < look_up(low, size)
            for drawn, limit in ((second, look_up(middle, size)), (first, look_up(high, size))):
                is_against = (drawn < limit) | (is_against & (drawn == limit))
            favoured = where(field < 0, splat(np.int8(-1), LANES), 0)
            before = _bytes(load(spins, p * WORDS, WORDS))
            after = favoured ^ where(is_against, (before ^ favoured ^ -1) | -np.int8(redraws), 0)
            store(spins, p * WORDS, reinterpret(after, np.uint32))
            if tracks:
                even, odd = _tally(even, odd, (field & after) - (field & before))
        end = np.int64(wiring.run_starts[run + 1])
        if tracks and (end - tallied >= _SPINS_PER_SUM or end == len(wiring.order)):
            store(energies, 0, load(energies, 0, LANES) + _tallied(even, odd, end - tallied) * counts.unit)
            even, odd, tallied = even & 0, odd & 0, end
    store(generator, 0, a)
    store(generator, GENERATORS, b)


@leaf
def sweep_counts(
    spins: np.ndarray,
    wiring: Wiring,
    counts: Counts,
    redraws: bool,
    beta_scale: float,
    generator: np.ndarray,
    energies: np.ndarray,
) -> None:
    """As `sweep.sweep`. A constant argument compiles each case without its branches."""
    if len(energies):
        _sweep(spins, wiring, counts, redraws, beta_scale, generator, energies, True)
    else:
        _sweep(spins, wiring, counts, redraws, beta_scale, generator, energies, False)


@leaf
def energy_of_counts(spins: np.ndarray, wiring: Wiring, counts: Counts, out: np.ndarray) -> None:
    """Each lane's `beta E / ln 2`."""
    total, group, size = splat(0.0, LANES), np.int64(0), len(wiring.order)
    for first in range(0, size, _SPINS_PER_SUM):
        even = odd = splat(np.uint32(0), WORDS)
        end = min(first + _SPINS_PER_SUM, size)
        for p in range(first, end):
            field, group = _field(spins, wiring, counts, np.uint64(p), group)
            twice, is_up = (
                field + _bytes(splat(counts.h[np.uint64(p)], WORDS)),
                _bytes(load(spins, p * WORDS, WORDS)),
            )
            even, odd = _tally(even, odd, is_up - (twice ^ is_up))
        total += _tallied(even, odd, end - first)
    store(out, 0, total * (counts.unit / 4))
