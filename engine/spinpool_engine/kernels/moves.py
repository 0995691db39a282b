"""Moves that change many spins at once. Each leaves the Boltzmann law exactly as it is.

A *flip* turns over a fixed set of spins. It is its own inverse, so its odds are the ratio of the weights.

A *jump* redraws a region as it would look in another basin. It finds the basin that the state is nearest,
picks a target, sets the region to the target's signs, and draws its spins one by one, each as if those
after it held their means. Where constraints make the fields useless, each spin heeds only its parent in a
tree instead. The odds are those of Metropolis and Hastings, with the chance of the way back.

Both are accepted with Barker's chance, `odds / (1 + odds)`. Metropolis's would have all the chains cross
between two equal basins in step, and stay as unevenly shared as they began.
"""

import math
from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.block import GENERATORS, LANES, WORDS, Wiring, Workspace
from spinpool_engine.kernels.jit import inline, leaf
from spinpool_engine.kernels.lanes import Vector, convert, fma, gather, load, magnitude, splat, store, where
from spinpool_engine.kernels.random import subkey, uniform
from spinpool_engine.kernels.sweep import as_row, field_of, is_up, next_chances, next_dither, odds_of, redraw

MOST_BASINS = 32
_ALL_LANES = np.uint32(0xFFFFFFFF)
_FACTORS_PER_LOGARITHM = 512  # each is at most 2, so their product fits a float64


class Moves(NamedTuple):
    """Each row has a few groups of moves, which share its time however many moves each has."""

    keys: np.ndarray  # [rows]
    firsts: np.ndarray  # [rows, groups + 1]: the first move of each group
    rates: np.ndarray  # [rows, groups]: moves tried for each sweep
    starts: np.ndarray  # [moves + 1], into `members`
    members: np.ndarray
    law_starts: np.ndarray  # [moves + 1], into `laws`; a flip has none
    # A jump's table has a column for each basin. Its rows are the means of its spins; then their nudges and
    # their parents' pulls, in the units of a field; then half the means' squared length, and the log2 chance
    # of being the target. One number follows: 1 if the draws heed the fields, and 0 if the parents.
    laws: np.ndarray
    parents: np.ndarray  # [size]


class Jump(NamedTuple):
    members: np.ndarray
    law: np.ndarray
    basins: int
    parents: np.ndarray


class Scratch(NamedTuple):
    before: np.ndarray  # [size, WORDS]
    after: np.ndarray  # [size, WORDS]
    scores: np.ndarray  # [MOST_BASINS, LANES]
    basins: np.ndarray  # [3, LANES]: the source, the target, and where the jump has landed
    sums: np.ndarray  # [3, LANES]: log2 of the weight gained, log2 of the chance, and a product for it


class Block(NamedTuple):
    """The chains of one block at one temperature."""

    spins: np.ndarray
    wiring: Wiring
    space: Workspace
    how: tuple[int, bool]
    beta_scale: np.ndarray
    generator: np.ndarray


@inline
def new_scratch(size: int) -> Scratch:
    return Scratch(
        np.empty((size, WORDS), np.uint32),
        np.empty((size, WORDS), np.uint32),
        np.empty((MOST_BASINS, LANES), np.float32),
        np.empty((3, LANES), np.int32),
        np.empty((3, LANES)),
    )


@inline
def _chances(generator: np.ndarray) -> Vector:
    dither, a, b = next_dither(load(generator, 0, GENERATORS), load(generator, GENERATORS, GENERATORS))
    chances, a, b = next_chances(a, b, dither)
    store(generator, 0, a)
    store(generator, GENERATORS, b)
    return chances


@inline
def _accepts(log2_odds: Vector, generator: np.ndarray) -> Vector:
    return redraw(convert(log2_odds, np.float32), splat(np.float32(-1), LANES), False, _chances(generator))


@inline
def _field(block: Block, p: int) -> Vector:
    return field_of(block.spins, block.wiring, block.space, block.how, p)


@inline
def _change(block: Block, p: int, row: Vector, field: Vector, gain: Vector) -> Vector:
    """Give spin p a new row, and add what that gains in log2 weight."""
    was = where(is_up(block.spins, p * WORDS), field, 0.0)
    store(block.spins, p * WORDS, row)
    return gain + (was - where(is_up(block.spins, p * WORDS), field, 0.0))


@leaf
def _flip(block: Block, members: np.ndarray) -> None:
    spins, gain = block.spins, splat(0.0, LANES)
    for p in members:
        field = _field(block, p)
        gain = where(is_up(spins, p * WORDS), gain + field, gain - field)
        store(spins, p * WORDS, load(spins, p * WORDS, WORDS) ^ _ALL_LANES)
    refused = _accepts(gain * load(block.beta_scale, 0, LANES), block.generator) ^ _ALL_LANES
    for p in members:
        store(spins, p * WORDS, load(spins, p * WORDS, WORDS) ^ refused)


@leaf
def _find_nearest(spins: np.ndarray, jump: Jump, scores: np.ndarray, out: np.ndarray) -> None:
    members, law, count, _ = jump
    for basin in range(count):
        store(scores, basin * LANES, splat(-law[3 * len(members) * count + basin], LANES))
    for k, p in enumerate(members):
        signs = where(is_up(spins, p * WORDS), splat(np.float32(1), LANES), -1.0)
        for basin in range(count):
            store(
                scores, basin * LANES, fma(signs, law[k * count + basin], load(scores, basin * LANES, LANES))
            )
    nearest, best = splat(np.int32(0), LANES), load(scores, 0, LANES)
    for basin in range(1, count):
        score = load(scores, basin * LANES, LANES)
        nearest, best = where(score > best, basin, nearest), where(score > best, score, best)
    store(out, 0, nearest)


@inline
def _signs(law: np.ndarray, at: int, basins: np.ndarray) -> Vector:
    return as_row(gather(law, at, load(basins, 0, LANES)) > 0.0)


@leaf
def _draw_region(block: Block, jump: Jump, basins: np.ndarray, scratch: Scratch, retraces: bool) -> None:
    """From the basins' signs, draw the region, or retrace the draws that give the state before the jump."""
    members, law, count, _ = jump
    gains, chances, product = scratch.sums[0], scratch.sums[1], scratch.sums[2]
    one = splat(np.float32(1), LANES)
    store(chances, 0, splat(0.0, LANES))
    for first in range(0, len(members), _FACTORS_PER_LOGARITHM):
        store(product, 0, splat(1.0, LANES))
        for k in range(first, min(first + _FACTORS_PER_LOGARITHM, len(members))):
            p, nudge = members[k], gather(law, (len(members) + k) * count, load(basins, 0, LANES))
            field = _field(block, p)
            if law[-1]:
                nudged = field + convert(nudge, np.float64)
            else:
                pull = gather(law, (2 * len(members) + k) * count, load(basins, 0, LANES))
                is_pulled_up = is_up(block.spins, jump.parents[p] * WORDS)
                nudged = convert(where(is_pulled_up, nudge + pull, nudge - pull), np.float64)
            felt = convert(nudged * load(block.beta_scale, 0, LANES), np.float32)
            if retraces:
                store(block.spins, p * WORDS, load(scratch.before, k * WORDS, WORDS))
            else:
                row = redraw(felt, one, False, _chances(block.generator))
                store(gains, 0, _change(block, p, row, field, load(gains, 0, LANES)))
            # The spin's chance is `2 ** -against / (1 + 2 ** -abs(felt))`.
            against = where(is_up(block.spins, p * WORDS), felt, 0.0 - felt)
            surprise = convert(where(against > 0.0, against, 0.0), np.float64)
            store(chances, 0, load(chances, 0, LANES) - surprise)
            factor = convert(odds_of(0.0 - magnitude(felt), one, False), np.float64) + 1.0
            store(product, 0, load(product, 0, LANES) * factor)
        for lane in range(LANES):
            chances[lane] -= math.log2(product[lane])


@leaf
def _jump(block: Block, jump: Jump, scratch: Scratch) -> None:
    spins, (members, law, count, _) = block.spins, jump
    source, target, landing = scratch.basins[0], scratch.basins[1], scratch.basins[2]
    shares = len(law) - 1 - count
    _find_nearest(spins, jump, scratch.scores, source)
    chance, below, picks = _chances(block.generator), 0.0, splat(np.int32(0), LANES)
    for basin in range(1, count):
        below += 2.0 ** law[shares + basin - 1]
        picks = where(chance > below, basin, picks)
    store(target, 0, picks)

    gain = splat(0.0, LANES)
    for k, p in enumerate(members):
        store(scratch.before, k * WORDS, load(spins, p * WORDS, WORDS))
        gain = _change(block, p, _signs(law, k * count, target), _field(block, p), gain)
    store(scratch.sums[0], 0, gain)
    _draw_region(block, jump, target, scratch, False)
    _find_nearest(spins, jump, scratch.scores, landing)
    odds = load(scratch.sums[0], 0, LANES) * load(block.beta_scale, 0, LANES) - load(
        scratch.sums[1], 0, LANES
    )

    for k, p in enumerate(members):
        store(scratch.after, k * WORDS, load(spins, p * WORDS, WORDS))
        store(spins, p * WORDS, _signs(law, k * count, source))
    _draw_region(block, jump, source, scratch, True)
    odds += load(scratch.sums[1], 0, LANES)
    odds += convert(gather(law, shares, load(source, 0, LANES)) - gather(law, shares, picks), np.float64)
    # From anywhere but the target's basin, the way back would not be the one that was just retraced.
    accepted = _accepts(odds, block.generator) & as_row((load(landing, 0, LANES) ^ picks) < 1)
    for k, p in enumerate(members):
        before = load(spins, p * WORDS, WORDS)
        store(spins, p * WORDS, before ^ ((before ^ load(scratch.after, k * WORDS, WORDS)) & accepted))


@leaf
def offer_moves(block: Block, moves: Moves, rows: np.ndarray, number: int, scratch: Scratch) -> None:
    """Offer every chain a sweep's worth of moves, of one of the block's rows: any move is right for any row.

    Which moves depends on the sweep's `number`, and never on the chains' states.
    """
    row = rows[int(uniform(moves.keys[rows[0]], number) * LANES)]
    key, draws = subkey(~moves.keys[row], np.uint64(number)), 0
    for group in range(moves.rates.shape[1]):
        first, end = moves.firsts[row, group], moves.firsts[row, group + 1]
        draws += 1
        for _ in range(int(moves.rates[row, group] + uniform(key, draws))):
            draws += 1
            move = first + int(uniform(key, draws) * (end - first))
            members = moves.members[moves.starts[move] : moves.starts[move + 1]]
            law = moves.laws[moves.law_starts[move] : moves.law_starts[move + 1]]
            if len(law):
                _jump(block, Jump(members, law, len(law) // (3 * len(members) + 2), moves.parents), scratch)
            else:
                _flip(block, members)
