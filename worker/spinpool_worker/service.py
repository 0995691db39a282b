"""A worker process, from start to stop."""

import logging
import random
import uuid

import numpy as np

from spinpool import graphs
from spinpool.model.extras import needs_extra
from spinpool.model.request import JobRequest
from spinpool_engine import threads
from spinpool_engine.plan import make_plan
from spinpool_engine.samplers.table import CPU, QPU, SAMPLERS
from spinpool_engine.work import run_to_end
from spinpool_store.checks import check_store
from spinpool_store.leases import LeaseStore
from spinpool_store.rq_worker import LeasedWorker
from spinpool_worker.settings import WorkerSettings

log = logging.getLogger(__name__)


def _served_by(worker_class: str) -> list[str]:
    return [name for name, spec in SAMPLERS.items() if spec.worker_class == worker_class]


def _warm_up() -> None:
    """Compile and import now, so that no job waits for it."""
    chain = {"h": [0.1, 0.2], "edges": [[0, 1]], "J": [0.3]}
    edges = graphs.chimera(4)
    chimera = {"h": np.zeros(128), "edges": edges, "J": np.ones(len(edges))}
    jobs: list[dict[str, object]] = [{"sampler": name, "problem": chain} for name in _served_by(CPU)]
    jobs.append({"sampler": "exact", "problem": chimera})
    jobs.append({"sampler": "emulator", "problem": chain, "options": {"gamma": 1, "readout_noise": 0.1}})
    stuck = {"h": [0.0, 0.0, 0.0], "edges": [[0, 1], [1, 2]], "J": [-20.0, -20.0]}
    jobs += [{"sampler": name, "problem": stuck} for name in ("gibbs", "neal")]
    random.shuffle(jobs)  # workers that start together fill different parts of the cache
    for job in jobs:
        run_to_end(make_plan(JobRequest.parse(job | {"seed": 0})))


def serve(settings: WorkerSettings, qpu: bool) -> bool:
    """Run jobs until SIGINT or SIGTERM. False means that the loop broke instead."""
    url = settings.redis_url.get_secret_value()
    check_store(url, patience=30)
    threads.count = settings.threads
    worker_class = QPU if qpu else CPU
    store = LeaseStore(url, uuid.uuid4().hex, worker_class, _served_by(worker_class), settings.lease_seconds)
    if qpu:
        with needs_extra("qpu"):
            from spinpool_worker.qpu import device
        device.current = device.Device(settings.qpu_beta)
    elif settings.warm_up:
        _warm_up()

    def on_beat() -> None:
        if qpu and device.current:
            store.publish_device(device.current.version, device.current.describe)

    worker = LeasedWorker(
        store, settings.drain_seconds, takes_turns=not qpu, most_bytes=settings.worker_bytes, on_beat=on_beat
    )
    log.info("worker %s serves %s", store.name, ", ".join(_served_by(worker_class)))
    worker.work()
    return worker.was_asked_to_stop
