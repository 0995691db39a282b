"""Exact draws and ln Z on disjoint paths."""

import math
from collections.abc import Iterator

import numpy as np

from spinpool_engine.analysis.paths import Paths, find_paths
from spinpool_engine.kernels.path import WIDTH, draw_chains
from spinpool_engine.run import Draws, Run, spans

_SPINS_PER_SLICE = 2**23


class ChainRun(Run):
    def slices(self) -> Iterator[None]:
        task, paths = self.task, find_paths(self.task.graph)
        assert isinstance(paths, Paths)
        self.bits = np.empty((task.rows, task.reads, task.size), np.int8)
        self.log_z = np.empty(task.rows)

        # With few rows, a row's reads are split so that they fill the lanes.
        reads_per_slice = max(_SPINS_PER_SLICE // WIDTH // max(task.size, 1), 1)
        run_length = min(math.ceil(task.reads / math.ceil(WIDTH / task.rows)), reads_per_slice)
        runs = task.rows * math.ceil(task.reads / run_length)
        terms = (task.h, task.h_rows, task.J, task.J_rows, task.beta)
        for first, end in spans(runs, WIDTH * (reads_per_slice // run_length)):
            if first:
                yield
            draw_chains(*terms, *paths, task.keys, run_length, first, end, self.bits, self.log_z)

    def draws(self) -> Draws:
        return Draws(self.bits, self.log_z)
