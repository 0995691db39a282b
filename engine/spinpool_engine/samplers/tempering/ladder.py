"""Chooses the temperatures for parallel tempering.

A small population is cooled from infinite temperature. Each step is as long as it can be while the
population's weights keep a set effective size, which is what makes about a third of all swaps succeed.
Resampling keeps trapped chains from asking for steps that equilibrium does not need.
"""

import math
from typing import NamedTuple

import numpy as np

from spinpool.model.arrays import Floats, Indices
from spinpool.model.errors import NotConverged
from spinpool_engine.kernels.block import LANES
from spinpool_engine.kernels.cooling import choose_steps, resample
from spinpool_engine.monte_carlo.diagnostics import assess
from spinpool_engine.monte_carlo.effort import DIAGNOSTIC_CHAINS, SNAPSHOTS, Effort
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble, Window
from spinpool_engine.monte_carlo.partners import find_partners
from spinpool_engine.monte_carlo.scouts import start_scouts
from spinpool_engine.slices import Slices
from spinpool_engine.task import Task

MAX_TEMPERATURES = 256
_EFFECTIVE_SHARE = 0.2
# A gap is the step in beta_scale times the fall in mean energy. One of 2 lets a third of all swaps through.
_WIDEST_GAP, _FILLED_GAP, _MOST_PIECES = 6.0, 3.0, 8
_STEP, _PROBE = Window(2, 1, 2), Window(64, 8, SNAPSHOTS)
_PILOT, _PROBES = 1, 2
_SHORT_ENOUGH = 6  # temperatures
_DENSITY = 1.5  # of a cold ladder, beside the pilot's steps


class Ladder(NamedTuple):
    scales: Floats  # [temperatures, rows], as fractions of beta, from the hottest
    levels: Indices  # those that give reads
    span: float  # in the pilot's steps

    @property
    def trip(self) -> float:
        """The mean sweeps from the top to the bottom, if energies were drawn afresh for each swap."""
        return len(self.scales) * (1 + self.span)

    @property
    def renewal(self) -> int:
        """The sweeps that it takes a state at the top to forget itself."""
        return 2 * _PROBE.spacing if self.scales[0].any() else 1


def _interpolate(ladders: Floats, at: Floats) -> Floats:
    below, above = (np.take_along_axis(ladders, way(at).astype(int), axis=0) for way in (np.floor, np.ceil))
    return below + (above - below) * (at % 1)


def find_ladders(task: Task) -> Slices[Floats]:
    """`[temperatures, rows]`, as fractions of beta from 0 to 1."""
    chains = max(DIAGNOSTIC_CHAINS, LANES // task.rows)
    pilot = VectorEnsemble(task.aside(_PILOT), Effort(chains), snapshots=_STEP.snapshots)
    rungs = [np.zeros(task.rows)]
    for _ in task.replay.each(range(MAX_TEMPERATURES), pilot, rungs):
        if rungs[-1].min() >= 1:
            break
        if len(rungs) == MAX_TEMPERATURES:
            raise NotConverged(
                f"`tempering` would need more than {MAX_TEMPERATURES} temperatures for a problem this "
                "large and cold; lower beta, or use `gibbs`, with the option `best_effort` if that "
                "does not converge"
            )
        pilot.chains.beta_scale[:, 0] = pilot.by_lane(rungs[-1])
        yield from pilot.run(_STEP)
        energies, left = np.ascontiguousarray(pilot.energies()[..., 0]), 1 - rungs[-1]
        steps = choose_steps(energies.reshape(task.rows, -1), left, _EFFECTIVE_SHARE)
        resample(pilot.chains.spins, pilot.row_starts, steps[:, None] * energies[..., -1])
        rungs.append(np.where(steps < left, rungs[-1] + steps, 1.0))

    # Rows share one number of temperatures, so those that needed fewer are given closer ones.
    ladders = np.array(rungs)
    return _interpolate(ladders, np.linspace(0, 1, len(rungs))[:, None] * (ladders < 1).sum(axis=0))


def _probe(task: Task, rungs: Floats, passes: Indices) -> Slices[None]:
    """By bisection, raise `passes` to each row's coldest rung at which plain chains, scouts too, agree."""
    chains, rows = max(DIAGNOSTIC_CHAINS, LANES // task.rows), np.arange(task.rows)
    probe = VectorEnsemble(task, Effort(chains), snapshots=SNAPSHOTS)
    probe.watch(find_partners(task, probe.order).table)
    yield from start_scouts(probe)
    starts, fails = probe.chains.spins.copy(), np.full(task.rows, len(rungs) - 1)
    while (fails - passes).max() > 1:
        middle, probe.chains.spins[...] = (passes + fails) // 2, starts
        probe.set_ladders(rungs[middle, rows][None])
        yield from probe.run(_PROBE)
        has_mixed = assess(probe, SNAPSHOTS)[1] <= 1
        passes[has_mixed], fails[~has_mixed] = middle[has_mixed], middle[~has_mixed]


def find_tops(task: Task, rungs: Floats) -> Slices[Floats]:
    """For each row, the rung at which its cold ladder may start."""
    passes = np.zeros(task.rows, np.int64)
    for _ in (
        _probe(task.aside(_PROBES, initial_states=None), rungs, passes) if len(rungs) > _SHORT_ENOUGH else ()
    ):
        yield
        if task.timer.is_up:
            break
    return passes.astype(float)


def hot_ladder(rungs: Floats, ends: Floats) -> Ladder:
    steps = math.ceil(ends.max())
    return Ladder(_interpolate(rungs, np.linspace(0, ends, steps + 1)), np.arange(steps + 1), steps)


def cold_ladder(rungs: Floats, tops: Floats, fractions: Floats) -> tuple[Ladder, Floats]:
    """Through each of `fractions[betas, rows]`, the last of which is 1. Also returns where it starts."""
    numbers = np.arange(len(rungs))
    knots = np.array(
        [np.interp(wanted, own, numbers) for wanted, own in zip(fractions.T, rungs.T, strict=True)]
    ).T
    knots = np.vstack([np.minimum(tops, knots[0]), knots])
    spans = np.diff(knots, axis=0).max(axis=1)
    counts = np.ceil(spans * min(_DENSITY, numbers[-1] / max(spans.sum(), 1)) - 1e-9).astype(int)
    counts[1:] = counts[1:].clip(1)
    pieces = [np.linspace(knots[k], knots[k + 1], count + 1)[1:] for k, count in enumerate(counts)]
    scales, levels = _interpolate(rungs, np.vstack([knots[:1], *pieces])), counts.cumsum()
    scales[levels] = fractions
    return Ladder(scales, levels, float(spans.sum())), knots[0]


def fill_gaps(ladder: Ladder, mean_energies: Floats, room: int) -> tuple[Ladder, Indices]:
    """Add temperatures where the energy falls too far for swaps, as it does where a new basin takes over.

    Returns the ladder, with at most `room` temperatures, and the old temperature nearest each new one.
    """
    gaps = -(np.diff(ladder.scales, axis=0) * np.diff(mean_energies, axis=0)).min(axis=1)
    pieces = np.where(gaps > _WIDEST_GAP, np.ceil(gaps / _FILLED_GAP).clip(1, _MOST_PIECES), 1).astype(int)
    if pieces.sum() >= min(room, MAX_TEMPERATURES):
        pieces[:] = 1
    at = np.concatenate([[0], *(gap + np.arange(1, count + 1) / count for gap, count in enumerate(pieces))])
    filled = Ladder(_interpolate(ladder.scales, at[:, None]), at.searchsorted(ladder.levels), ladder.span)
    return filled, at.round().astype(int)
