"""From a request's bytes to a job in the store."""

import asyncio
import hashlib
import secrets
from contextlib import suppress
from dataclasses import dataclass

from spinpool.contract.errors import InvalidRequest, JobNotFound
from spinpool.contract.packing import pack
from spinpool.contract.request import JobRequest
from spinpool_plan.planner import is_quick_to_plan, make_plan
from spinpool_server.encoding import decode
from spinpool_store.jobs import JobStore
from spinpool_store.records import Record, Submission

_SMALL_BODY_BYTES = 300_000


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@dataclass(frozen=True)
class _Arrival:
    job_id: str
    user: str
    body: bytes
    compact: bool

    def submission(self, request: JobRequest) -> Submission:
        plan = make_plan(request)
        return Submission(
            id=self.job_id,
            user=self.user,
            worker_class=plan.sampler.worker_class,
            sampler=request.sampler,
            fingerprint=_digest(self.body),
            keep_seconds=request.keep_seconds,
            # Fixed now, so that a second attempt gives the same samples. 53 bits survive JavaScript.
            seed=secrets.randbits(53) if request.seed is None else request.seed,
            payload=self.body if self.compact else pack(request),
            result_bytes=plan.result_bytes,
        )

    async def prepare(self) -> Submission:
        """Check and plan off the event loop, unless that is quicker than handing it to a thread."""
        if len(self.body) > _SMALL_BODY_BYTES:
            request = await asyncio.to_thread(lambda: JobRequest.parse(decode(self.body, self.compact)))
        elif isinstance(data := decode(self.body, self.compact), dict) and "model" in data:
            request = await asyncio.to_thread(JobRequest.parse, data)
        elif is_quick_to_plan(request := JobRequest.parse(data)):
            return self.submission(request)
        return await asyncio.to_thread(self.submission, request)


def _require_same(record: Record, fingerprint: str) -> None:
    if record.fingerprint != fingerprint:
        cause = f"was already used for job {record.info.id}, with another body; give each job its own key"
        raise InvalidRequest(cause, field="Idempotency-Key")


async def admit(
    store: JobStore, user: str, key: str | None, body: bytes, compact: bool, wait: float
) -> Record:
    job_id = _digest(f"{user}\0{key}".encode()) if key else secrets.token_hex(16)
    try:
        submission = await _Arrival(job_id, user, body, compact).prepare()
    except InvalidRequest:
        # A known key is answered whatever today's rules say of its body.
        with suppress(JobNotFound):
            if key:
                _require_same(await store.read(job_id, user), _digest(body))
                return await store.read(job_id, user, wait)
        raise
    record = await store.submit(submission, wait)
    _require_same(record, submission.fingerprint)
    return record
