"""The Monte Carlo half of `auto`: Gibbs, then tempering if Gibbs does not mix."""

from collections.abc import Iterator

from spinpool.model.errors import NotConverged, TooLarge
from spinpool_engine.monte_carlo.gibbs import GibbsRun
from spinpool_engine.monte_carlo.rounds import MonteCarloRun
from spinpool_engine.monte_carlo.tempering import TemperingRun
from spinpool_engine.run import Draws, Run
from spinpool_engine.task import Task

_GIBBS_SWEEPS = 2**13


class EscalatingRun(Run):
    def __init__(self, task: Task) -> None:
        first = GibbsRun(task)
        first.longest_vain_run, first.longest_unassisted_run = _GIBBS_SWEEPS, _GIBBS_SWEEPS // 2
        super().__init__(first.task)
        self._runs: list[MonteCarloRun] = [first]

    def slices(self) -> Iterator[None]:
        first = self._runs[0]
        yield from first.slices()
        if first.verdict["converged"] or first.options.num_sweeps:
            return
        self._runs.append(TemperingRun(self.task))
        self._runs[-1].search = first.search
        try:
            yield from self._runs[-1].slices()
        except (NotConverged, TooLarge):
            first.advice = "It is too large for `tempering`. Name `gibbs` for a longer run"

    def can_stop_early(self) -> bool:
        return self._runs[0].can_stop_early()

    def draws(self) -> Draws:
        return next(run for run in self._runs[::-1] if run.can_stop_early()).draws()
