"""Simulated annealing on the caller's schedule, by the caller's rule."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spinpool.model.arrays import Floats
from spinpool.model.progress import Progress
from spinpool_engine.kernels.chains import GIBBS, METROPOLIS, Schedule
from spinpool_engine.kernels.settling import settle
from spinpool_engine.monte_carlo.effort import Effort
from spinpool_engine.monte_carlo.ensemble import LARGEST_SUM, VectorEnsemble, Window
from spinpool_engine.monte_carlo.solo import (
    MOST_SOLO_CHAINS,
    DenseEnsemble,
    SparseEnsemble,
    cheapest_ensemble,
)
from spinpool_engine.run import Draws, Run
from spinpool_engine.samplers.anneal.options import AnnealOptions
from spinpool_engine.samplers.anneal.run import COLD_LARGEST_SUM, AnnealRun, usual_betas
from spinpool_engine.slices import Slices, Span
from spinpool_engine.task import Task

_HOTTEST = 1e-25  # as a share of the coldest beta; kernels may divide by it
_COLDEST = 1e15  # beta times the largest field; float64 can tell no colder one from it
# Beta times a usual field. On a dense graph one flip unsettles every spin, so skipping them pays later.
_MELTING, _SETTLING, _DENSE_SETTLING = 1.5, 40.0, 4000.0
_MANY_CHAINS, _LONG_RUN = 32, 20_000  # for a change of kernel to pay; the second in updates of a chain
_DENSE_DEGREE, _MOST_HOT_DEGREE = 110, 1500  # between them, blocks of 64 win only while it is hot


def start(task: Task) -> Run:
    assert isinstance(task.plan.options, AnnealOptions)
    return ScheduledRun(task) if task.plan.options.has_schedule else AnnealRun(task)


class _SettlingEnsemble(VectorEnsemble):
    def _run_blocks(self, thread: int, blocks: Span, sweeps: Span, window: Window) -> None:
        earlier = self.sweeps - sweeps[0]
        settle(self.wiring, self._terms, self._workspace(thread), self.chains, earlier, blocks, sweeps)


class _Stage(NamedTuple):
    """A stretch of the schedule, and the kernel for it if the usual choice would be a poor one."""

    betas: Floats
    kind: type[VectorEnsemble] | None = None


def _stages(task: Task, betas: Floats, sweeps: int) -> list[_Stage]:
    """Kernels that pay for each flip are slow while nearly every spin flips, and the others once few do."""
    if task.couplings.sets > 1 or task.rows * task.reads < _MANY_CHAINS or sweeps * task.size < _LONG_RUN:
        return [_Stage(betas)]
    usual_field = np.sqrt((np.vdot(task.h, task.h) / len(task.h) + 2 * np.vdot(task.J, task.J)) / task.size)
    degree, scaled = 2 * task.couplings.count / task.size, betas * usual_field
    is_dense = degree > _DENSE_DEGREE
    is_cold = (scaled > (_DENSE_SETTLING if is_dense else _SETTLING)) & (np.diff(betas, append=np.inf) >= 0)
    cold = len(betas) - np.logical_and.accumulate(is_cold[::-1]).sum()
    hot = np.logical_and.accumulate(scaled < _MELTING).sum() * (is_dense and degree < _MOST_HOT_DEGREE)
    stages = map(_Stage, np.split(betas, [hot, cold]), (VectorEnsemble, None, _SettlingEnsemble))
    return [stage for stage in stages if len(stage.betas)]


class ScheduledRun(Run):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        assert isinstance(task.plan.options, AnnealOptions)
        self._options = options = task.plan.options
        self._length = options.num_betas * options.num_sweeps_per_beta
        self._rounds = 1 if options.reinitialize_state else task.reads
        self._ensemble: VectorEnsemble | None = None
        self._earlier_sweeps = 0  # of other stages
        # Where each read starts from the one before, all but the last.
        self._earlier_reads = np.empty((task.rows, self._rounds - 1, task.size), np.int8)

    def _usual_range(self) -> tuple[float, float]:
        hot, cold, _ = usual_betas(self.task)
        return hot.min(), cold.max()

    def _begin(self, stage: _Stage) -> VectorEnsemble:
        options, gains = self._options, self._options.h_gain_schedule
        largest_gain = 1 if gains is None else np.abs(gains).max(initial=0)  # it sets the kernels' ranges
        coldest = max(float(stage.betas.max(initial=0)), 1e-200)
        task = replace(
            self.task,
            keeps_order=True,
            beta=coldest,
            reads=self.task.reads // self._rounds,
            keys=self.task.keys + np.uint64(self._sweeps),
            h=self.task.h * largest_gain,
        )
        # Where a stage ends far colder than it starts, rounding merely breaks ties.
        cooling = coldest / max(float(stage.betas.min(initial=coldest)), 1e-200)
        effort, largest_sum = Effort(task.reads), min(LARGEST_SUM * cooling, COLD_LARGEST_SUM)
        if stage.kind:
            ensemble = stage.kind(task, effort, largest_sum=largest_sum)
        else:
            sweeps = max(len(stage.betas) * options.num_sweeps_per_beta * self._rounds, 1)
            ensemble = cheapest_ensemble(task, effort, effort, sweeps, 0, largest_sum)
        if isinstance(ensemble, DenseEnsemble):
            ensemble.always_redraws = False
        elif (
            task.rows * task.reads <= MOST_SOLO_CHAINS
        ):  # at any beta, as its fields drift no more than neal's
            ensemble = SparseEnsemble(task, effort)
        rule = GIBBS if options.proposal_acceptance_criteria == "Gibbs" else METROPOLIS
        scales = np.maximum(stage.betas / coldest, _HOTTEST)
        schedule = Schedule(scales, options.num_sweeps_per_beta, rule, options.randomize_order)
        ensemble.chains = ensemble.chains._replace(schedule=schedule)
        if before := self._ensemble:
            places = np.argsort(before.order)[ensemble.order]
            ensemble.chains.spins[:, :, :-1] = before.chains.spins[:, :, places]
        else:
            ensemble.start_from_given_states()
        self._earlier_sweeps, self._ensemble = self._sweeps, ensemble
        return ensemble

    def _anneal(self, ensemble: VectorEnsemble, betas: Floats) -> Slices[None]:
        gains, each = self._options.h_gain_schedule, self._options.num_sweeps_per_beta
        if gains is None or not len(gains):
            yield from ensemble.run(Window(len(betas) * each))
            return
        changes = np.r_[0, np.flatnonzero(np.diff(gains)) + 1, len(gains)]
        for number in self.task.replay.each(range(len(changes) - 1), ensemble):
            first, end = changes[number : number + 2]
            ensemble.change_fields(self.task.h * gains[first])
            yield from ensemble.run(Window(int(end - first) * each))

    def slices(self) -> Slices[None]:
        options, task = self._options, self.task
        betas = np.minimum(options.betas(self._usual_range), _COLDEST / max(task.largest_field, 1e-80))
        stages = [_Stage(betas, SparseEnsemble if options.randomize_order else None)]
        if options.reinitialize_state and options.h_gain_schedule is None and not options.randomize_order:
            stages = _stages(task, betas, self._length)
        for stage in stages:
            ensemble = self._begin(stage)
            for read in task.replay.each(range(self._rounds - 1), ensemble, self._earlier_reads):
                yield from self._anneal(ensemble, stage.betas)
                self._earlier_reads[:, read] = ensemble.reads()[:, 0]
                yield
            yield from self._anneal(ensemble, stage.betas)

    @property
    def _sweeps(self) -> int:
        return self._earlier_sweeps + self._ensemble.sweeps if self._ensemble else 0

    def progress(self) -> Progress:
        share = max(self._sweeps / max(self._length * self._rounds, 1), self.task.timer.share)
        return Progress(method="anneal", num_sweeps=self._sweeps, share=min(share, 1))

    def can_stop_early(self) -> bool:
        return self._ensemble is not None

    def draws(self) -> Draws:
        assert self._ensemble
        bits, sweeps = self._ensemble.reads(), self._sweeps // self._rounds
        return Draws(
            np.concatenate([self._earlier_reads, bits], axis=1) if self._rounds > 1 else bits,
            diagnostics={"num_sweeps": sweeps, "timed_out": sweeps < self._length},
        )
