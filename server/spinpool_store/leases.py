"""A worker's side of the store: claim jobs under leases, renew those, and commit each job once."""

import copy
import json
import socket
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import psutil
from rq.job import Job
from rq.serializers import JSONSerializer

from spinpool.wire.status import WorkerInfo
from spinpool_store.connection import LEASE_SECONDS, StoreSettings, connect, translated_errors
from spinpool_store.durability import Disk
from spinpool_store.journal import JobJournal
from spinpool_store.overview import as_workers
from spinpool_store.pieces import Buffer, Value, is_sync_due, piece_of
from spinpool_store.records import flag
from spinpool_store.saves import USER_BYTES, JobSaves
from spinpool_store.scripts import Command, Scripts, pairs

_HOST = socket.gethostname()
_DOORBELL_SECONDS = 0.5  # also how long an idle worker takes to notice a signal

Work = Generator[Any, None, Buffer]  # yields between slices, and returns the packed result
PauseAction = Literal["keep", "move", "move if idle", "hand back"]


class Outcome(NamedTuple):
    """`done` with a packed result, `failed` with an error, or `abandoned` when told to let go."""

    status: Literal["done", "failed", "abandoned"]
    body: bytes | str | Value = b""


@dataclass
class Lease:
    user: str
    payload: Buffer
    unread_pieces: range  # of a large payload
    seed: int
    queued_seconds: float
    journal: JobJournal
    saves: JobSaves
    work: Work | None = None  # what the job's function sets up
    steps: Generator[Any, None, Value] | None = None  # that, with the moves of its payload and result
    # The job's function sets these too:
    progress: Callable[[], str] = str  # as JSON
    saved_seconds: Callable[[], float] = float  # of `worked`
    save_soon: Callable[[], bool] = lambda: True  # true once there is no save to wait for
    stop: Callable[[], object] = lambda: None  # with its best so far
    guarantee: str = ""  # of the result, as is `converged`; lists of jobs show both
    converged: bool | None = None
    is_lost: bool = False  # the job has ended, or has passed to another worker
    may_move: bool = True
    # Of the turns that are over:
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    turn_started: float | None = None
    last_turn: float = 0.0  # when it ended
    last_slice: float = 0.0  # its `age` when one last ended
    _turn_started_cpu: float = 0.0
    # What other workers' work adds to the job's account:
    _earlier_seconds: float = 0.0
    _earlier_cpu_seconds: float = 0.0

    def start_turn(self) -> None:
        self._turn_started_cpu, self.turn_started = time.process_time(), time.monotonic()

    def end_turn(self) -> tuple[float, float]:
        """Its length, and its CPU time."""
        seconds, cpu_seconds, self.turn_started = self.turn_age, self._turn_cpu_seconds, None
        self.seconds += seconds
        self.cpu_seconds += cpu_seconds
        return seconds, cpu_seconds

    def count_from(self, worked: float, billable: float) -> None:
        self._earlier_seconds += worked - self.worked
        self._earlier_cpu_seconds += billable - self.billable

    @property
    def _turn_cpu_seconds(self) -> float:
        return 0.0 if self.turn_started is None else time.process_time() - self._turn_started_cpu

    @property
    def turn_age(self) -> float:
        started = self.turn_started
        return 0.0 if started is None else time.monotonic() - started

    @property
    def age(self) -> float:
        """Its running time on this worker, which leaves out other jobs' turns."""
        return self.seconds + self.turn_age

    @property
    def worked(self) -> float:
        """The running time of the whole job."""
        return self._earlier_seconds + self.age

    @property
    def billable(self) -> float:
        """The CPU seconds of the whole job."""
        return max(self._earlier_cpu_seconds + self.cpu_seconds + self._turn_cpu_seconds, 0)


class LeasedJob(Job):
    lease: Lease

    @cached_property
    def func(self) -> Callable[[], None]:  # RQ would import it again for each job
        return super().func


class Paused(NamedTuple):
    job: LeasedJob
    after_queue: bool  # whether a queued job of the same user may go first


def has_live_worker_here(settings: StoreSettings) -> bool:
    scripts = Scripts(connect(settings.redis_url.get_secret_value()), settings.lease_seconds)
    return any(worker.host == _HOST for worker in as_workers(scripts.run("workers")))


class LeaseStore:
    def __init__(
        self,
        url: str,
        name: str,
        worker_class: str,
        samplers: Sequence[str],
        lease_seconds: float = LEASE_SECONDS,
        fingerprint: str = "",
    ) -> None:
        """Workers with the same `fingerprint` can go on with each other's jobs."""
        self.connection, self.name, self.worker_class = connect(url), name, worker_class
        self.lease_seconds, self._scripts = lease_seconds, Scripts(self.connection, lease_seconds)
        self._disk, self._process = Disk(url), psutil.Process()
        self._registration = {
            "host": _HOST,
            "samplers": list(samplers),
            "class": worker_class,
            "fingerprint": fingerprint,
        }
        self._template = lru_cache(maxsize=1024)(self._make_template)
        self.memory_bytes = 0  # at the last beat

    def claim(self) -> LeasedJob | None:
        """With nothing else to do: wait a moment for a job."""
        doorbell = ("BLPOP", f"spinpool:doorbell:{self.worker_class}", _DOORBELL_SECONDS)
        asked = '{"paused": {}, "has_room": true}'
        reply, payload = self._claim(asked, doorbell)
        return self._leased(reply, payload) if reply else None

    def _claim(self, asked: str, wait: Command = ()) -> list[Any]:
        take_payload = ("GETDEL", f"spinpool:staged:{self.name}")
        return self._scripts.run_between(wait, "claim", (self.worker_class, self.name, asked), take_payload)[
            -2:
        ]

    def choose(
        self, paused: Mapping[str, Paused], has_room: bool, awaited: str | None, waited: float
    ) -> LeasedJob | None:
        """A paused job or a queued one. None means that the `awaited` user's turn should be kept open."""
        offers = {
            user: {"id": job.id, "after_queue": after_queue} for user, (job, after_queue) in paused.items()
        }
        asked = {"paused": offers, "has_room": has_room} | (
            {"awaited": awaited, "waited": waited} if awaited else {}
        )
        reply, payload = self._claim(json.dumps(asked))
        if len(reply) == 1:
            return next(job for job, _ in paused.values() if job.id == reply[0].decode())
        return self._leased(reply, payload) if reply else None

    def _make_template(self, *rq_hash: bytes) -> LeasedJob:
        """RQ's hash is the same for every job of one queue and sampler, and is slow to read."""
        job = LeasedJob(None, self.connection, JSONSerializer)
        job.restore(pairs(list(rq_hash)))
        _ = job.func  # copies then have it
        return job

    def _leased(self, reply: list[Any], payload: bytes) -> LeasedJob:
        job_id, user, seed, queued_seconds, pieces, number, index, rq_hash = reply
        job = copy.copy(self._template(*rq_hash))
        job.id = job_id.decode()
        job.lease = Lease(
            user.decode(),
            bytearray() if pieces else payload,
            range(pieces),
            int(seed),
            float(queued_seconds),
            JobJournal(self._scripts, self._disk, job.id, self.name),
            JobSaves(
                self._scripts,
                self._disk,
                job.id,
                self.name,
                number,
                job.meta.get("user_bytes", USER_BYTES),
                index,
            ),
        )
        return job

    def read_piece(self, job: LeasedJob) -> None:
        """Add the next piece to the job's payload."""
        lease = job.lease
        if piece := self._scripts.run("piece", "payload", job.id, lease.unread_pieces[0]):
            lease.payload += piece
            lease.unread_pieces = lease.unread_pieces[1:]
        else:
            lease.is_lost = True

    def stage_piece(self, value: Value, result: Buffer, index: int) -> int:
        """Returns the index of the piece to send next, which goes back if Redis has lost some."""
        staged = self._scripts.run("stage", "result", value.body, index, piece_of(result, index))
        if is_sync_due(staged):
            self._disk.sync()
        return staged

    def beat(self, jobs: Sequence[LeasedJob] = ()) -> None:
        """Say that this worker lives, and learn which of its jobs are lost or must stop."""
        self.memory_bytes = self._process.memory_info().rss
        registration = json.dumps(self._registration | {"jobs": len(jobs), "memory_bytes": self.memory_bytes})
        reports = (part for job in jobs for part in (job.id, job.lease.progress()))
        lost, stopping = self._scripts.run("beat", self.name, registration, *reports)
        for job in jobs:
            job.lease.is_lost |= job.id.encode() in lost
            if job.id.encode() in stopping:
                job.lease.stop()

    def workers(self) -> list[WorkerInfo]:
        """Those that serve the same samplers, this one included."""
        return [
            w
            for w in as_workers(self._scripts.run("workers"))
            if w.samplers == self._registration["samplers"]
        ]

    def reap(self) -> None:
        self._scripts.run("reap")

    def pause(self, job: LeasedJob, turn_seconds: float, action: PauseAction) -> None:
        answer = self._scripts.run("pause", self.name, job.id, turn_seconds, job.lease.billable, action)
        job.lease.is_lost |= answer == b"lost"
        job.lease.may_move = answer == b"kept"

    def commit(self, job: LeasedJob, outcome: Outcome, turn_seconds: float = 0) -> bool:
        """True if this was the commit that counted."""
        cpu_seconds = f"{job.lease.billable:.6f}"
        status, body = outcome
        value = body if isinstance(body, Value) else Value(body, 0, len(body))
        facts = status, turn_seconds, cpu_seconds, job.lease.guarantee, flag(job.lease.converged)
        return bool(self._scripts.run("commit", self.name, job.id, *facts, *value))

    def publish_device(self, version: str, describe: Callable[[], str]) -> None:
        if self._scripts.run("device", version)[0] != version.encode():
            self._scripts.run("device", version, describe())

    def device_name(self) -> str:
        """Of the solver that this pool last had, if any."""
        return self._scripts.run("device", "")[0].decode().rpartition(" ")[0]

    def device_betas(self, replacement: str = "") -> bytes:
        return self._scripts.run("betas", replacement)

    def unregister(self) -> None:
        with translated_errors():
            self.connection.hdel("spinpool:workers", self.name)
