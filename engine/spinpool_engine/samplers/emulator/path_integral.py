"""z-basis measurements of `exp(-(V - Gamma sum_i sigma_x_i))`, for the emulator's transverse field."""

import numpy as np

from spinpool_engine.kernels.worldlines import Worldlines, run_worldlines
from spinpool_engine.monte_carlo.effort import Effort
from spinpool_engine.monte_carlo.ensemble import Ensemble, Window
from spinpool_engine.monte_carlo.rounds import MonteCarloRun
from spinpool_engine.samplers.emulator import PATH_INTEGRAL, EmulatorOptions, worldline_room
from spinpool_engine.slices import Slices, Span
from spinpool_engine.task import Task


class _WorldlineEnsemble(Ensemble):
    saved = (*Ensemble.saved, "_lines")

    def __init__(self, task: Task, effort: Effort, snapshots: int, rate: float) -> None:
        self._terms = task.h, task.h_rows, task.J, task.J_rows, rate
        self.updates_per_slice = int(2**20 / (1 + rate))
        super().__init__(task, effort, snapshots=snapshots)
        shape = (*self.indices.shape, task.size)
        self._lines = Worldlines(np.zeros(shape, np.uint16), np.empty((*shape, worldline_room(rate))))

    def _run_blocks(self, thread: int, blocks: Span, sweeps: Span, window: Window) -> None:
        keys = self._streams(sweeps)
        run_worldlines(self.wiring, self._terms, self.chains, self._lines, keys, blocks, sweeps, window)


class PathIntegralRun(MonteCarloRun):
    method = PATH_INTEGRAL
    clips_fields = False  # a strong field still leaves a transverse one its say

    def __init__(self, task: Task) -> None:
        """Beta is already in the task's terms."""
        super().__init__(task)
        assert isinstance(self.options, EmulatorOptions)
        self._rate = self.options.transverse_rate(task.plan.largest_beta)

    def make_ensemble(self) -> Slices[Ensemble]:
        yield from ()
        return _WorldlineEnsemble(self.task, self.effort, self.window.snapshots, self._rate)
