"""D-Wave's neal, held at the beta asked for.

Its defaults anneal to zero temperature, and its Metropolis updates are not ergodic on some problems, so it
runs Gibbs updates at one beta. Its kernel is called directly because that takes a 64-bit seed: the first
numbers from the 31-bit seeds of `neal.SimulatedAnnealingSampler` are nearly 0, which biases short runs.
"""

from collections.abc import Generator

import numpy as np
from dwave.samplers.sa.simulated_annealing import simulated_annealing

from spinpool_plan.effort import Effort
from spinpool_worker.kernels.block import LANES
from spinpool_worker.kernels.chains import note_snapshot
from spinpool_worker.samplers.base import Span
from spinpool_worker.samplers.ensemble import Ensemble, Window
from spinpool_worker.samplers.monte_carlo import MonteCarloRun
from spinpool_worker.samplers.task import Task


class _NealEnsemble(Ensemble):
    updates_per_slice = 2**22

    def __init__(self, task: Task, effort: Effort, snapshots: int) -> None:
        super().__init__(task, effort, np.arange(task.size), snapshots=snapshots, entry_multiple=LANES)
        self._ends = task.graph.edges.T.tolist()

    def _run_blocks(self, thread: int, blocks: Span, sweeps: Span, window: Window) -> None:
        due = range(window.start + window.spacing, window.sweeps + 1, window.spacing)
        stops = sorted({sweeps[1], *(stop for stop in due if sweeps[0] < stop < sweeps[1])})
        for block in range(*blocks):
            rows, state = self.chains.rows[block], self.chains.spins[block, 0, :-1]
            spins = np.ascontiguousarray((state.T & 2).view(np.int8) - 1)
            used = self.indices[block] < self.effort.chains
            groups = [np.flatnonzero(used & (rows == row)) for row in np.unique(rows[used])]
            sources = [self._seeds(block, lanes[0]) for lanes in groups]
            energies = np.zeros(LANES)
            for done, stop in zip([sweeps[0], *stops], stops, strict=False):
                for lanes, seeds in zip(groups, sources, strict=True):
                    own = slice(lanes[0], lanes[-1] + 1)
                    energies[own] = self._sweep(rows[lanes[0]], spins[own], stop - done, seeds.random_raw())
                state[...] = np.uint8(255) * (spins.T > 0)
                if stop in due:
                    self.chains.energies[block, due.index(stop), 0] = self.task.beta * energies
                    note_snapshot(self.chains, block, due.index(stop), window.snapshots)

    def _seeds(self, block: int, lane: int) -> np.random.BitGenerator:
        key = self.task.keys[self.chains.rows[block, lane]]
        return np.random.SFC64([int(key), int(self.indices[block, lane]), self.sweeps])

    def _sweep(self, row: int, spins: np.ndarray, sweeps: int, seed: int) -> np.ndarray:
        task = self.task
        terms = (task.h[task.h_rows[row]].tolist(), *self._ends, task.J[task.J_rows[row]].tolist())
        return simulated_annealing(len(spins), *terms, sweeps, [task.beta], seed, spins, False, "Gibbs")[1]


class NealRun(MonteCarloRun):
    name, advice = "neal", "Use `auto`"

    def make_ensemble(self) -> Generator[None, None, Ensemble]:
        yield from ()
        return _NealEnsemble(self.task, self.effort, self.window.snapshots)
