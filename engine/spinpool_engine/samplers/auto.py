"""Picks a sampler from the graph and the work. Where `gibbs` is slow, it weighs the others against it."""

import math
from typing import TYPE_CHECKING, cast

from spinpool.model.errors import NotConverged, TooLarge
from spinpool.model.progress import Progress
from spinpool_engine.options import MonteCarloOptions
from spinpool_engine.run import Draws, Run
from spinpool_engine.samplers import chain, exact, gibbs, tempering
from spinpool_engine.samplers.spec import Sampler
from spinpool_engine.slices import Slices

if TYPE_CHECKING:
    from spinpool_engine.monte_carlo.rounds import MonteCarloRun
    from spinpool_engine.samplers.tempering.run import TemperingRun
    from spinpool_engine.task import Task

_FIRST_GIBBS_SWEEPS, _GIBBS_SWEEPS = 2**9, 2**13  # before any rival is tried, and for chains that are stuck
_TEMPERING_SWEEPS = 2**13  # the plain ones that take as long as a quick run of `tempering`
_WORK_PER_ENTRY, _LAST_RESORT_ENTRIES = 16, 2**34


class AutoRun(Run):
    def __init__(self, task: "Task", may_be_exact: bool = True) -> None:
        super().__init__(task)
        self._may_be_exact = may_be_exact and not task.couplings.matrix
        self._samplers: dict[Run, Sampler] = {}
        self._running: Run | None = None
        self._best: Run | None = None  # whose draws would be returned now
        self._advice = tempering.METHOD.advice

    def _start(self, sampler: Sampler) -> Run:
        sampler.check(self.task.plan)
        self._running = run = sampler.run(self.task)
        self._samplers[run] = sampler
        return run

    def _leave_to(self, sampler: Sampler) -> Slices[None]:
        self._best = self._start(sampler)
        yield from self._best.slices()

    def slices(self) -> Slices[None]:
        if self._may_be_exact and chain.suits(self.task):
            return (yield from self._leave_to(chain.SAMPLER))
        entries, is_cheap = (
            (yield from exact.work_for(self.task)) if self._may_be_exact else (math.inf, False)
        )
        if is_cheap:
            return (yield from self._leave_to(exact.SAMPLER))
        if self.task.plan.options.log_z:
            return (yield from self._leave_to(tempering.SAMPLER))
        is_possible = entries <= _LAST_RESORT_ENTRIES and not self.task.plan.options.time_limit
        return (yield from self._race(_WORK_PER_ENTRY * entries if is_possible else math.inf))

    def _race(self, exact_work: float) -> Slices[None]:
        """Round by round, the sampler that seems to need the least work goes on."""
        self._best = first = cast("MonteCarloRun", self._start(gibbs.SAMPLER))
        first.longest_vain_run, first.longest_unassisted_run = _GIBBS_SWEEPS, _GIBBS_SWEEPS // 2
        yield from first.go_on()
        runs, has_rival = [first], False
        while not (runs[0].verdict["converged"] or first.options.num_sweeps or self.task.timer.is_up):
            runs.sort(key=lambda run: run.work_ahead if run.can_go_on else math.inf)
            ahead = runs[0].work_ahead if runs[0].can_go_on else math.inf
            is_settled = first.sweeps >= _FIRST_GIBBS_SWEEPS or not first.can_go_on
            if is_settled and exact_work < ahead:
                return (yield from self._leave_to(exact.SAMPLER))
            is_slow = ahead > _TEMPERING_SWEEPS * first.plain_work
            if is_settled and is_slow and not (has_rival or (first.can_go_on and first.trend.is_closing_in)):
                runs, has_rival = runs + (yield from self._rivals(first)), True
            elif ahead == math.inf:
                break
            else:
                self._running = runs[0]
                yield from runs[0].go_on()
                self._best = min(runs, key=lambda run: (not run.verdict["converged"], run.trend.excess))
        for run in runs:
            run.advice = self._advice
        return None

    def _rivals(self, first: "MonteCarloRun") -> Slices[list["MonteCarloRun"]]:
        """Tempering, from the states and the findings of the first run, unless it plainly could not end."""
        try:
            second = cast("TemperingRun", self._start(tempering.SAMPLER))
            yield from second.lay_out()
        except (NotConverged, TooLarge):
            self._advice = (
                "ask for the sampler `gibbs`, which runs longer (the problem is too large for `tempering`)"
            )
            return []
        assert first.ensemble is not None
        second.source = first.ensemble, second.scan.rows[-1], -1, second.effort.chains
        self._advice = second.advice
        if len(second.scan.rows) == 1:
            second.search = first.search
        return [second] * (second.fewest_sweeps <= second.budget)

    def progress(self) -> Progress:
        if (run := self._running) not in self._samplers:
            return Progress(method="analysing the graph")
        return run.progress().model_copy(update={"method": self._samplers[run].name})

    def can_stop_early(self) -> bool:
        return self._best is not None and self._best.can_stop_early()

    def draws(self) -> Draws:
        assert self._best is not None
        draws = self._best.draws()
        draws.sampler, self.task = self._samplers[self._best], self._best.task
        return draws


SAMPLER = Sampler(
    "auto",
    None,
    "Picks a sampler for you: an exact one if that is quick, and otherwise `gibbs` or `tempering`, "
    "whichever converges sooner.",
    AutoRun,
    MonteCarloOptions,
    gives_log_z=True,
    limits={"exact_table_entries": exact.AUTO_ENTRIES},
)
