"""From a request's bytes to what the store takes. A large request goes through this in a subprocess."""

import hashlib
from contextlib import suppress
from typing import Any

import pydantic_core

from spinpool.model import limits
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.request import JobRequest
from spinpool.wire.packing import pack, unpack
from spinpool_engine.plan import make_plan
from spinpool_engine.samplers.qpu.cost import likely_qpu_seconds
from spinpool_engine.samplers.qpu.description import DeviceLimits
from spinpool_engine.samplers.qpu.ranges import check_fit
from spinpool_store.pieces import Buffer
from spinpool_store.records import Submission
from spinpool_store.worker_classes import WORKER_CLASSES

QUICK_ENTRIES = 50_000  # in lists, which are read with the GIL held


def digest(data: Buffer) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def decode(
    body: Buffer,
    compact: bool,
    most_bits: int = limits.MAX_BITS,
    most_entries: int = limits.MAX_LIST_ENTRIES,
) -> Any:
    if not compact and len(body) > limits.MAX_JSON_BYTES:
        cause = (
            f"is over the limit of {limits.MAX_JSON_BYTES // 2**20} MiB for JSON; "
            "split the job, or send it as MessagePack, as spinpool.Client does"
        )
        raise TooLarge(cause, field="body")
    if not compact and body.count(b"[") + body.count(b"{") > limits.MAX_CONTAINERS:
        raise TooLarge(f"has over {limits.MAX_CONTAINERS:,} lists and objects; split the job", field="body")
    try:
        if compact:
            return unpack(body, most_bits=most_bits, most_entries=most_entries)
        # NaN is let through here so that validation can say where it is.
        return pydantic_core.from_json(body, allow_inf_nan=True)
    except ValueError as error:
        cause = f"is not valid {'MessagePack' if compact else 'JSON'}: {error or type(error).__name__}"
        raise InvalidRequest(cause, field="body") from None


def submission_of(
    request: JobRequest, body: Buffer, is_payload: bool, device: DeviceLimits | None = None
) -> Submission:
    """Unless the body will do as the payload, that is the request packed anew, with arrays for its lists."""
    plan, qpu_seconds = make_plan(request), 0.0
    if device and WORKER_CLASSES[plan.sampler.worker_class].reserves:
        check_fit(plan, device)
        qpu_seconds = likely_qpu_seconds(plan, device.timing)
    try:
        payload = (
            body if is_payload else pack(request.model_copy(update={"options": plan.settings["options"]}))
        )
    except OverflowError as error:
        raise InvalidRequest(str(error), field="options") from None
    return Submission(
        worker_class=plan.sampler.worker_class,
        sampler=request.sampler,
        fingerprint=digest(body),
        keep_seconds=request.keep_seconds,
        seed=plan.seed,  # fixed now, so that a second attempt gives the same samples
        label=request.label or "",
        context=b"",
        source=b"",
        payload=payload,
        result_bytes=plan.result_bytes,
        qpu_seconds=qpu_seconds,
    )


def prepare(body: bytes, compact: bool, known: dict[str, Any] | None) -> Submission:
    """A body that is its own payload is not sent back."""
    data, device = None, DeviceLimits.model_validate(known) if known else None
    if compact:
        with suppress(InvalidRequest):
            data = decode(body, compact, most_entries=QUICK_ENTRIES)
    if data is not None:
        return submission_of(JobRequest.parse(data), body, True, device)._replace(payload=b"")
    return submission_of(JobRequest.parse(decode(body, compact)), body, False, device)
