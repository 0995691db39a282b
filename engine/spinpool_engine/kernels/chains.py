"""Runs blocks of chains: moves and sweeps at each temperature, swaps between them, and snapshots."""

import math
from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.block import (
    CHAIN_OF_LANE,
    GENERATORS,
    LANES,
    WORDS,
    Terms,
    Wiring,
    Workspace,
    load_terms,
)
from spinpool_engine.kernels.counting import Counts, energy_of_counts, sweep_counts
from spinpool_engine.kernels.functions import exp2
from spinpool_engine.kernels.jit import inline, kernel, leaf
from spinpool_engine.kernels.lanes import convert, load, splat, store, where
from spinpool_engine.kernels.moves import Block, Moves, new_scratch, offer_moves
from spinpool_engine.kernels.random import seed_generator, subkey
from spinpool_engine.kernels.sweep import LARGEST_POWER, as_row, energy, next_chances, next_dither, sweep

_REDRAW_EVERY = 16
# Between redraws, energies follow the flips, unless float32 rounds the fields more coarsely than this.
_COARSEST_TRACKED = 2.0**-13
MIXED, METROPOLIS, GIBBS = range(3)  # the rules of a sweep; the first is mostly Metropolis's


class Schedule(NamedTuple):
    """What a caller dictates of an anneal. It starts again after its end."""

    beta_scales: np.ndarray = np.zeros(0)  # if there are any, they take the place of `cooling`
    sweeps_each: int = 1
    rule: int = MIXED
    is_shuffled: bool = False  # each update picks a spin at random, which only `run_sparse` can do


class Chains(NamedTuple):
    """Most arrays have one entry for each block. Temperatures go from hottest to coldest."""

    rows: np.ndarray  # [LANES], by chain
    # [temperatures, size + 1, LANES]. The last row marks states that have been at the hottest.
    spins: np.ndarray
    beta_scale: np.ndarray  # [temperatures, LANES], by lane: the fraction of beta
    cooling: np.ndarray  # [LANES], by lane: what `beta_scale` is multiplied by after each sweep
    generators: np.ndarray  # [2 GENERATORS]: two words of state for each
    # [(levels + kinds) size, LANES]: in how many snapshots each spin was up at each level, and then in how
    # many each coldest spin was unlike each partner
    ups: np.ndarray
    energies: np.ndarray  # [snapshots, temperatures, LANES], by chain: beta E
    latest: np.ndarray  # [temperatures, LANES], by lane: beta E / ln 2, kept up to date for swaps
    kept: np.ndarray  # [reads a chain - 1, levels size, LANES]: earlier states that are reads too
    partners: np.ndarray  # [kinds, size]
    levels: np.ndarray  # the temperatures that are read, ending with the coldest
    renewal: int  # the hottest state is marked once in so many sweeps
    spares_moves: bool  # they are offered only at the coldest temperature, once in a few sweeps
    schedule: Schedule = Schedule()


@kernel
def seed_chains(keys: np.ndarray, rows: np.ndarray, indices: np.ndarray, spins: np.ndarray) -> np.ndarray:
    """Fill `spins[block, ...]` at random, and return the blocks' generators."""
    generators, lane_keys = np.empty((len(rows), 2 * GENERATORS), np.uint64), np.empty(GENERATORS, np.uint64)
    for block in range(len(rows)):
        for pair in range(GENERATORS):
            chain = CHAIN_OF_LANE[2 * pair]
            lane_keys[pair] = subkey(keys[rows[block, chain]], np.uint64(indices[block, chain]))
        a, b = seed_generator(load(lane_keys, 0, GENERATORS))
        words = spins[block].reshape(-1).view(np.uint32)
        dither, a, b = next_dither(a, b)
        for word in range(0, len(words), WORDS):
            chance, a, b = next_chances(a, b, dither)
            store(words, word, as_row(chance < 0.5))
        store(generators[block], 0, a)
        store(generators[block], GENERATORS, b)
    return generators


@leaf
def _swap(
    words: np.ndarray, beta_scale: np.ndarray, energies: np.ndarray, generator: np.ndarray, first: int
) -> None:
    """Offer to exchange the states of every other pair of temperatures (Okabe's even-odd scheme)."""
    a, b = load(generator, 0, GENERATORS), load(generator, GENERATORS, GENERATORS)
    for hot in range(first, len(words) - 1, 2):
        hot_energy, cold_energy = load(energies[hot], 0, LANES), load(energies[hot + 1], 0, LANES)
        gap = load(beta_scale[hot + 1], 0, LANES) - load(beta_scale[hot], 0, LANES)
        gain = convert(gap * (cold_energy - hot_energy), np.float32)
        gain = where(gain < 0.0, where(gain > -LARGEST_POWER, gain, -LARGEST_POWER), 0.0)
        dither, a, b = next_dither(a, b)
        chance, a, b = next_chances(a, b, dither)
        accepted = chance < exp2(gain, 1.0)
        store(energies[hot], 0, where(accepted, cold_energy, hot_energy))
        store(energies[hot + 1], 0, where(accepted, hot_energy, cold_energy))
        mask, lower, upper = as_row(accepted), words[hot], words[hot + 1]
        for word in range(0, len(lower), WORDS):
            below, above = load(lower, word, WORDS), load(upper, word, WORDS)
            differences = (below ^ above) & mask
            store(lower, word, below ^ differences)
            store(upper, word, above ^ differences)
    store(generator, 0, a)
    store(generator, GENERATORS, b)


@inline
def snapshot_after(window: tuple[int, int, int], sweeps: int) -> int:
    """Which of a window's snapshots follows this many of its sweeps, or -1 for none."""
    start, spacing, _ = window
    return (sweeps - start) // spacing - 1 if sweeps > start and (sweeps - start) % spacing == 0 else -1


@inline
def is_redrawn(chains: Chains, window: tuple[int, int, int], sweep: int) -> bool:
    """Whether this sweep of a window redraws each spin, or offers it a flip."""
    if chains.schedule.rule != MIXED:
        return chains.schedule.rule == GIBBS
    start, spacing, snapshots = window
    # A nearly free spin flips on every sweep. Seen an even number of sweeps apart, it would look stuck.
    is_seen = snapshot_after(window, sweep) >= 0 and (spacing % 2 == 0 or chains.kept.shape[1] > 0)
    return is_seen or sweep % _REDRAW_EVERY == 1 or sweep == start + spacing * snapshots


@inline
def follow_schedule(schedule: Schedule, beta_scale: np.ndarray, sweep: int) -> None:
    """Set a block's temperature for this sweep of its whole run, counted from 1."""
    if len(schedule.beta_scales):
        step = (sweep - 1) // schedule.sweeps_each % len(schedule.beta_scales)
        store(beta_scale, 0, splat(schedule.beta_scales[step], LANES))


@kernel
def note_snapshot(chains: Chains, block: int, snapshot: int, snapshots: int) -> None:
    coldest, ups, kept = chains.spins[block, -1], chains.ups[block], chains.kept[block]
    stride, left = snapshots // (len(kept) + 1), snapshots - 1 - snapshot
    is_read = stride > 0 and left % stride == 0 and 0 < left // stride <= len(kept)
    size = len(coldest) - 1
    for kind in range(len(chains.partners)):
        for p in range(size):
            unlike = (
                load(coldest, p * LANES, LANES) ^ load(coldest, chains.partners[kind, p] * LANES, LANES)
            ) & 1
            at = ((kind + len(chains.levels)) * size + p) * LANES
            store(ups, at, unlike + load(ups, at, LANES) if snapshot else unlike)
    for k, level in enumerate(chains.levels):
        state = chains.spins[block, level]
        for p in range(size):
            spins, at = load(state, p * LANES, LANES), (k * size + p) * LANES
            store(ups, at, (spins & 1) + load(ups, at, LANES) if snapshot else spins & 1)
            if is_read:
                store(kept[left // stride - 1], at, spins)


@kernel
def run_chains(
    wiring: Wiring,
    terms: Terms,
    space: Workspace,
    counts: Counts,
    chains: Chains,
    moves: Moves | None,
    earlier_sweeps: int,
    bounded: bool,
    blocks: tuple[int, int],
    sweeps: tuple[int, int],
    window: tuple[int, int, int],
) -> None:
    """Take a range of blocks through a range of sweeps.

    `window` is (start, spacing, snapshots): a snapshot follows each `spacing` sweeps from sweep `start`.
    Without `moves`, their code is not compiled, which halves the wait for a first job.
    """
    snapshots, temperatures = window[2], chains.spins.shape[1]
    may_track = temperatures > 1 and (moves is None or chains.spares_moves) and terms.step < _COARSEST_TRACKED
    if moves is not None:
        scratch = new_scratch(len(wiring.order))
    for block in range(blocks[0], blocks[1]):
        how = load_terms(wiring, terms, chains.rows[block], space)
        words = chains.spins[block].reshape(temperatures, -1).view(np.uint32)
        beta_scale, generator, energies = (
            chains.beta_scale[block],
            chains.generators[block],
            chains.latest[block],
        )
        for done in range(sweeps[0] + 1, sweeps[1] + 1):
            snapshot = snapshot_after(window, done)
            is_snapshot, redraws = snapshot >= 0, is_redrawn(chains, window, done)
            follow_schedule(chains.schedule, beta_scale, earlier_sweeps + done)
            is_due = done % _REDRAW_EVERY == 1
            tracks = may_track and not is_due
            for level in range(temperatures):
                if moves is not None:  # noqa: SIM102 (numba prunes only a test that stands alone)
                    if not chains.spares_moves or (is_due and level == temperatures - 1):
                        lanes = Block(words[level], wiring, space, how, beta_scale[level], generator)
                        offer_moves(lanes, moves, chains.rows[block], earlier_sweeps + done, scratch)
                needs_energy = (is_snapshot or temperatures > 1) and not tracks
                tracked = energies[level, : LANES * tracks]
                if counts.unit:
                    scale = beta_scale[level, 0]
                    sweep_counts(words[level], wiring, counts, redraws, scale, generator, tracked)
                    if needs_energy:
                        energy_of_counts(words[level], wiring, counts, energies[level])
                    continue
                sweep(
                    words[level], wiring, space, how, bounded, redraws, beta_scale[level], generator, tracked
                )
                if needs_energy:
                    energy(words[level], wiring, space, how, energies[level])
            if temperatures > 1:
                if done % chains.renewal == 0:
                    store(words[0], words.shape[1] - WORDS, splat(np.uint32(0xFFFFFFFF), WORDS))
                _swap(words, beta_scale, energies, generator, done % 2)
            else:
                store(beta_scale, 0, load(beta_scale, 0, LANES) * load(chains.cooling, block * LANES, LANES))
            if is_snapshot:
                note_snapshot(chains, block, snapshot, snapshots)
                for level in range(temperatures):
                    for lane in range(LANES):
                        beta_energy = energies[level, lane] * math.log(2)
                        chains.energies[block, snapshot, level, CHAIN_OF_LANE[lane]] = beta_energy


@kernel
def run_moves(
    wiring: Wiring,
    terms: Terms,
    space: Workspace,
    chains: Chains,
    moves: Moves,
    block: int,
    sweeps: tuple[int, int],
) -> None:
    """Offer the moves of a range of sweeps to a block at one temperature, which is swept elsewhere."""
    how, scratch = load_terms(wiring, terms, chains.rows[block], space), new_scratch(len(wiring.order))
    words = chains.spins[block].reshape(1, -1).view(np.uint32)
    lanes = Block(words[0], wiring, space, how, chains.beta_scale[block][0], chains.generators[block])
    for done in range(sweeps[0] + 1, sweeps[1] + 1):
        offer_moves(lanes, moves, chains.rows[block], done, scratch)


@kernel
def collect_reads(
    chains: Chains, order: np.ndarray, row_starts: np.ndarray, count: int, k: int, out: np.ndarray
) -> None:
    """At the k-th level, read r of a row is its chain `r % count`: as it is now, then as it was kept."""
    rows, reads, size = out.shape
    place = np.empty(size, np.uint64)
    for p in range(size):
        place[order[p]] = p
    for row in range(rows):
        for read in range(reads):
            earlier, chain = divmod(read, count)
            block, lane = divmod(row_starts[row] + chain, LANES)
            spins = (
                chains.kept[block, earlier - 1, k * size :]
                if earlier
                else chains.spins[block, chains.levels[k]]
            )
            sample = out[row, read]
            for variable in range(size):
                sample[variable] = spins[place[variable], np.uint64(lane)] & 1
