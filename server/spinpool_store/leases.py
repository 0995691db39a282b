"""A worker's side of the store: claim a job under a lease, renew it, and commit once."""

import json
import socket
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rq.job import Job
from rq.serializers import JSONSerializer

from spinpool.contract.errors import JobFailed
from spinpool_store.connection import connect, ended_channel, translated_errors
from spinpool_store.journal import JobJournal
from spinpool_store.scripts import Scripts, stored_error

MAX_ATTEMPTS = 4
_HOST = socket.gethostname()
_DOORBELL_SECONDS = 0.5  # also how long an idle worker takes to notice a signal
_KEEPS_CRASHING = JobFailed(
    f"the job's worker died or went silent {MAX_ATTEMPTS} times while running it; "
    "it may need more memory than the workers have, so try a smaller job"
)


class Outcome(NamedTuple):
    """`done` with a packed result, `failed` with an error, or `abandoned` when told to let go."""

    status: Literal["done", "failed", "abandoned"]
    body: bytes | str = b""


@dataclass
class Lease:
    payload: bytes
    seed: int
    queued_seconds: float
    journal: JobJournal
    started: float = field(default_factory=time.monotonic)
    started_cpu: float = field(default_factory=time.process_time)
    # Set when the job is cancelled, has passed to another worker, or has to be handed back.
    let_go: threading.Event = field(default_factory=threading.Event)

    @property
    def age(self) -> float:
        return time.monotonic() - self.started


class LeasedJob(Job):
    lease: Lease


def has_live_worker_here(url: str) -> bool:
    workers = Scripts(connect(url).connection_pool).run("workers")
    return any(json.loads(worker)["host"] == _HOST for worker in workers)


class LeaseStore:
    def __init__(self, url: str, name: str, worker_class: str, samplers: Sequence[str]) -> None:
        self.connection, self.name, self.worker_class = connect(url), name, worker_class
        self._scripts = Scripts(self.connection.connection_pool)
        self._samplers = json.dumps(list(samplers))
        self._channel = ended_channel(self.connection)

    def claim(self) -> LeasedJob | None:
        """Wait a moment for a job."""
        doorbell = ("BLPOP", f"spinpool:doorbell:{self.worker_class}", _DOORBELL_SECONDS)
        reply = self._scripts.run("claim", self.worker_class, self.name, after=doorbell)
        if not reply:
            return None
        job_id, seed, queued_seconds, payload, rq_hash = reply
        job = LeasedJob(job_id.decode(), self.connection, JSONSerializer)
        job.restore(dict(zip(rq_hash[::2], rq_hash[1::2], strict=True)))
        job.lease = Lease(payload, int(seed), float(queued_seconds), JobJournal(self._scripts, job.id))
        return job

    def beat(self, job: LeasedJob | None) -> bool:
        """Say that this worker lives. True if it still holds `job`."""
        return bool(self._scripts.run("beat", self.name, _HOST, self._samplers, job.id if job else ""))

    def reap(self) -> None:
        self._scripts.run("reap", self._channel, MAX_ATTEMPTS, stored_error(_KEEPS_CRASHING))

    def commit(self, job: LeasedJob, outcome: Outcome) -> bool:
        """True if this was the commit that counted."""
        seconds = (job.lease.age, time.process_time() - job.lease.started_cpu)
        return bool(
            self._scripts.run("commit", self._channel, job.id, *outcome, *(f"{s:.6f}" for s in seconds))
        )

    def release(self, job: LeasedJob) -> None:
        self._scripts.run("release", self.name, job.id)

    def unregister(self) -> None:
        with translated_errors():
            self.connection.hdel("spinpool:workers", self.name)
