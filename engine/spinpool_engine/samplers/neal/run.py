"""D-Wave's neal, held at the beta asked for.

Its defaults anneal to zero temperature, and its Metropolis updates are not ergodic on some problems, so it
runs Gibbs updates at one beta. Its kernel is called directly because that takes a 64-bit seed: the first
numbers from the 31-bit seeds of `neal.SimulatedAnnealingSampler` are nearly 0, which biases short runs.
"""

import itertools

import numpy as np
from dwave.samplers.sa.simulated_annealing import simulated_annealing

from spinpool_engine.kernels.block import LANES
from spinpool_engine.kernels.chains import note_snapshot, run_moves
from spinpool_engine.monte_carlo.effort import Effort
from spinpool_engine.monte_carlo.ensemble import Ensemble, VectorEnsemble, Window, as_spins
from spinpool_engine.monte_carlo.rounds import MonteCarloRun
from spinpool_engine.samplers.neal import METHOD
from spinpool_engine.slices import Slices, Span
from spinpool_engine.task import Task

_UPDATES_PER_CALL, _LONGEST_CALL = 2**22, 32  # the second is in sweeps


class _NealEnsemble(VectorEnsemble):
    """neal is seeded anew for each call, so its calls end at fixed sweeps wherever the slices do."""

    updates_per_slice, entry_multiple = _UPDATES_PER_CALL, LANES

    def __init__(self, task: Task, effort: Effort, snapshots: int) -> None:
        super().__init__(task, effort, snapshots=snapshots)
        self.stride = min(max(_UPDATES_PER_CALL // self.sweep_work, 1), _LONGEST_CALL)
        self._ends = [ends.tolist() for ends in np.argsort(self.wiring.order)[task.graph.edges.T]]

    def _run_blocks(self, thread: int, blocks: Span, sweeps: Span, window: Window) -> None:
        due = range(window.start + window.spacing, window.sweeps + 1, window.spacing)
        stops = sorted(
            {*range(*sweeps, self.stride), sweeps[1], *(s for s in due if sweeps[0] < s < sweeps[1])}
        )
        for block in range(*blocks):
            rows, state = self.chains.rows[block], self.chains.spins[block, 0, :-1]
            used = self.indices[block] < self.effort.chains
            groups = [np.flatnonzero(used & (rows == row)) for row in np.unique(rows[used])]
            energies = np.zeros(LANES)
            for first, stop in itertools.pairwise(stops):
                done = self.sweeps + first - sweeps[0]
                if self.moves is not None:
                    space, span = self._workspace(thread), (done, done + stop - first)
                    run_moves(self.wiring, self._terms, space, self.chains, self.moves, block, span)
                spins = np.ascontiguousarray(as_spins(state.T))
                for lanes in groups:
                    own, seed = slice(lanes[0], lanes[-1] + 1), self._seed(block, lanes[0], done)
                    energies[own] = self._sweep(rows[lanes[0]], spins[own], stop - first, seed)
                state[...] = np.uint8(255) * (spins.T > 0)
                if stop in due:
                    self.chains.energies[block, due.index(stop), 0] = self.task.beta * energies
                    note_snapshot(self.chains, block, due.index(stop), window.snapshots)

    def _seed(self, block: int, lane: int, sweeps: int) -> int:
        key = self.task.keys[self.chains.rows[block, lane]]
        return np.random.SFC64([int(key), int(self.indices[block, lane]), sweeps]).random_raw()

    def _sweep(self, row: int, spins: np.ndarray, sweeps: int, seed: int) -> np.ndarray:
        task = self.task
        terms = (
            task.h[task.h_rows[row], self.wiring.order].tolist(),
            *self._ends,
            task.J[task.J_rows[row]].tolist(),
        )
        return simulated_annealing(len(spins), *terms, sweeps, [task.beta], seed, spins, False, "Gibbs")[1]


class NealRun(MonteCarloRun):
    method = METHOD

    def make_ensemble(self) -> Slices[Ensemble]:
        yield from ()
        return _NealEnsemble(self.task, self.effort, self.window.snapshots)
