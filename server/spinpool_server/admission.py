"""Checks a request without holding up anyone else's, and puts it in the store."""

import logging
import secrets
from contextlib import suppress

from spinpool.model.errors import InvalidRequest, JobNotFound, NoWorker, PoolUnavailable
from spinpool.model.request import JobRequest
from spinpool_engine.plan import may_expand
from spinpool_engine.samplers.qpu.description import DeviceLimits
from spinpool_server.offloading import Offloader
from spinpool_server.preparation import QUICK_ENTRIES, decode, digest, prepare, submission_of
from spinpool_store.pieces import Buffer
from spinpool_store.records import Record, Submission
from spinpool_store.store import Store

# Within these, a request takes the server's own process a few milliseconds at most.
_QUICK_JSON_BYTES, _QUICK_COMPACT_BYTES = 300_000, 4_500_000
_QUICK_BITS = 2**20

log = logging.getLogger(__name__)


def id_for_key(user: str, key: str) -> str:
    return digest(f"{user}\0{key}".encode())


def _require_same(record: Record, fingerprint: str) -> None:
    if record.fingerprint != fingerprint:
        cause = (
            f"was already used for job {record.info.id}, with a different request; give each job its own key"
        )
        raise InvalidRequest(cause, field="Idempotency-Key")


def _quick_data(body: Buffer, compact: bool) -> object:
    """The decoded body, or None if that is work for a subprocess, which also explains any fault in it."""
    if len(body) <= (_QUICK_COMPACT_BYTES if compact else _QUICK_JSON_BYTES):
        with suppress(InvalidRequest):
            return decode(body, compact, _QUICK_BITS, QUICK_ENTRIES)
    return None


class Admission:
    def __init__(self, store: Store, offloader: Offloader, awaited_workers: int) -> None:
        self._store, self._offloader, self._awaited_workers = store, offloader, awaited_workers

    async def require_started(self) -> None:
        live = len(await self._store.overview.workers())
        if live < self._awaited_workers:
            raise PoolUnavailable(
                f"the pool is starting: {live} of {self._awaited_workers} workers are ready"
            )
        self._awaited_workers = 0

    async def _device(self) -> DeviceLimits | None:
        known = await self._store.overview.device()
        return DeviceLimits.of(known.description, known.betas) if known.description else None

    async def _prepare_here(self, user: str, body: Buffer, compact: bool) -> Submission | None:
        if (data := _quick_data(body, compact)) is None:
            return None
        fields = data if isinstance(data, dict) else {}
        device = await self._device() if fields.get("sampler") == "qpu" else None

        def submission() -> Submission:
            return submission_of(JobRequest.parse(data), body, compact, device)

        if device or may_expand(fields):
            return await self._offloader.in_thread(user, submission)
        return submission()

    async def _prepare(self, user: str, body: Buffer, compact: bool) -> Submission:
        if submission := await self._prepare_here(user, body, compact):
            return submission
        submission = Submission(
            *await self._offloader.in_subprocess(user, prepare, body, compact, await self._device())
        )
        return submission._replace(payload=submission.payload or body)

    async def admit(
        self,
        user: str,
        key: str | None,
        body: Buffer,
        compact: bool,
        wait: float,
        context: bytes = b"",
        source: bytes = b"",
    ) -> Record:
        jobs, job_id = self._store.jobs, id_for_key(user, key) if key else secrets.token_hex(16)
        try:
            submission = await self._prepare(user, body, compact)
        except InvalidRequest:
            # A known key is answered whatever today's rules say of its body.
            with suppress(JobNotFound):
                if key:
                    known = await jobs.read(job_id, user)
                    _require_same(known, await self._offloader.in_thread(user, digest, body))
                    return await jobs.read(job_id, user, wait)
            raise
        try:
            record = await jobs.submit(
                job_id, user, submission._replace(context=context, source=source), wait
            )
        except NoWorker:
            await self.require_started()  # a pool that is starting is worth a retry
            raise
        _require_same(record, submission.fingerprint)
        log.info("job accepted", extra={"job": job_id, "user": user, "sampler": submission.sampler})
        return record
