"""What the Monte Carlo samplers share: run in ever longer rounds until the diagnostics pass."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from spinpool.model.caching import cached_property
from spinpool.model.errors import NotConverged
from spinpool.model.progress import Progress
from spinpool_engine.monte_carlo.clusters import bonds_of, clusters_help
from spinpool_engine.monte_carlo.diagnostics import UNASSESSED, assess
from spinpool_engine.monte_carlo.effort import (
    DIAGNOSTIC_CHAINS,
    LANES,
    SNAPSHOTS,
    Effort,
    Method,
    snapshots_in,
)
from spinpool_engine.monte_carlo.ensemble import Ensemble, VectorEnsemble, Window, plain_block_work
from spinpool_engine.monte_carlo.pilot import narrow, widen
from spinpool_engine.monte_carlo.scouts import add_scouts, start_scouts
from spinpool_engine.monte_carlo.search import Search
from spinpool_engine.monte_carlo.trend import Trend
from spinpool_engine.options import MonteCarloOptions
from spinpool_engine.run import Draws, Run
from spinpool_engine.slices import Slices
from spinpool_engine.task import Task

_STIFF_BOND = 1.2  # beta times a coupling
_PLAIN_SWEEPS = 128
# A trend may end a run only after a second or two of work, and after moves have had their chance.
_PATIENCE, _ASSISTED_ROUNDS = 2**32, 4
_TRIAL = 0
_EASY_EXCESS = 0.6


def _window(sweeps: int, watched: int, snapshots: int) -> Window:
    """A round with its snapshots spread over the last `watched` sweeps."""
    spacing = watched // snapshots if snapshots else 1
    return Window(sweeps - spacing * snapshots, spacing, snapshots)


class MonteCarloRun(Run):
    method: Method
    clips_fields, may_flip_clusters = True, False
    longest_unassisted_run = 2**14  # for chains that are slow, but not stuck
    longest_vain_run: float = math.inf  # for chains that are stuck

    def __init__(self, task: Task) -> None:
        super().__init__(task.with_clipped_fields() if self.clips_fields else task)
        assert isinstance(task.plan.options, MonteCarloOptions)
        self.options = task.plan.options
        self.effort = self.method.effort(self.options, task.rows, task.reads)
        self.advice = self.method.advice
        sweeps = self.options.num_sweeps or 2 * SNAPSHOTS
        self.window = _window(sweeps, sweeps // 2, snapshots_in(self.options.num_sweeps))
        self.ensemble: Ensemble | None = None
        self.search, self.may_be_assisted = Search(self.task), True
        self.verdict, self.alarms, self.trend = UNASSESSED, np.zeros(task.rows, bool), Trend()
        self.can_go_on, self.is_in_vain = True, False
        self._work = self._assisted_rounds = 0
        self._effort_after_pilot, self._excess = (
            self.method.effort_after_pilot(self.options, task.reads),
            math.inf,
        )

    @abstractmethod
    def make_ensemble(self) -> Slices[Ensemble]: ...

    @property
    def sweeps(self) -> int:
        return self.ensemble.sweeps if self.ensemble else 0

    @property
    def updates_per_sweep(self) -> int:
        assert self.ensemble is not None
        return int(self.ensemble.chains.spins.size * self.widening)

    @property
    def widening(self) -> float:
        """How many times as many chains will give the reads as are running now."""
        return self.effort.chains / self.ensemble.effort.chains if self.ensemble else 1

    @property
    def budget(self) -> float:
        """In sweeps."""
        return self.method.sweep_budget(self.options, self.updates_per_sweep)

    @property
    def fewest_sweeps(self) -> float:
        return 0

    @cached_property
    def _block_work(self) -> int:
        return plain_block_work(self.task)

    @property
    def plain_work(self) -> int:
        """Of one sweep of its chains, at one temperature and with no moves."""
        return self.effort.lanes(self.task.rows) // LANES * self._block_work

    @property
    def work_per_sweep(self) -> float:
        assert self.ensemble is not None
        return self.ensemble.work_per_sweep * self.widening

    @property
    def work_ahead(self) -> float:
        """A guess. The excess of slow chains halves with each round; that of frozen ones has a ceiling."""
        return self.sweeps * self.work_per_sweep * self.trend.excess**1.5

    def run_round(self, ensemble: Ensemble) -> Slices[dict[str, Any]]:
        yield from ensemble.run(self.window)
        verdict, excesses, surprise = assess(ensemble, self.window.snapshots)
        self.alarms, self._work = excesses > 1, self._work + self.window.sweeps * ensemble.work_per_sweep
        self._excess = float(excesses.max())
        self.trend.note(verdict["r_hat"], self._excess, surprise * self.widening)
        return verdict

    def slices(self) -> Slices[None]:
        while self.can_go_on:
            yield from self.go_on()

    def go_on(self) -> Slices[None]:
        """One more round."""
        if self.ensemble is None:
            yield from self._begin()
            return
        ensemble = self.ensemble
        if self._effort_after_pilot and ensemble.sweeps >= _PLAIN_SWEEPS:
            self.effort, self._effort_after_pilot = self._effort_after_pilot, None
            yield from narrow(ensemble)
        # Clusters join frozen basins only where no fields pin them.
        may_be_freed = self.trend.is_stuck and self.task.beta * np.abs(self.task.h).sum(axis=1).max() < 1
        has_clusters = (may_be_freed or ensemble.sweeps >= _PLAIN_SWEEPS) and self._start_clusters(ensemble)
        is_assisted = not (has_clusters and may_be_freed) and self.needs_assistance(ensemble)
        is_assisted = self.may_be_assisted and (is_assisted or ensemble.move_time > 0)
        self._assisted_rounds += is_assisted
        yield from self.prepare_round(ensemble, is_assisted)
        yield from self._judge_round(ensemble)

    def _begin(self) -> Slices[None]:
        self.ensemble = ensemble = yield from self.make_ensemble()
        ensemble.start_from_given_states()
        if self._needs_partners(ensemble):
            ensemble.watch(self.search.partners.table)
        if self.options.num_sweeps:
            yield from self._run_as_told(ensemble)
            self.can_go_on = False
            return
        for _ in start_scouts(ensemble):
            yield
            if self.task.timer.is_up:  # with scouts missing, there can be no verdict
                yield from ensemble.run(Window(1))
                self.can_go_on = False
                return
        yield from self._judge_round(ensemble)

    def _needs_partners(self, ensemble: Ensemble) -> bool:
        """Strong bonds can let every spin flip and still conserve something, such as a number of kinks."""
        is_judged = self.window.snapshots > 0 and self.effort.chains >= DIAGNOSTIC_CHAINS // 2
        if self.options.num_sweeps and self.task.couplings.matrix:  # left to its trial, which has the graph
            return False
        is_stiff = is_judged and self.task.beta * self.task.couplings.largest > _STIFF_BOND
        return is_stiff and self.search.has_room(ensemble)

    def _judge_round(self, ensemble: Ensemble) -> Slices[None]:
        self.verdict = yield from self.run_round(ensemble)
        if self.verdict["converged"] and self.widening > 1:
            yield from widen(ensemble, self.effort)
            self.window = Window(0, math.ceil(self.window.spacing * self.share_needed), SNAPSHOTS)
            self.verdict = yield from self.run_round(ensemble)
        budget, options = self.budget, self.options
        if self.trend.is_stuck:
            budget = min(budget, self.longest_vain_run)
        if self._work > _PATIENCE and not options.has_own_end:
            rounds = math.log2(max(budget / self.sweeps, 1))
            has_tried = self._assisted_rounds >= _ASSISTED_ROUNDS
            self.is_in_vain |= self.fewest_sweeps > budget or (has_tried and self.trend.rules_out(rounds))
        self.can_go_on = not (self.verdict["converged"] or self.is_in_vain) and 2 * self.sweeps <= budget

    @property
    def share_needed(self) -> float:
        """Of a pilot's last round, for its copies to pass too. More chains are held to tighter limits."""
        return max(self._excess / _EASY_EXCESS, 0.5)

    def needs_assistance(self, ensemble: Ensemble) -> bool:
        is_slow = ensemble.sweeps >= self.longest_unassisted_run and not ensemble.clusters
        return self.trend.is_stuck or is_slow

    def _start_clusters(self, ensemble: Ensemble) -> bool:
        """They cost a few sweeps each, so they are considered once plain sweeps have had their chance."""
        if not (self.may_flip_clusters and self.may_be_assisted):
            return False
        self.may_flip_clusters, order = False, ensemble.wiring.order
        if self.search.has_room(ensemble) and clusters_help(self.task, order, self.search.partners):
            ensemble.clusters = bonds_of(self.task, order)
            ensemble.watch(self.search.partners.table)  # a cluster makes each of its spins look lively
        return ensemble.clusters is not None

    def prepare_round(self, ensemble: Ensemble, is_assisted: bool) -> Slices[None]:
        """All that has run so far is the next round's burn-in, unless the moves change."""
        sweeps = ensemble.sweeps
        self.window = _window(sweeps, sweeps, SNAPSHOTS)
        if is_assisted and isinstance(ensemble, VectorEnsemble) and self.search.has_room(ensemble):
            rows = np.flatnonzero(self.alarms | ~self.alarms.any())
            yield from self.search.assist(
                ensemble, rows, sweeps, ensemble.move_time > 0 and self.trend.has_gained
            )
            self.window = _window(sweeps, sweeps * 3 // 4, SNAPSHOTS)
        else:
            yield from add_scouts(ensemble, rounds=(sweeps // (2 * SNAPSHOTS)).bit_length())

    def _run_as_told(self, ensemble: Ensemble) -> Slices[None]:
        """Its reads must start as the caller expects, so scouts are tried in a small run of their own."""
        verdict = yield from self.run_round(ensemble)
        if verdict["converged"] and self.task.may_have_basins.any():
            self.verdict = verdict | {"converged": None}
            most = 2 * max(ensemble.sweeps, 64) - 1
            trial = type(self)(self.task.aside(_TRIAL, num_sweeps=None, initial_states=None, max_sweeps=most))
            trial.effort, trial.may_be_assisted = (
                Effort(max(DIAGNOSTIC_CHAINS, LANES // self.task.rows)),
                False,
            )
            yield from trial.slices()
            if not trial.verdict["converged"]:
                verdict = trial.verdict
        self.verdict = verdict

    def progress(self) -> Progress:
        """Where chains are merely slow, their excess over the limits halves as the run doubles."""
        sweeps, fixed = self.sweeps, self.options.num_sweeps
        share = max(sweeps / fixed if fixed else 1 / self.trend.excess, self.task.timer.share)
        return Progress(method=self.method.name, num_sweeps=sweeps, r_hat=self.verdict["r_hat"], share=share)

    def can_stop_early(self) -> bool:
        return self.sweeps > 0

    def describe_failure(self) -> str:
        return f"R-hat, which is 1 when the chains agree, is {self.verdict['r_hat']:.3g}"

    def draws(self) -> Draws:
        assert self.ensemble is not None
        options, sweeps = self.options, self.ensemble.sweeps
        if not (self.verdict["converged"] or options.num_sweeps or options.time_limit or options.best_effort):
            outlook = " It stopped early, because at its pace it would have run out of sweeps."
            raise NotConverged(
                f"`{self.method.name}` did not converge in {sweeps:,} sweeps, so its samples would not "
                f"follow the Boltzmann distribution. {self.describe_failure()}."
                f"{outlook * (2 * sweeps <= self.budget)} You can {self.advice}, allow more sweeps with the "
                "option `max_sweeps`, or set the option `best_effort` to get the samples anyway"
            )
        effort = {
            "num_sweeps": sweeps,
            "chains": self.effort.chains,
            "adaptive": not options.num_sweeps,
            "assisted": self.ensemble.is_assisted,
            "timed_out": self.can_go_on or self.verdict is UNASSESSED,
        }
        return Draws(self.ensemble.reads(), diagnostics=self.verdict | effort)
