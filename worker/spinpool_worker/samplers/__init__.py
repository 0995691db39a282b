"""The samplers, one module each. A job goes `init`, `advance` until it returns False, `finish`."""

import math
import time
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name

from spinpool.contract.result import Result
from spinpool_plan.planner import Plan
from spinpool_worker.samplers.assemble import assemble
from spinpool_worker.samplers.base import Run
from spinpool_worker.samplers.task import Journal, make_task

# Imported on first use: Ocean alone takes longer to load than a small pool takes to start.
RUNS = {
    "auto": "auto:EscalatingRun",
    "chain": "chain:ChainRun",
    "exact": "exact:ExactRun",
    "gibbs": "gibbs:GibbsRun",
    "tempering": "tempering:TemperingRun",
    "neal": "neal:NealRun",
    "anneal": "anneal:AnnealRun",
    "qpu": "qpu.run:QpuRun",
    "emulator": "emulator:EmulatorRun",
}


@cache
def run_class(name: str, *, may_escalate: bool) -> type[Run]:
    return resolve_name(f"{__name__}.{RUNS['auto' if may_escalate and name == 'gibbs' else name]}")


def init(plan: Plan, journal: Journal | None = None) -> Run:
    return run_class(plan.sampler.name, may_escalate=plan.request.sampler == "auto")(make_task(plan, journal))


def advance(run: Run) -> bool:
    """Do one slice of work. False means that none is left."""
    return next(run.remaining, False) is None


def finish(run: Run) -> Result:
    return assemble(run.task, run.draws())


def run_to_end(
    plan: Plan, between_slices: Callable[[], None] = lambda: None, journal: Journal | None = None
) -> Result:
    """The job loop. `between_slices` may raise to end it."""
    run, deadline = init(plan, journal), None
    while advance(run):
        between_slices()
        # The clock starts after the first slice, which may have had to compile a kernel.
        deadline = deadline or time.monotonic() + (plan.options.time_limit or math.inf)
        if time.monotonic() > deadline and run.can_stop_early():
            break
    return finish(run)
