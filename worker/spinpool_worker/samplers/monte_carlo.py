"""What the Monte Carlo samplers share: run in ever longer rounds until the diagnostics pass."""

import math
from abc import abstractmethod
from collections.abc import Generator, Iterator
from typing import Any

from spinpool.contract.errors import NotConverged
from spinpool_plan.effort import SNAPSHOTS, choose_effort, snapshots_in, sweep_budget
from spinpool_plan.options import MonteCarloOptions
from spinpool_worker.samplers.base import Draws, Run
from spinpool_worker.samplers.diagnostics import UNASSESSED, assess
from spinpool_worker.samplers.ensemble import Ensemble, Window
from spinpool_worker.samplers.task import Task


def _fixed_window(sweeps: int) -> Window:
    if not (snapshots := snapshots_in(sweeps)):
        return Window(sweeps)
    spacing = sweeps // 2 // snapshots
    return Window(sweeps - spacing * snapshots, spacing, snapshots)


class MonteCarloRun(Run):
    name: str
    advice: str
    longest_run: float = math.inf

    def __init__(self, task: Task) -> None:
        super().__init__(task.tamed())
        assert isinstance(task.plan.options, MonteCarloOptions)
        self.options = task.plan.options
        self.effort = choose_effort(self.name, self.options, task.rows, task.reads)
        fixed = self.options.num_sweeps
        self.window = Window(SNAPSHOTS, 1, SNAPSHOTS) if fixed is None else _fixed_window(fixed)
        self.ensemble: Ensemble | None = None
        self.verdict, self.is_complete = UNASSESSED, False

    @abstractmethod
    def make_ensemble(self) -> Generator[None, None, Ensemble]: ...

    def run_round(self, ensemble: Ensemble) -> Generator[None, None, dict[str, Any]]:
        yield from ensemble.run(self.window)
        return assess(ensemble, self.window.snapshots)

    def slices(self) -> Iterator[None]:
        self.ensemble = ensemble = yield from self.make_ensemble()
        ensemble.start_from_given_states()
        budget = min(sweep_budget(self.name, self.options, ensemble.updates_per_sweep), self.longest_run)
        while True:
            self.verdict = yield from self.run_round(ensemble)
            if self.options.num_sweeps or self.verdict["converged"] or 2 * ensemble.sweeps > budget:
                break
            # All that has run so far is the next round's burn-in.
            self.window = Window(0, ensemble.sweeps // SNAPSHOTS, SNAPSHOTS)
        self.is_complete = True

    def can_stop_early(self) -> bool:
        return self.ensemble is not None and self.ensemble.sweeps > 0

    def describe_failure(self) -> str:
        return f"R-hat is {self.verdict['r_hat']:.3g}"

    def draws(self) -> Draws:
        assert self.ensemble is not None
        options, sweeps = self.options, self.ensemble.sweeps
        if not (self.verdict["converged"] or options.num_sweeps or options.time_limit or options.best_effort):
            raise NotConverged(
                f"`{self.name}` did not converge in {sweeps:,} sweeps ({self.describe_failure()}), so its "
                f"samples would not follow the Boltzmann law. {self.advice}, raise the option `max_sweeps`, "
                "or set the option `best_effort` to get them anyway"
            )
        effort = {"num_sweeps": sweeps, "chains": self.effort.chains, "timed_out": not self.is_complete}
        return Draws(self.ensemble.reads(), diagnostics=self.verdict | effort, sampler=self.name)
