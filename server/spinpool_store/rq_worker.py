"""RQ's non-forking worker, with its bookkeeping replaced by leases.

Stock RQ loses a job if its worker dies just after the pop, and spends 25 round trips on each job. This one
spends two. The price is that RQ's registries, busy state and `rq suspend` do not apply.
"""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from rq import Queue, SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.worker_registration import clean_worker_registry

from spinpool.contract.errors import JobFailed, PoolError, PoolUnavailable
from spinpool_store.connection import translated_errors
from spinpool_store.leases import LeasedJob, LeaseStore, Outcome
from spinpool_store.scripts import stored_error

_TICK_SECONDS = 0.25  # how soon a running job learns that it is cancelled
_BEAT_SECONDS = 2
_HUNG_SECONDS = 30  # past its timeout without returning from a slice

Answer = TypeVar("Answer")
log = logging.getLogger(__name__)


class LeasedWorker(SimpleWorker):
    def __init__(self, store: LeaseStore, drain_seconds: float) -> None:
        super().__init__(
            store.worker_class, store.name, connection=store.connection, serializer=JSONSerializer
        )
        self._store, self._drain_seconds = store, drain_seconds
        self._job: LeasedJob | None = None
        self._hand_back_at = float("inf")
        self._stopped = threading.Event()
        self._keeper = threading.Thread(target=self._keep_leases, name="leases", daemon=True)

    @property
    def was_asked_to_stop(self) -> bool:
        return self._stop_requested

    def bootstrap(self, *args: Any, **kwargs: Any) -> None:
        with translated_errors():
            clean_worker_registry(self.queues[0])
            self.register_birth()
        self._store.beat(None)
        self._keeper.start()

    def teardown(self) -> None:
        self._stopped.set()
        self._keeper.join(timeout=1)
        with suppress(PoolUnavailable), translated_errors():
            self._store.unregister()
            self.register_death()

    def _shutdown(self) -> None:
        # RQ raises from the signal handler when idle, which could drop a job that was just claimed.
        self._stop_requested = True
        self._hand_back_at = time.monotonic() + self._drain_seconds

    def handle_warm_shutdown_request(self) -> None:
        log.info("stopping")

    def heartbeat(self, *args: Any, **kwargs: Any) -> None:
        """The lease thread does this, on a timer rather than for each job."""

    def check_for_suspension(self, burst: bool) -> None:
        pass

    def run_maintenance_tasks(self) -> None:
        pass

    def dequeue_job_and_maintain_ttl(self, *args: Any, **kwargs: Any) -> tuple[Job, Queue] | None:
        while not self._stop_requested:
            if job := self._persist(self._store.claim, lambda: self._stop_requested):
                return job, self.queues[0]
        return None

    def execute_job(self, job: Job, queue: Queue) -> None:
        assert isinstance(job, LeasedJob)
        self._job = job
        outcome = self._perform(job)

        def settle() -> None:
            if not self._store.commit(job, outcome):
                self._store.release(job)

        self._persist(settle, lambda: time.monotonic() > self._hand_back_at)
        self._job = None

    def _perform(self, job: LeasedJob) -> Outcome:
        try:
            result = job.perform()
        except PoolError as error:
            return Outcome("failed", stored_error(error))
        except Exception as error:
            log.exception("job %s raised", job.id)
            cause = f"the worker raised {type(error).__name__}; its log has the details"
            return Outcome("failed", stored_error(JobFailed(cause)))
        return Outcome("abandoned") if result is None else Outcome("done", result)

    def _persist(self, action: Callable[[], Answer], give_up: Callable[[], bool]) -> Answer | None:
        """Keep trying through an outage of Redis."""
        warned = False
        while True:
            try:
                return action()
            except PoolUnavailable as error:
                if give_up():
                    return None
                if not warned:
                    log.warning("%s; trying again until it is", error)
                warned = True
                time.sleep(_TICK_SECONDS)

    def _keep_leases(self) -> None:
        next_beat = 0.0
        while not self._stopped.wait(_TICK_SECONDS):
            job, now = self._job, time.monotonic()
            if job and now > self._hand_back_at:
                job.lease.let_go.set()
            with suppress(PoolUnavailable), translated_errors():
                if (job or now > next_beat) and not self._store.beat(job) and job:
                    job.lease.let_go.set()
                if now > next_beat:
                    next_beat = now + _BEAT_SECONDS
                    self._store.reap()
                    super().heartbeat()
                if job and job.lease.age > (job.timeout or 0) + _HUNG_SECONDS:
                    self._abort(job)

    def _abort(self, job: LeasedJob) -> None:
        """Native code cannot be interrupted, so fail the job and leave the restart to the supervisor."""
        log.error("job %s hangs; exiting", job.id)
        cause = f"the job hung past the pool's limit of {job.timeout} seconds"
        self._store.commit(job, Outcome("failed", stored_error(JobFailed(cause))))
        os._exit(1)
