"""Admits, reads, waits for and cancels jobs."""

import asyncio
import shutil
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, suppress
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import redis.asyncio
from rq.job import Job, JobStatus
from rq.serializers import JSONSerializer

from spinpool.model.errors import (
    JobCancelled,
    JobNotFound,
    NoWorker,
    PoolBusy,
    PoolError,
    PoolUnavailable,
    ProblemDetails,
    StoreFull,
    TooLarge,
)
from spinpool_store.durability import AsyncDisk
from spinpool_store.memory import Memory, MemoryGauge
from spinpool_store.notifications import Notifications
from spinpool_store.pieces import PIECE_BYTES, Buffer, Value, is_sync_due, pieces_of
from spinpool_store.records import Record, Submission
from spinpool_store.results import StoredResult
from spinpool_store.round_robin import RoundRobin
from spinpool_store.scripts import AsyncScripts
from spinpool_store.worker_classes import WORKER_CLASSES

# Queued jobs name this function, so it is part of the stored format.
_JOB_FUNCTION = "spinpool_worker.jobs.run"
_CANCELLED_AT_ONCE = 50
_PIECES_AT_ONCE = 4  # on their way from Redis


class AdmissionLimits(NamedTuple):
    user_bytes: int
    user_jobs: int
    job_timeout_seconds: int | None  # in place of each worker class's own
    redis_dir: Path | None
    min_free_bytes: int

    def spare_disk(self) -> int | None:
        """In bytes, if the server can see Redis's disk."""
        return shutil.disk_usage(self.redis_dir).free - self.min_free_bytes if self.redis_dir else None

    def has_disk_for(self, size: int) -> bool:
        """With a full disk Redis takes no write at all, and accepted jobs could not finish."""
        return (spare := self.spare_disk()) is None or spare >= size

    def refusal(self, reason: bytes, job: Submission, memory: Memory) -> PoolError:
        stored = f"the {self.user_bytes:,} bytes that the pool stores for each user"
        advice = "wait, discard results (DELETE /v1/jobs/ID/result) or lower `keep_seconds`"
        needed = f"this job takes about {max(len(job.payload), job.result_bytes):,} bytes"
        match reason:
            case b"no-worker":
                cause = f"no worker that can run {job.sampler!r} has been seen in the last minute"
                command = WORKER_CLASSES[job.worker_class].command
                return NoWorker(f"{cause}; the pool's admin can start one with `{command}`", field="sampler")
            case b"reserved":
                return PoolBusy(
                    "the rest of your QPU quota is reserved for your unfinished jobs; wait for them to end"
                )
            case b"queue-full":
                return PoolBusy(
                    f"you have {self.user_jobs:,} jobs queued, which is the limit; wait for some to end"
                )
            case b"too-large":
                return TooLarge(f"this job alone needs more than {stored}; split it")
            case b"full":
                return PoolBusy(f"your queued jobs and kept results fill {stored}; {advice}")
            case b"too-large-for-redis":
                most = f"one user may fill only {memory.capacity // 2:,} bytes of the pool's Redis"
                return TooLarge(f"{needed}, and {most}; split it, or give Redis more memory")
            case b"over-share":
                cause = "with your queued jobs and kept results, that is over your share of the pool's Redis"
                return PoolBusy(f"{needed}; {cause}, which is half of what other users leave; {advice}")
            case b"redis-full":
                return StoreFull(f"the pool's Redis is out of memory, and {needed}; try again later")
            case b"disk-full":
                return StoreFull("the pool's disk is nearly full; new work is refused until there is room")
            case b"forestalled":
                return JobCancelled(
                    "the job with this Idempotency-Key was cancelled before it arrived; use a new key"
                )
            case b"unstaged":
                return PoolUnavailable("the pool's Redis lost a part of the request; send it again")
        return PoolError.from_details(ProblemDetails.model_validate_json(reason))


def not_found(job_id: str) -> JobNotFound:
    return JobNotFound(
        f"you have no job {job_id!r:.80}; check the id with `spinpool jobs`. "
        "A pool forgets a job some time after it has ended"
    )


class JobStore:
    """The admin may read and cancel any job; other users only their own."""

    def __init__(
        self,
        connection: redis.asyncio.Redis,
        scripts: AsyncScripts,
        notifications: Notifications,
        disk: AsyncDisk,
        limits: AdmissionLimits,
        round_robin: RoundRobin,
    ) -> None:
        self._redis, self._scripts, self._notifications, self._limits = (
            connection,
            scripts,
            notifications,
            limits,
        )
        self._disk, self._round_robin, self._fetches = disk, round_robin, RoundRobin(_PIECES_AT_ONCE)
        self._rq_hash = lru_cache(maxsize=1024)(self._make_rq_hash)
        self._gauge, self._staging = MemoryGauge(scripts), defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._closing = False

    def stop_waiting(self) -> None:
        """Let every waiting request answer now, so that the server can stop."""
        self._closing = True
        self._notifications.wake_all()

    async def submit(self, job_id: str, user: str, submission: Submission, wait: float) -> Record:
        """Queue the job unless its id is known, and wait for it. A different known job is not waited for.

        The job is on disk when this returns, unless the caller waited and has its outcome. So wait briefly.
        """
        admit = partial(self._admit, job_id, user, submission)
        record = await self._wait(job_id, user, wait, admit, submission.fingerprint)
        if record.is_open or not wait:
            await self._disk.sync()
        return record

    async def read(self, job_id: str, user: str, wait: float = 0) -> Record:
        return await self._wait(job_id, user, wait, lambda: self._about("read", job_id, user))

    def open_result(self, record: Record, user: str) -> StoredResult:
        return StoredResult(record, user, self._scripts, self._fetches)

    async def read_many(self, job_ids: Sequence[str], user: str, wait: float = 0) -> list[Record | None]:
        """Several jobs, without their results, once any one of them is not open."""

        async def look() -> list[Record | None]:
            replies = await self._scripts.run("read_many", user, *job_ids)
            return [Record.from_reply(reply) if reply else None for reply in replies]

        with self._notifications.watch(*job_ids) as inbox:
            records = await look()
            if wait and not self._closing and all(record and record.is_open for record in records):
                records.clear()  # many callers may wait, each for a thousand jobs
                with suppress(TimeoutError):
                    await asyncio.wait_for(inbox.get(), wait)
                await self._round_robin.turn(user)
                records = await look()
        return records

    async def cancel(self, job_id: str, user: str) -> Record:
        await self._scripts.run("cancel", user, "", job_id)
        await self._disk.sync()
        return await self._about("read", job_id, user)

    async def stop(self, job_id: str, user: str) -> Record:
        return await self._about("stop", job_id, user)

    async def cancel_all(self, user: str, label: str) -> int:
        """The user's own jobs that are open now: those with just this label, or with an empty one, all."""
        ids, count = await self._scripts.run("open_jobs", user), 0
        for first in range(0, len(ids), _CANCELLED_AT_ONCE):
            count += await self._scripts.run("cancel", user, label, *ids[first : first + _CANCELLED_AT_ONCE])
        await self._disk.sync()
        return count

    async def source(self, record: Record) -> bytes | None:
        return await self._scripts.command("GET", f"spinpool:source:{record.info.id}")

    async def forestall(self, job_id: str) -> None:
        """Refuse this job for a while, unless it is known already."""
        await self._scripts.run("forestall", job_id)

    async def discard(self, job_id: str, user: str) -> Record:
        return await self._about("discard", job_id, user)

    async def _about(self, script: str, job_id: str, *args: Any) -> Record:
        if reply := await self._scripts.run(script, job_id, *args):
            return Record.from_reply(reply)
        raise not_found(job_id)

    def _make_rq_hash(self, worker_class: str, user: str, sampler: str) -> list[Any]:
        """RQ's hash for a job. It is the same for every job of one queue and sampler."""
        job = Job.create(
            _JOB_FUNCTION,
            origin=f"{worker_class}:{user}",
            description=sampler,
            timeout=self._limits.job_timeout_seconds or WORKER_CLASSES[worker_class].timeout_seconds,
            meta={"user_bytes": self._limits.user_bytes},
            status=JobStatus.QUEUED,
            connection=self._redis,  # type: ignore[arg-type]  # required, but not used to build the hash
            serializer=JSONSerializer,
        )
        fields = job.to_dict() | {"created_at": None}
        return list(chain.from_iterable(field for field in fields.items() if field[1]))

    async def _admit(self, job_id: str, user: str, job: Submission) -> Record:
        limits, rq_hash = self._limits, self._rq_hash(job.worker_class, user, job.sampler)
        disk = "free" if limits.has_disk_for(len(job.payload) + job.result_bytes) else "full"
        payload, room = Value.of(job.payload), (limits.user_bytes, limits.user_jobs, disk)
        # What is being staged is not yet counted as its user's, so each has one such request at a time.
        async with self._staging[user] if payload.pieces else nullcontext():
            memory = await self._gauge.read(may_be_old=max(payload.size, job.result_bytes) < PIECE_BYTES)
            facts = *job[:-1], *room, memory.capacity, memory.used, *payload, *rq_hash
            admit = partial(self._scripts.run, "admit", job_id, user, *facts)
            if (reply := await admit()) == b"unstaged":  # so nothing is staged for a known or a refused job
                try:
                    await self._stage(payload, job.payload)
                    reply = await admit()
                finally:
                    with suppress(PoolUnavailable):
                        await self._scripts.run("unstage", payload.body)
        if isinstance(reply, bytes):
            raise limits.refusal(reply, job, memory)
        return Record.from_reply(reply)

    async def _stage(self, value: Value, data: Buffer) -> None:
        for index, piece in enumerate(pieces_of(data)):
            if await self._scripts.run("stage", "payload", value.body, index, piece) <= index:
                return
            if is_sync_due(index + 1):
                await self._disk.sync()

    async def _wait(
        self,
        job_id: str,
        user: str,
        seconds: float,
        first_look: Callable[[], Awaitable[Record]],
        fingerprint: str | None = None,
    ) -> Record:
        deadline = asyncio.get_running_loop().time() + seconds
        with self._notifications.watch(job_id) as inbox:
            record = await first_look()
            waiting = seconds > 0 and fingerprint in (None, record.fingerprint)
            while waiting and record.is_open and not self._closing:
                try:
                    async with asyncio.timeout_at(deadline):
                        ended = await inbox.get()
                except TimeoutError:
                    ended, waiting = None, False
                await self._round_robin.turn(user)  # thousands may wake at once
                if ended:
                    return ended
                with suppress(PoolUnavailable):  # the last that was heard of the job stands
                    try:
                        record = await self._about("read", job_id, user)
                    except JobNotFound:  # Redis crashed before the job was on disk, so it is admitted again
                        record = await first_look()
        return record
