"""Simulated annealing on the Gibbs kernel, with a schedule scaled to each row."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spinpool.model.arrays import Floats, Spins
from spinpool.model.progress import Progress
from spinpool_engine.couplings import sum_at_ends
from spinpool_engine.energies import energies_of
from spinpool_engine.kernels.counting import LARGEST_BYTE, LARGEST_COUNT
from spinpool_engine.monte_carlo.counting import unit_of
from spinpool_engine.monte_carlo.effort import Effort
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble, Window
from spinpool_engine.monte_carlo.solo import DenseEnsemble, cheapest_ensemble
from spinpool_engine.options import SweepOptions
from spinpool_engine.run import Draws, Run
from spinpool_engine.samplers.anneal.options import DEFAULT_SWEEPS
from spinpool_engine.slices import Slices
from spinpool_engine.task import Task

COLD_LARGEST_SUM = 1e8
_FIRST_TIMED_SWEEPS = 16
QUENCH_SWEEPS = 3
_RARE_FLIP = 5.0  # nats; a search loses nothing if costlier flips are as likely as this one
_WEAK_QUANTILES = np.array([[0.25], [0.05]])


def _small_terms(terms: Floats) -> Floats:
    """`[quantiles, rows]`, of the sizes that are not zero; infinity where all are."""
    sizes = np.full((len(terms), terms.shape[1] + 1), np.inf)
    np.abs(terms, out=sizes[:, 1:])
    sizes.sort(axis=1)
    zeros = (terms == 0).sum(axis=1)
    return sizes[np.arange(len(sizes)), zeros + ((terms.shape[1] - zeros) * _WEAK_QUANTILES).astype(int)]


def usual_betas(task: Task) -> tuple[Floats, Floats, Floats]:
    """Where the most strongly coupled spin starts to freeze, where weak terms have, and a final quench."""
    strongest = np.sqrt(sum_at_ends(task.J**2, task.graph).max(axis=1, initial=0))[task.J_rows]
    sizes = np.minimum(_small_terms(task.h)[:, task.h_rows], _small_terms(task.J)[:, task.J_rows])
    weak, weakest = np.where(sizes < np.inf, np.maximum(sizes, 1e-15 * strongest + 1e-150), 1.0)
    cold = 2.5 / weak
    return 1 / np.maximum(strongest / 1.2, 1 / cold), cold, 100 / weakest


def annealing_ensemble(task: Task, effort: Effort, sweeps: int, hottest: float) -> VectorEnsemble:
    """Only the last sweeps are as cold as the task's beta, and there rounding merely breaks ties."""
    ensemble = cheapest_ensemble(task, effort, effort, sweeps, 0, COLD_LARGEST_SUM)
    if isinstance(ensemble, DenseEnsemble):
        ensemble.always_redraws = False
    elif 2 * hottest * LARGEST_COUNT * unit_of(task, LARGEST_BYTE) > _RARE_FLIP:
        ensemble.largest_count = LARGEST_BYTE
    return ensemble


class AnnealRun(Run):
    """With a time limit it anneals again and again, each time twice as slowly, and keeps each read's best."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        assert isinstance(task.plan.options, SweepOptions)
        self._options = task.plan.options
        self._best: Spins | None = None
        self._ensemble: VectorEnsemble | None = None
        self._sweeps, self._is_complete = 0, False

    def _lengths(self) -> Iterator[int]:
        longest = self._options.num_sweeps
        if self._options.time_limit is not None:
            lengths = (_FIRST_TIMED_SWEEPS << doublings for doublings in itertools.count())
            yield from itertools.takewhile(lambda length: not longest or 2 * length <= longest, lengths)
        yield longest or DEFAULT_SWEEPS

    def _keep_best(self, bits: Spins) -> Slices[None]:
        if self._best is not None:
            task = self.task
            terms = task.h, task.h_rows, task.graph.edges, task.J, task.J_rows
            before = yield from energies_of(2 * self._best - 1, "SPIN", terms, task.threads)
            was_better = before < (yield from energies_of(2 * bits - 1, "SPIN", terms, task.threads))
            bits[was_better] = self._best[was_better]
        self._best = bits

    def slices(self) -> Slices[None]:
        hot, cold, frozen = usual_betas(self.task)
        coldest = frozen.max()
        self.task = replace(self.task, beta=coldest).with_clipped_fields()
        effort, sweeps = Effort(self.task.reads), self._options.num_sweeps or DEFAULT_SWEEPS
        self._ensemble = ensemble = annealing_ensemble(self.task, effort, sweeps, hot.min())
        if self._options.initial_states is not None:
            ensemble.start_from_given_states()
            yield from self._keep_best(ensemble.reads())
            hot = np.sqrt(hot * cold)  # hot enough to move, but not to forget the start

        beta_scale, cooling = ensemble.chains.beta_scale[:, 0], ensemble.chains.cooling
        for length in self._lengths():
            quench = min(QUENCH_SWEEPS, length)
            beta_scale[...] = ensemble.by_lane(hot / coldest)
            cooling[...] = ensemble.by_lane((cold / hot) ** (1 / max(length - quench, 1)))
            yield from ensemble.run(Window(length - quench))
            beta_scale[...], cooling[...] = ensemble.by_lane(frozen / coldest), 1
            yield from ensemble.run(Window(quench))
            yield from self._keep_best(ensemble.reads())
            self._sweeps = length
        self._is_complete = True

    def progress(self) -> Progress:
        sweeps, options = self._ensemble.sweeps if self._ensemble else 0, self._options
        share = (
            self.task.timer.share if options.time_limit else sweeps / (options.num_sweeps or DEFAULT_SWEEPS)
        )
        return Progress(method="anneal", num_sweeps=sweeps, share=share)

    def can_stop_early(self) -> bool:
        return self._sweeps > 0

    def draws(self) -> Draws:
        assert self._best is not None
        return Draws(self._best, diagnostics={"num_sweeps": self._sweeps, "timed_out": not self._is_complete})
