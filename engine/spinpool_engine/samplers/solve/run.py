"""Runs the jobs that `spinpool.solving.search` asks for, and keeps the best reads."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from spinpool.model.progress import Progress
from spinpool.solving import Solution, search, usual_rounds
from spinpool_engine.run import Draws, Run
from spinpool_engine.samplers import exact
from spinpool_engine.slices import Slices
from spinpool_engine.task import Task
from spinpool_engine.work import work

_FIRST_WORK_A_SECOND, _MOST_FIRST_SWEEPS = 1e8, 500  # a first round takes a few hundredths of the time
_GROWTH, _SAFE_SHARE = 4, 0.85


class SolveRun(Run):
    """The rows of a batch are searched one after another, and share the time."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._bits = np.empty((task.rows, task.reads, task.size), np.int8)
        self._lowest = np.full(task.rows, np.inf)
        self._proofs: list[bool] = []

    def _timed_rounds(self, row: int, sweep_work: float) -> Iterator[int]:
        """Ever longer, until one fills what is left of the row's time."""
        timer, recall = self.task.timer, self.task.replay.recall
        end, now = timer.limit * (row + 1) / self.task.rows, recall(timer.used)
        sweeps = int(np.clip(_FIRST_WORK_A_SECOND * (end - now) / sweep_work, 4, _MOST_FIRST_SWEEPS))
        while True:
            yield sweeps
            started, now = now, recall(timer.used)
            fitting = int(_SAFE_SHARE * sweeps * (end - now) / max(now - started, 1e-3))
            if fitting < sweeps:
                return
            sweeps = fitting if fitting < _GROWTH**2 * sweeps else _GROWTH * sweeps

    def _search(self, row: int) -> Slices[Solution]:
        task, result = self.task, None
        h, J = task.h[task.h_rows[row]], task.J[task.J_rows[row]]
        seconds, rng = task.plan.options.time_limit, np.random.default_rng(task.keys[row])
        rounds = partial(self._timed_rounds, row) if seconds else partial(usual_rounds, effort=1 / task.rows)
        jobs = search(h, J, rounds)
        while True:
            try:
                settings = jobs.send(result)
            except StopIteration as end:
                return end.value
            if settings["sampler"] == "exact" and not (yield from exact.suits(task)):
                continue
            problem = {"h": h, "edges": task.graph.edges, "J": J}
            result = yield from work(
                settings | {"problem": problem, "seed": int(rng.integers(2**63))},
                task.threads,
                replay=task.replay,
            )
            if result.energies.min() <= self._lowest[row]:
                order = np.resize(result.energies.argsort(kind="stable"), task.reads)
                self._bits[row], self._lowest[row] = result.samples[order] > 0, result.energies.min()

    def slices(self) -> Slices[None]:
        for row in self.task.replay.each(range(self.task.rows), self._bits, self._lowest, self._proofs):
            self._proofs.append((yield from self._search(row)).is_optimal)

    def progress(self) -> Progress:
        return Progress(method="solve", share=max(self.task.timer.share, len(self._proofs) / self.task.rows))

    def can_stop_early(self) -> bool:
        return bool(self._lowest[-1] < np.inf)

    def draws(self) -> Draws:
        """The reads of each row's best round, lowest first."""
        is_complete = len(self._proofs) == self.task.rows
        return Draws(
            self._bits,
            diagnostics={"is_optimal": is_complete and all(self._proofs), "timed_out": not is_complete},
        )
