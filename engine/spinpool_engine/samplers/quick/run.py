"""Gives `auto` a small budget, and anneals if that is not enough."""

from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from spinpool.model.errors import InvalidRequest, NotConverged
from spinpool.model.progress import Progress
from spinpool_engine.kernels.jit import clock
from spinpool_engine.options import Options
from spinpool_engine.replay import NO_REPLAY
from spinpool_engine.run import Draws, Run
from spinpool_engine.samplers import anneal, auto, exact, quick
from spinpool_engine.samplers.quick.embedded import contract_chains
from spinpool_engine.samplers.spec import Sampler
from spinpool_engine.slices import Slices
from spinpool_engine.task import Task, Timer
from spinpool_engine.work import work

_EXACT_SECONDS, _MONTE_CARLO_SECONDS = 1.0, 0.3
_MONTE_CARLO_WORK = 6e8  # as `sweep_work` counts it; the seconds are for what it does not count
_FEWEST_SWEEPS, _MOST_SWEEPS, _FEWEST_CHAINS = 128, 4096, 128
_WHOLE_CHAINS_SHARE = 0.8  # of an anneal; after it, chains may break


class QuickRun(Run):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._run: Run | None = None
        self._draws: Draws | None = None

    def _task_for(self, sampler: Sampler, **options: Any) -> Task:
        shared: dict[str, Any] = {
            name: getattr(self.task.plan.options, name) for name in Options.model_fields
        }
        parsed = sampler.options.model_construct(**{**shared, "time_limit": None, **options})
        plan = replace(self.task.plan, sampler=sampler, options=parsed)
        return replace(self.task, plan=plan, timer=Timer(parsed.time_limit or np.inf))

    def _finish(self, run: Run, draws: Draws) -> None:
        draws.sampler = draws.sampler or run.task.plan.sampler
        self._draws, self.task = draws, replace(run.task, plan=self.task.plan)

    def _try_auto(self, seconds: float, **options: Any) -> Slices[None]:
        task = replace(
            self._task_for(auto.SAMPLER, **options), replay=NO_REPLAY
        )  # the clock may cut it short
        self._run = run = auto.SAMPLER.run(task)
        with suppress(NotConverged, InvalidRequest), closing(run.slices()) as slices:
            started = clock()
            for signal in slices:
                if (seconds := seconds - (clock() - started)) < 0:
                    return
                yield signal
                started = clock()
            draws = run.draws()
            if draws.diagnostics.get("converged", True):
                self._finish(run, draws)

    def slices(self) -> Slices[None]:
        task, options = self.task, self.task.plan.options
        assert isinstance(options, quick.QuickOptions)
        problem = task.plan.problem
        sweeps = int(_MONTE_CARLO_WORK / quick.sweep_work(problem, max(task.reads, _FEWEST_CHAINS)))
        if (yield from exact.suits(self._task_for(exact.SAMPLER, time_limit=_EXACT_SECONDS))):
            yield from self._try_auto(np.inf, max_sweeps=_MOST_SWEEPS)
        elif sweeps >= _FEWEST_SWEEPS:
            yield from self._try_auto(
                _MONTE_CARLO_SECONDS, max_sweeps=min(sweeps, _MOST_SWEEPS), time_limit=_MONTE_CARLO_SECONDS
            )
        if not self._draws:
            yield from self._anneal(options.num_sweeps or quick.affordable_sweeps(problem, task.reads))

    def _anneal(self, sweeps: int) -> Slices[None]:
        task, rule = self.task, {"proposal_acceptance_criteria": "Gibbs"}
        betas, start = task.beta * quick.beta_share(np.arange(1, sweeps + 1) / sweeps), {}
        if contracted := contract_chains(task):
            (chains, problem), (early, betas) = (
                contracted,
                np.split(betas, [int(_WHOLE_CHAINS_SHARE * sweeps)]),
            )
            job = {
                "problem": problem,
                "sampler": "anneal",
                "num_reads": task.reads,
                "seed": task.plan.seed ^ 1,
            }
            whole = yield from work(
                job | {"options": rule | {"beta_schedule": early}}, task.threads, replay=task.replay
            )
            start = {"initial_states": whole.samples[:, chains]}
        self._run = run = anneal.SAMPLER.run(
            self._task_for(anneal.SAMPLER, beta_schedule=betas, **rule, **start)
        )
        yield from run.slices()
        draws = run.draws()
        draws.diagnostics["num_sweeps"] = sweeps
        self._finish(run, draws)

    def progress(self) -> Progress:
        return self._run.progress() if self._run else super().progress()

    def can_stop_early(self) -> bool:
        return False

    def draws(self) -> Draws:
        assert self._draws
        return self._draws
