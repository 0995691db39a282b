"""The samplers, one module each. A job goes `init`, `advance` until it returns False, `finish`."""

import math
from collections.abc import Generator
from functools import cache
from pkgutil import resolve_name

from spinpool.model.result import Result
from spinpool_engine.assemble import assemble
from spinpool_engine.kernels.jit import clock
from spinpool_engine.plan import Plan
from spinpool_engine.run import Run
from spinpool_engine.task import Journal, make_task

# Imported on first use: Ocean alone takes longer to load than a small pool takes to start.
RUNS = {
    "auto": "spinpool_engine.samplers.auto:EscalatingRun",
    "chain": "spinpool_engine.samplers.chain:ChainRun",
    "exact": "spinpool_engine.samplers.exact:ExactRun",
    "gibbs": "spinpool_engine.monte_carlo.gibbs:GibbsRun",
    "tempering": "spinpool_engine.monte_carlo.tempering:TemperingRun",
    "neal": "spinpool_engine.monte_carlo.neal:NealRun",
    "path-integral": "spinpool_engine.monte_carlo.path_integral:PathIntegralRun",
    "anneal": "spinpool_engine.samplers.anneal:AnnealRun",
    "qpu": "spinpool_worker.qpu.run:QpuRun",
    "native": "spinpool_worker.qpu.native:NativeRun",
    "emulator": "spinpool_engine.samplers.emulator:EmulatorRun",
}


@cache
def run_class(name: str, *, may_escalate: bool) -> type[Run]:
    return resolve_name(RUNS["auto" if may_escalate and name == "gibbs" else name])


def init(plan: Plan, journal: Journal | None = None) -> Run:
    name = "emulator" if plan.sampler.name == "emulator" else plan.engine
    return run_class(name, may_escalate=plan.request.sampler == "auto")(make_task(plan, journal))


def advance(run: Run) -> bool:
    """Do one slice of work. False means that none is left."""
    return next(run.remaining, False) is None


def finish(run: Run) -> Result:
    return assemble(run.task, run.draws())


def work(plan: Plan, journal: Journal | None = None) -> Generator[None, None, Result]:
    """The job loop, which yields between slices. Time spent outside it does not count against its limit."""
    run, left = init(plan, journal), plan.options.time_limit or math.inf
    started = math.inf  # the clock starts after the first slice, which may have had to analyse the graph
    while advance(run):
        left -= max(clock() - started, 0)
        if left <= 0 and run.can_stop_early():
            break
        yield
        started = clock()
    return finish(run)


def run_to_end(plan: Plan) -> Result:
    slices = work(plan)
    try:
        while True:
            next(slices)
    except StopIteration as end:
        return end.value
