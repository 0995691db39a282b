"""Chooses the temperatures for parallel tempering.

A small population is cooled from infinite temperature. Each step is as long as it can be while the
population's weights keep a set effective size, which is what makes about a third of all swaps succeed.
Resampling keeps trapped chains from asking for steps that equilibrium does not need.
"""

from dataclasses import replace

import numpy as np

from spinpool.model.arrays import Floats, Indices
from spinpool.model.errors import NotConverged
from spinpool_engine.kernels.block import LANES
from spinpool_engine.kernels.cooling import choose_steps, resample
from spinpool_engine.monte_carlo.effort import DIAGNOSTIC_CHAINS, Effort
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble, Window
from spinpool_engine.slices import Slices
from spinpool_engine.task import Task

MAX_TEMPERATURES = 256
_EFFECTIVE_SHARE = 0.2
# A gap is the step in beta_scale times the fall in mean energy. One of 2 lets a third of all swaps through.
_WIDEST_GAP, _FILLED_GAP, _MOST_PIECES = 6.0, 3.0, 8
_STEP = Window(2, 1, 2)


def _interpolate(ladders: Floats, at: Floats) -> Floats:
    below, above = (np.take_along_axis(ladders, way(at).astype(int), axis=0) for way in (np.floor, np.ceil))
    return below + (above - below) * (at % 1)


def find_ladders(task: Task) -> Slices[Floats]:
    """`[temperatures, rows]`, as fractions of beta from 0 to 1."""
    chains = max(DIAGNOSTIC_CHAINS, LANES // task.rows)
    pilot = VectorEnsemble(replace(task, keys=~task.keys), Effort(chains), snapshots=_STEP.snapshots)
    rungs = [np.zeros(task.rows)]
    while rungs[-1].min() < 1:
        if len(rungs) == MAX_TEMPERATURES:
            raise NotConverged(
                f"tempering would need more than {MAX_TEMPERATURES} temperatures for a problem this large "
                "and cold; use `gibbs`, with the option `best_effort` if it does not converge"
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


def fill_gaps(ladders: Floats, mean_energies: Floats, room: int) -> tuple[Floats, Indices]:
    """Add temperatures where the energy falls too far for swaps, as it does where a new basin takes over.

    Returns the ladders, with at most `room` temperatures, and the old temperature nearest each new one.
    """
    gaps = -(np.diff(ladders, axis=0) * np.diff(mean_energies, axis=0)).min(axis=1)
    pieces = np.where(gaps > _WIDEST_GAP, np.ceil(gaps / _FILLED_GAP).clip(1, _MOST_PIECES), 1).astype(int)
    if pieces.sum() >= min(room, MAX_TEMPERATURES):
        pieces[:] = 1
    at = np.concatenate([[0], *(gap + np.arange(1, count + 1) / count for gap, count in enumerate(pieces))])
    return _interpolate(ladders, at[:, None]), at.round().astype(int)
