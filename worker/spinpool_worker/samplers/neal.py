"""D-Wave's neal, held at the beta asked for."""

from collections.abc import Iterator

import numpy as np
from dwave.samplers.sa.simulated_annealing import simulated_annealing

from spinpool_worker.samplers.base import Draws, Run, spans


class NealRun(Run):
    def slices(self) -> Iterator[None]:
        task = self.task
        sweeps = getattr(task.plan.options, "num_sweeps", None) or 1000
        self.bits = np.empty((task.rows, task.reads, task.size), np.int8)
        for row in range(task.rows):
            rng = np.random.default_rng(task.keys[row])
            terms = (task.h[task.h_rows[row]], *task.graph.edges.T, task.J[task.J_rows[row]])
            for first, end in spans(task.reads, 2**21 // (sweeps * max(task.size, 1))):
                spins = 2 * rng.integers(2, size=(end - first, task.size), dtype=np.int8) - 1
                seed = int(rng.integers(1, 2**64, dtype=np.uint64))
                simulated_annealing(len(spins), *terms, sweeps, [task.beta], seed, spins, False, "Gibbs")
                self.bits[row, first:end] = spins > 0
                yield

    def draws(self) -> Draws:
        return Draws(self.bits)
