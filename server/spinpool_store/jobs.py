"""The server's side of the store: admit, read, wait for, cancel and expire jobs."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from itertools import chain
from typing import Any

from rq.job import Job, JobStatus
from rq.serializers import JSONSerializer

from spinpool.contract.errors import (
    JobCancelled,
    JobNotFound,
    NoWorker,
    PoolBusy,
    PoolUnavailable,
    TooLarge,
)
from spinpool.contract.result import JobInfo
from spinpool_store.connection import connect_async, ended_channel
from spinpool_store.endings import Endings
from spinpool_store.records import Record, Submission
from spinpool_store.scripts import AsyncScripts, stored_error

# Queued jobs name this function, so it is part of the stored format.
_JOB_FUNCTION = "spinpool_worker.jobs.run"
_SWEEP_BATCH = 100

log = logging.getLogger(__name__)


def _not_found(job_id: str) -> JobNotFound:
    return JobNotFound(f"you have no job {job_id!r:.80}; it was never submitted, or is long expired")


class JobStore:
    def __init__(self, url: str, *, user_bytes: int, job_timeout: int) -> None:
        self._redis = connect_async(url)
        self._scripts = AsyncScripts(self._redis.connection_pool)
        self._rq_hash = lru_cache(maxsize=1024)(self._make_rq_hash)
        self._endings = Endings(self._redis)
        self._user_bytes, self._job_timeout = user_bytes, job_timeout
        self._closing = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        chores = [asyncio.create_task(self._endings.listen()), asyncio.create_task(self._sweep_forever())]
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores, timeout=1)
            await self._scripts.close()
            await self._redis.aclose()

    def stop_waiting(self) -> None:
        """Let every waiting request answer now, so that the server can stop."""
        self._closing = True
        self._endings.wake_all()

    async def submit(self, submission: Submission, wait: float) -> Record:
        """Queue the job unless its id is known, and wait for it. A different known job is not waited for."""

        async def admit() -> Record:
            return await self._admit(submission)

        return await self._wait(submission.id, submission.user, wait, admit, submission.fingerprint)

    async def read(self, job_id: str, user: str, wait: float = 0) -> Record:
        return await self._wait(job_id, user, wait, lambda: self._about("read", job_id, user))

    async def cancel(self, job_id: str, user: str) -> Record:
        error = stored_error(JobCancelled("the job was cancelled"))
        return await self._about("cancel", job_id, user, ended_channel(self._redis), error)

    async def discard(self, job_id: str, user: str) -> Record:
        return await self._about("discard", job_id, user)

    async def page(self, user: str, before: str, limit: int) -> list[JobInfo]:
        page = await self._scripts.run("list", user, before, limit)
        if page == b"unknown":
            raise _not_found(before)
        return [Record.from_reply(reply).info for reply in page]

    async def live_workers(self) -> list[list[str]]:
        """The samplers that each live worker serves."""
        return [json.loads(entry)["samplers"] for entry in await self._scripts.run("workers")]

    async def _about(self, script: str, job_id: str, *args: Any) -> Record:
        if reply := await self._scripts.run(script, job_id, *args):
            return Record.from_reply(reply)
        raise _not_found(job_id)

    def _make_rq_hash(self, queue: str, sampler: str) -> list[Any]:
        """RQ's hash for a job. It is the same for every job of one queue and sampler."""
        job = Job.create(
            _JOB_FUNCTION,
            origin=queue,
            description=sampler,
            timeout=self._job_timeout,
            status=JobStatus.QUEUED,
            connection=self._redis,  # type: ignore[arg-type]  # required, but not used to build the hash
            serializer=JSONSerializer,
        )
        fields = job.to_dict() | {"created_at": None}
        return list(chain.from_iterable(field for field in fields.items() if field[1]))

    async def _admit(self, job: Submission) -> Record:
        rq_hash = self._rq_hash(f"{job.worker_class}:{job.user}", job.sampler)
        fields = (
            job.id,
            job.user,
            job.worker_class,
            job.sampler,
            job.fingerprint,
            job.keep_seconds,
            job.seed,
        )
        reply = await self._scripts.run(
            "admit", *fields, job.payload, job.result_bytes, self._user_bytes, *rq_hash
        )
        allowance = f"the {self._user_bytes:,} bytes that the pool stores for each user"
        match reply:
            case b"no-worker":
                cause = f"no worker has served {job.sampler!r} in the last minute"
                command = "spinpool worker --qpu" if job.worker_class == "qpu" else "spinpool worker"
                raise NoWorker(f"{cause}; start one with `{command}`", field="sampler")
            case b"too-large":
                raise TooLarge(f"this job alone needs more than {allowance}; split it")
            case b"full":
                raise PoolBusy(
                    f"your queued jobs and kept results fill {allowance}; wait, discard results "
                    "(DELETE /v1/jobs/ID/result) or lower `keep_seconds`"
                )
        return Record.from_reply(reply)

    async def _wait(
        self,
        job_id: str,
        user: str,
        seconds: float,
        first_look: Callable[[], Awaitable[Record]],
        fingerprint: str | None = None,
    ) -> Record:
        deadline = asyncio.get_running_loop().time() + seconds
        with self._endings.watch(job_id) as news:
            record = await first_look()
            waiting = seconds > 0 and fingerprint in (None, record.fingerprint)
            while waiting and record.is_open and not self._closing:
                try:
                    async with asyncio.timeout_at(deadline):
                        if ended := await news.get():
                            return ended
                except TimeoutError:
                    waiting = False
                # The job is accepted, so an outage now must not read as a refusal.
                with suppress(PoolUnavailable):
                    record = await self._about("read", job_id, user)
        return record

    async def _sweep_forever(self) -> None:
        while True:
            try:
                if await self._scripts.run("sweep", _SWEEP_BATCH) == _SWEEP_BATCH:
                    continue
            except PoolUnavailable as error:
                log.debug("results are not expiring: %s", error)
            await asyncio.sleep(1)
