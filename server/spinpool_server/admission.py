"""From a request's bytes to a job in the store."""

import asyncio
import hashlib
import secrets
from contextlib import suppress

from spinpool.contract.errors import InvalidRequest, JobNotFound
from spinpool.contract.packing import pack
from spinpool.contract.request import JobRequest
from spinpool_plan.planner import make_plan
from spinpool_server.encoding import decode
from spinpool_store.jobs import JobStore
from spinpool_store.records import Record, Submission


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _prepare(job_id: str, user: str, body: bytes, content_type: str) -> Submission:
    request = JobRequest.parse(decode(body, content_type))
    plan = make_plan(request)
    # The seed is fixed now so that a second attempt gives the same samples. 53 bits survive JavaScript.
    seed = secrets.randbits(53) if request.seed is None else request.seed
    fields = {name: getattr(request, name) for name in JobRequest.model_fields}
    payload = pack(fields | {"problem": request.target, "model": None, "seed": seed})
    spec, keep = plan.sampler, request.keep_seconds
    return Submission(
        job_id, user, spec.worker_class, spec.name, _digest(body), keep, payload, plan.result_bytes
    )


def _require_same(record: Record, fingerprint: str) -> None:
    if record.fingerprint != fingerprint:
        cause = f"was already used for job {record.info.id}, with another body; give each job its own key"
        raise InvalidRequest(cause, field="Idempotency-Key")


async def admit(
    store: JobStore, user: str, key: str | None, body: bytes, content_type: str, wait: float
) -> Record:
    job_id = _digest(f"{user}\0{key}".encode()) if key else secrets.token_hex(16)
    try:
        submission = await asyncio.to_thread(_prepare, job_id, user, body, content_type)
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
