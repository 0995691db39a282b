"""A worker process, from start to stop."""

import logging
import uuid

from spinpool.contract.request import JobRequest
from spinpool_plan.catalog import CPU
from spinpool_plan.planner import make_plan
from spinpool_store.connection import check_store
from spinpool_store.leases import LeaseStore
from spinpool_store.rq_worker import LeasedWorker
from spinpool_worker import samplers
from spinpool_worker.settings import WorkerSettings

log = logging.getLogger(__name__)


def _warm_up() -> None:
    """Compile and import now, so that no job waits for it."""
    problem = {"h": [0.1, 0.2], "edges": [[0, 1]], "J": [0.3]}
    for name in samplers.RUNS:
        samplers.run_to_end(make_plan(JobRequest.parse({"problem": problem, "sampler": name, "seed": 0})))


def serve(settings: WorkerSettings) -> bool:
    """Run jobs until SIGINT or SIGTERM. False means that the loop broke instead."""
    url = settings.redis_url.get_secret_value()
    check_store(url, patience=30)
    if settings.warm_up:
        _warm_up()
    store = LeaseStore(url, uuid.uuid4().hex, CPU, ["auto", *samplers.RUNS])
    worker = LeasedWorker(store, settings.drain_seconds)
    log.info("worker %s serves %s", store.name, ", ".join(samplers.RUNS))
    worker.work()
    return worker.was_asked_to_stop
