"""A job from its request to its result. An engine and a worker both run this."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from spinpool.model.errors import NoWorker
from spinpool.model.progress import Progress
from spinpool.model.request import JobRequest
from spinpool.model.result import Result
from spinpool_engine.assemble import assemble
from spinpool_engine.kernels.jit import clock
from spinpool_engine.plan import Plan, make_plan, may_expand
from spinpool_engine.replay import NO_REPLAY, Replay
from spinpool_engine.run import Run
from spinpool_engine.samplers.spec import CPU
from spinpool_engine.slices import LONG_STEPS, Slices, finish
from spinpool_engine.task import Journal, make_task

_LARGE_GRAPH, _MANY_SPINS = 2**16, 2**22


def _is_large(plan: Plan) -> bool:
    problem = plan.request.target
    spins = plan.problem.num_rows * plan.request.num_reads * problem.num_variables
    couplings = problem.couplings.size * np.size(plan.request.beta)
    return problem.num_variables + couplings > _LARGE_GRAPH or spins > _MANY_SPINS


class Monitor:
    """Lets another thread see how a job is doing, and stop it."""

    def __init__(self) -> None:
        self.read: Callable[[], Progress] = partial(Progress, method="setting up")
        self.run: Run | None = None
        self.must_stop = False

    def stop(self) -> None:
        """As soon as it has a best so far."""
        self.must_stop = True

    def best_so_far(self) -> Result | None:
        """For a job whose slices were broken off."""
        run = self.run
        return finish(assemble(run.task, run.draws())) if run and run.has_best else None


def work(
    fields: dict[str, Any],
    threads: int = 1,
    journal: Journal | None = None,
    monitor: Monitor | None = None,
    replay: Replay = NO_REPLAY,
) -> Slices[Result]:
    """Time between its slices, or in catching up with an earlier worker, is not part of `time_limit`."""
    if may_expand(fields):
        yield LONG_STEPS
    plan = make_plan(JobRequest.parse(fields))
    if plan.sampler.worker_class != CPU and journal is None:
        raise NoWorker(
            f"`{plan.sampler.name}` needs a pool that has the device, and cannot run in your own process; "
            "log in to such a pool, or try the sampler `emulator`",
            field="sampler",
        )
    if _is_large(plan):
        yield LONG_STEPS
    started = clock()
    task = make_task(plan, threads, journal, replay)
    replay.follow(task.timer)
    run = plan.sampler.run(task)
    monitor = monitor or Monitor()
    monitor.run, monitor.read = run, run.progress
    for signal in run.slices():
        task.timer.used += max(clock() - max(started, replay.caught_up_at), 0)
        has_caught_up = replay.caught_up_at < math.inf
        if (task.timer.is_up and run.can_stop_early()) or (
            monitor.must_stop and has_caught_up and run.has_best
        ):
            break
        yield signal
        started = clock()
    draws, monitor.read = run.draws(), partial(Progress, method="finishing")
    return (yield from assemble(run.task, draws))
