"""A worker process, from start to stop."""

import logging
import random
import uuid

import numpy as np

from spinpool import graphs
from spinpool.contract.request import JobRequest
from spinpool_plan.catalog import CPU
from spinpool_plan.planner import make_plan
from spinpool_store.connection import check_store
from spinpool_store.leases import LeaseStore
from spinpool_store.rq_worker import LeasedWorker
from spinpool_worker import samplers
from spinpool_worker.samplers import threads
from spinpool_worker.settings import WorkerSettings

log = logging.getLogger(__name__)


def _warm_up() -> None:
    """Compile and import now, so that no job waits for it."""
    chain = {"h": [0.1, 0.2], "edges": [[0, 1]], "J": [0.3]}
    edges = graphs.chimera(4)
    chimera = {"h": np.zeros(128), "edges": edges, "J": np.ones(len(edges))}
    jobs = [*((name, chain) for name in samplers.RUNS), ("exact", chimera)]
    random.shuffle(jobs)  # workers that start together fill different parts of the cache
    for name, problem in jobs:
        samplers.run_to_end(make_plan(JobRequest.parse({"problem": problem, "sampler": name, "seed": 0})))


def serve(settings: WorkerSettings) -> bool:
    """Run jobs until SIGINT or SIGTERM. False means that the loop broke instead."""
    url = settings.redis_url.get_secret_value()
    check_store(url, patience=30)
    threads.count = settings.threads
    if settings.warm_up:
        _warm_up()
    store = LeaseStore(url, uuid.uuid4().hex, CPU, list(samplers.RUNS))
    worker = LeasedWorker(store, settings.drain_seconds)
    log.info("worker %s serves %s", store.name, ", ".join(samplers.RUNS))
    worker.work()
    return worker.was_asked_to_stop
