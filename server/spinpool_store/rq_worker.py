"""RQ's non-forking worker, with its bookkeeping replaced by leases, and its jobs run in turns.

Stock RQ loses a job if its worker dies just after the pop, and spends 25 round trips on each job. This one
spends two on a short job. The price is that RQ's registries, busy state and `rq suspend` do not apply.
"""

import faulthandler
import gc
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from typing import Any

from rq import Queue, SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer

from spinpool.model.errors import JobFailed, PoolError, PoolUnavailable
from spinpool_store.connection import Answer, retried, translated_errors
from spinpool_store.leases import LeasedJob, LeaseStore, Outcome, PauseAction, Paused
from spinpool_store.pieces import Value
from spinpool_store.scripts import stored_error
from spinpool_store.turns import Turns, may_move

_TURN_SECONDS = 0.03  # at least; a turn ends with a slice
_NEXT_CALL_SECONDS = 0.03  # how long a loop of short calls is waited for
_TICK_SECONDS = 0.25  # how soon a running job learns that it is cancelled
_SAVING_SECONDS = 3  # that a stopping worker's jobs get, after the drain
_BEATS_PER_LEASE = 3
HUNG_SECONDS = 30  # past its timeout without returning from a slice
_LONGEST_SLICE_SECONDS = 600

log = logging.getLogger(__name__)


class LeasedWorker(SimpleWorker):
    """With `takes_turns`, a long job is paused for others while the worker is under `most_bytes`."""

    def __init__(
        self,
        store: LeaseStore,
        drain_seconds: float,
        *,
        takes_turns: bool,
        most_bytes: int,
        on_beat: Callable[[], None],
    ) -> None:
        super().__init__(
            store.worker_class, store.name, connection=store.connection, serializer=JSONSerializer
        )
        self._store, self._drain_seconds, self._on_beat = store, drain_seconds, on_beat
        self._takes_turns, self._most_bytes = takes_turns, most_bytes
        self._turns, self._awaited = Turns(), ""
        self._hand_back_at = math.inf
        self._stopped = threading.Event()
        self._keeper = threading.Thread(target=self._keep_leases, name="leases", daemon=True)

    @property
    def was_asked_to_stop(self) -> bool:
        return self._hand_back_at < math.inf

    def _is_out_of_time(self) -> bool:
        return time.monotonic() >= self._hand_back_at

    def _must_hand_back(self, job: LeasedJob) -> bool:
        overdue = time.monotonic() - self._hand_back_at
        return overdue >= 0 and (overdue > _SAVING_SECONDS or job.lease.save_soon())

    def bootstrap(self, *args: Any, **kwargs: Any) -> None:
        gc.collect()
        gc.freeze()  # or each full collection would stop every job to walk through numba's objects
        self._on_beat()
        self._store.beat()
        self._keeper.start()

    def teardown(self) -> None:
        self._stopped.set()
        self._keeper.join(timeout=1)
        faulthandler.cancel_dump_traceback_later()
        with suppress(PoolUnavailable):
            self._store.unregister()

    def _shutdown(self) -> None:
        # RQ raises from the signal handler when idle, which could drop a job that was just claimed.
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
        while self._turns.jobs or not self.was_asked_to_stop:
            if job := self._persist(self._next_job, lambda: self.was_asked_to_stop):
                return job, self.queues[0]
        return None

    def _next_job(self) -> LeasedJob | None:
        turns, awaited, self._awaited = self._turns, self._awaited, ""
        if not turns.jobs:
            return self._store.claim()
        if to_end := next((job for job in turns.jobs if job.lease.is_lost or self.was_asked_to_stop), None):
            return to_end
        if starved := turns.starved():
            return self._relieve(starved)
        has_room = turns.has_room and self._store.memory_bytes < self._most_bytes
        last = started = time.monotonic()
        while True:
            now = time.monotonic()
            awaited = awaited if has_room and now < started + _NEXT_CALL_SECONDS else ""
            if (
                job := self._store.choose(turns.paused(has_room), has_room, awaited, now - last)
            ) or not awaited:
                return job
            last = now
            time.sleep(0.001)

    def _relieve(self, starved: LeasedJob) -> LeasedJob | None:
        """Send it to where its user is being served, or if it cannot move, give it a turn out of order."""
        if len(self._store.workers()) > 1 and may_move(starved):
            self._store.pause(starved, 0, "move")
            return starved if starved.lease.is_lost else None
        return self._store.choose({starved.lease.user: Paused(starved, False)}, False, None, 0)

    def execute_job(self, job: Job, queue: Queue) -> None:
        """One turn, which is all that a short job takes."""
        assert isinstance(job, LeasedJob)
        lease, turns = job.lease, self._turns
        turns.add(job)
        lease.start_turn()
        outcome = self._take_turn(job)
        seconds, cpu_seconds = lease.end_turn()
        used = max(cpu_seconds, seconds)  # a turn that waits on Redis or a device keeps others waiting too
        turns.note_turn(job, seconds)
        if outcome is None:
            self._pause(job, used, "hand back" if self._must_hand_back(job) else "keep")
            if movable := turns.movable():
                self._pause(movable, 0, "move if idle")
            return

        self._persist(lambda: self._store.commit(job, outcome, used), self._is_out_of_time)
        turns.remove(job)
        if lease.steps:
            lease.steps.close()  # frees what an unfinished sampler holds
        self._awaited = lease.user if seconds == lease.seconds else ""
        facts = {
            "job": job.id,
            "user": lease.user,
            "status": outcome.status,
            "seconds": round(lease.seconds, 6),
        }
        if outcome.status == "failed":
            log.warning("job failed", extra=facts | {"error": outcome.body})
        else:
            log.info("job ended", extra=facts)

    def _pause(self, job: LeasedJob, used: float, action: PauseAction) -> None:
        self._persist(lambda: self._store.pause(job, used, action), self._is_out_of_time)
        job.lease.is_lost |= action == "hand back"

    def _steps(self, job: LeasedJob) -> Generator[Any, None, Value]:
        """Read the payload, do the work, and stage the result if it is large."""
        while job.lease.unread_pieces:
            self._persist(partial(self._store.read_piece, job), self._is_out_of_time)
            yield
        job.perform()
        assert job.lease.work
        result = yield from job.lease.work
        value, staged = Value.of(result), 0
        while staged < value.pieces:
            yield
            stage = partial(self._store.stage_piece, value, result, staged)
            staged = self._persist(stage, self._is_out_of_time) or 0
        return value

    def _take_turn(self, job: LeasedJob) -> Outcome | None:
        lease = job.lease
        try:
            while not lease.is_lost:
                if job.timeout and lease.worked > job.timeout:
                    raise JobFailed(f"the job ran past the pool's limit of {job.timeout} seconds; split it")
                if self._must_hand_back(job) or (self._takes_turns and lease.turn_age > _TURN_SECONDS):
                    return None
                lease.steps = lease.steps or self._steps(job)
                next(lease.steps)
        except StopIteration as end:
            return Outcome("done", end.value)
        except PoolError as error:
            return Outcome("failed", stored_error(error))
        except Exception as error:
            log.exception("job raised", extra={"job": job.id})
            cause = (
                f"the worker raised {type(error).__name__}; the pool's admin can find the cause in its log"
            )
            return Outcome("failed", stored_error(JobFailed(cause)))
        return Outcome("abandoned")

    def _persist(self, action: Callable[[], Answer], give_up: Callable[[], bool]) -> Answer | None:
        """None means that Redis was still away when the worker had to stop."""
        try:
            return retried(action, give_up)
        except PoolUnavailable:
            return None

    def _keep_leases(self) -> None:
        next_beat, beat_seconds = 0.0, self._store.lease_seconds / _BEATS_PER_LEASE
        while not self._stopped.wait(min(_TICK_SECONDS, beat_seconds / 4)):
            jobs, is_due = self._turns.jobs, time.monotonic() > next_beat
            if is_due:  # native code that hangs with the GIL stops this thread too, but not this timer
                faulthandler.dump_traceback_later(_LONGEST_SLICE_SECONDS, exit=True)
                next_beat = time.monotonic() + beat_seconds
            with suppress(PoolUnavailable), translated_errors():
                if jobs or is_due:
                    self._store.beat(jobs)
                if is_due:
                    self._store.reap()
                    self._on_beat()
                for job in jobs:
                    self._abort_if_hung(job)

    def _abort_if_hung(self, job: LeasedJob) -> None:
        """Native code cannot be interrupted, so fail the job and leave the restart to the supervisor."""
        is_stuck = self._takes_turns and job.lease.age - job.lease.last_slice > _LONGEST_SLICE_SECONDS
        if is_stuck or job.lease.worked > (job.timeout or math.inf) + HUNG_SECONDS:
            log.error("job hangs; exiting", extra={"job": job.id})
            cause = f"the job hung, and was timed out after {job.lease.worked:.0f} seconds"
            self._store.commit(job, Outcome("failed", stored_error(JobFailed(cause))))
            os._exit(1)
