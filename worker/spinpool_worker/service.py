"""A worker process, from start to stop."""

import logging
import random
import time
import uuid

from spinpool.model.errors import PoolError
from spinpool.model.extras import needs_extra
from spinpool_engine.engine import Engine
from spinpool_engine.samplers.spec import CPU, QPU
from spinpool_engine.samplers.table import SAMPLERS
from spinpool_engine.warm_up import warm_up_jobs
from spinpool_store.checks import check_store
from spinpool_store.leases import LeaseStore
from spinpool_store.rq_worker import LeasedWorker
from spinpool_worker import jobs
from spinpool_worker.resuming.encoding import fingerprint
from spinpool_worker.settings import WorkerSettings

log = logging.getLogger(__name__)


def _served_by(worker_class: str) -> list[str]:
    return [name for name, spec in SAMPLERS.items() if spec.worker_class == worker_class]


def _warm_up() -> None:
    """Compile and import now, so that no job waits for it."""
    logging.getLogger("spinpool.compiling").disabled = True  # its notice is for a caller who is waiting
    calls = warm_up_jobs()
    random.shuffle(calls)  # workers that start together fill different parts of the cache
    for call in calls:
        Engine(threads=1).sample(**call, seed=0)


def _require_one_chip(store: LeaseStore, name: str) -> None:
    """A worker that has just died counts as live for one more lease."""
    deadline = time.monotonic() + 1.5 * store.lease_seconds
    while (other := store.device_name()) not in ("", name) and store.workers():
        if time.monotonic() > deadline:
            raise PoolError(f"this pool's QPU workers use {other}; stop them before you move it to {name}")
        time.sleep(0.1)


def serve(settings: WorkerSettings, qpu: bool) -> bool:
    """Run jobs until SIGINT or SIGTERM. False means that the loop broke instead."""
    url = settings.redis_url.get_secret_value()
    kind = fingerprint().hex()  # now, since an upgrade may replace the files under a running worker
    check_store(url, patience=30)
    jobs.threads, jobs.takes_turns = settings.threads, not qpu
    worker_class = QPU if qpu else CPU
    store = LeaseStore(
        url, uuid.uuid4().hex, worker_class, _served_by(worker_class), settings.lease_seconds, kind
    )
    if qpu:
        with needs_extra("qpu"):
            from spinpool_worker.qpu import device, temperature
        device.current = device.Device(store.device_name())
        _require_one_chip(store, device.current.solver.name)
        temperature.thermometer = temperature.Thermometer(device.current, store, settings.qpu_beta)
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
