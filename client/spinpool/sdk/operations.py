"""What the clients do, written once as generators of calls, for either transport to run."""

import asyncio
import math
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypedDict
from urllib.parse import quote, urlencode

from spinpool.model.arguments import seconds_allowed
from spinpool.model.errors import PoolBusy, PoolError, ResultExpired, WaitTimeout
from spinpool.model.limits import BRIEF_WAIT_SECONDS
from spinpool.model.progress import Progress, ProgressBar
from spinpool.model.result import Result, SamplerInfo
from spinpool.model.strict import unknown_name
from spinpool.sdk.transport import Call, Operation
from spinpool.wire.encoding import encode_request
from spinpool.wire.jobs import OPEN_STATUSES, Cancellation, JobInfo, JobReply, Status
from spinpool.wire.status import JobSummary, PoolStatus
from spinpool.wire.users import Account

_BLOCKING_KEEP_SECONDS, _EXPENSIVE_KEEP_SECONDS = 60, 3600
_FIRST_WAIT_SECONDS = BRIEF_WAIT_SECONDS  # short, so that the call soon knows its job's id
_LONG_WAIT_SECONDS = 25.0  # under the idle limits of common proxies
_LATE_SECONDS = 0.5  # for a reply that the pool holds until the caller's time is up
_CANCEL_SECONDS = 10.0
_STOPPABLE_WAIT_SECONDS = 0.05  # Ctrl-C can stop a job only once its id is known


class Ticket:
    """A job's id, and the last that was heard of it."""

    def __init__(self, job_id: str, reply: JobReply | None = None) -> None:
        self.id, self._reply = job_id, reply

    def _call(self, method: str, suffix: str = "", **how: Any) -> Operation[Any]:
        try:
            return (yield Call(method, f"/v1/jobs/{quote(self.id, safe='')}{suffix}", **how))
        except PoolError as error:
            error.job_id = self.id
            raise

    def _look(self, **how: Any) -> Operation[JobReply]:
        if self._reply is None or self._reply.status in OPEN_STATUSES:
            self._reply = JobReply.model_validate((yield from self._call("GET", **how)))
        return self._reply

    def status(self) -> Operation[Status]:
        return (yield from self._look()).status

    def result(self, timeout: float | None, bar: ProgressBar | None = None) -> Operation[Result]:
        longest_wait = _FIRST_WAIT_SECONDS if bar and bar.is_shown else _LONG_WAIT_SECONDS
        deadline = time.monotonic() + seconds_allowed(timeout)
        while True:
            left = max(deadline - time.monotonic(), 0)
            try:
                reply = yield from self._look(wait=min(left, longest_wait), patience=left)
            except PoolBusy:
                if min(left, longest_wait) <= BRIEF_WAIT_SECONDS:
                    raise
                longest_wait = BRIEF_WAIT_SECONDS  # the pool has no room for more long waits of this user's
                continue
            if reply.result is not None:
                return reply.result
            if reply.error is not None:
                raise PoolError.from_details(reply.error, self.id)
            if time.monotonic() >= deadline:
                raise WaitTimeout(f"job {self.id} is still {reply.status}", job_id=self.id)
            if bar and bar.is_due:
                bar.draw(reply.progress or Progress(method=reply.status))

    def cancel(self, patience: float | None) -> Operation[bool]:
        reply = yield from self._call("DELETE", patience=math.inf if patience is None else patience)
        return reply["status"] == "cancelled"

    def stop(self) -> Operation[None]:
        yield from self._call("POST", "/stop")

    def best_so_far(self) -> Operation[Result | None]:
        """Of a job that can be stopped, if it has one within a few seconds."""
        with suppress(PoolError):
            if (yield from self._call("POST", "/stop", patience=0))["status"] != "queued":
                return (yield from self.result(_CANCEL_SECONDS))
        return None

    def summary(self) -> Operation[JobSummary]:
        return JobSummary.model_validate((yield from self._call("GET", "/summary")))

    def discard(self) -> Operation[None]:
        yield from self._call("DELETE", "/result")


def submit(terms: dict[str, Any], settings: Mapping[str, Any], **how: Any) -> Operation[Ticket]:
    body, key = encode_request(terms, settings), secrets.token_hex(16)
    try:
        answer = yield Call("POST", "/v1/jobs", body, key, **how)
    except (WaitTimeout, KeyboardInterrupt, asyncio.CancelledError) as error:
        with suppress(PoolError):  # the job may be running or on its way, and its id would never be known
            deadline = time.monotonic() + _CANCEL_SECONDS
            job = yield Call("DELETE", "/v1/jobs", key=key, patience=0, deadline=deadline)
            if isinstance(error, WaitTimeout):
                error.job_id = job["id"]
        raise
    reply = JobReply.model_validate(answer)
    return Ticket(reply.id, reply)


def sample(
    terms: dict[str, Any],
    settings: Mapping[str, Any],
    timeout: float | None,
    first_wait: float = _FIRST_WAIT_SECONDS,
    bar: ProgressBar | None = None,
) -> Operation[Result]:
    started, limit = time.monotonic(), seconds_allowed(timeout)
    is_expensive = settings.get("sampler") == "qpu"  # so its result must outlast any outage that the call can
    settings = {
        "keep_seconds": _EXPENSIVE_KEEP_SECONDS if is_expensive else _BLOCKING_KEEP_SECONDS,
        **settings,
    }
    if not is_expensive:
        with suppress(ResultExpired):  # it ended during a long outage, and is simply run again
            return (yield from _sample_once(terms, settings, started + limit, first_wait, bar))
    return (yield from _sample_once(terms, settings, started + limit, first_wait, bar))


def _can_be_stopped(settings: Mapping[str, Any]) -> bool:
    return settings.get("sampler") == "solve"


def _sample_once(
    terms: dict[str, Any],
    settings: Mapping[str, Any],
    deadline: float,
    first_wait: float,
    bar: ProgressBar | None,
) -> Operation[Result]:
    limit = max(deadline - time.monotonic(), 0)
    first_wait = min(first_wait, _STOPPABLE_WAIT_SECONDS) if _can_be_stopped(settings) else first_wait
    ticket = yield from submit(
        terms, settings, wait=min(limit, first_wait), patience=limit, deadline=deadline + _LATE_SECONDS
    )
    try:
        try:
            return (yield from ticket.result(deadline - time.monotonic(), bar))
        except KeyboardInterrupt:
            if _can_be_stopped(settings) and (best := (yield from ticket.best_so_far())):
                return best
            raise
    except (WaitTimeout, KeyboardInterrupt, asyncio.CancelledError):
        with suppress(PoolError):
            yield from ticket.cancel(patience=0)
        raise


class JobQuery(TypedDict, total=False):
    limit: int
    before: str
    user: str
    label: str | None
    status: Status | Sequence[Status] | None
    sampler: str | None
    converged: bool | None


def jobs(query: JobQuery) -> Operation[list[JobInfo]]:
    for name in query.keys() - JobQuery.__optional_keys__:
        raise TypeError(unknown_name("filter", name, JobQuery.__optional_keys__))
    given = {name: value for name, value in query.items() if value is not None}
    page = yield Call("GET", f"/v1/jobs?{urlencode(given, doseq=True)}")
    return [JobInfo.model_validate(job) for job in page]


def cancel_all(label: str | None, user: str) -> Operation[int]:
    body = Cancellation.parse({"all": label is None, "label": label, "user": user}).model_dump_json()
    return (yield Call("POST", "/v1/cancellations", body.encode(), content_type="application/json"))[
        "cancelled"
    ]


def samplers() -> Operation[dict[str, SamplerInfo]]:
    listed = yield Call("GET", "/v1/samplers")
    return {sampler["name"]: SamplerInfo.model_validate(sampler) for sampler in listed}


def status() -> Operation[PoolStatus]:
    return PoolStatus.model_validate((yield Call("GET", "/v1/status")))


def usage(user: str) -> Operation[Account]:
    return Account.model_validate((yield Call("GET", f"/v1/usage?{urlencode({'user': user})}")))
