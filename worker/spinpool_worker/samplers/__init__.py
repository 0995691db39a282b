"""The samplers, one module each. A job goes `init`, `advance` until it returns False, `finish`."""

from pkgutil import resolve_name

from spinpool.contract.result import Result
from spinpool_plan.planner import Plan
from spinpool_worker.samplers.assemble import assemble
from spinpool_worker.samplers.base import Run
from spinpool_worker.samplers.task import make_task

# Imported on first use: Ocean alone takes longer to load than a small pool takes to start.
RUNS = {"chain": "chain:ChainRun", "neal": "neal:NealRun"}


def init(plan: Plan) -> Run:
    return resolve_name(f"{__name__}.{RUNS[plan.sampler.name]}")(make_task(plan))


def advance(run: Run) -> bool:
    """Do one slice of work. False means that none is left."""
    return next(run.remaining, False) is None


def finish(run: Run) -> Result:
    return assemble(run.task, run.draws())


def run_to_end(plan: Plan) -> Result:
    run = init(plan)
    while advance(run):
        pass
    return finish(run)
