"""The SDK: numpy in, numpy out."""

import math
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self, TypedDict, Unpack
from urllib.parse import quote, urlencode

from numpy.typing import ArrayLike

from spinpool.contract.errors import PoolError, WaitTimeout
from spinpool.contract.problem import Vartype
from spinpool.contract.result import OPEN_STATUSES, JobInfo, JobReply, Result, SamplerInfo, Status
from spinpool.encoding import encode_request, model_terms, problem_terms
from spinpool.transport import Transport, find_pool

_BLOCKING_KEEP_SECONDS = 60
_FIRST_WAIT_SECONDS = 1.0  # after it the job's id is known, so Ctrl-C can cancel the job
_LONG_WAIT_SECONDS = 25.0  # under the idle limits of common proxies


class Settings(TypedDict, total=False):
    """How to sample. Each is the field of the same name in `POST /v1/jobs`, with the same default."""

    sampler: str
    beta: float
    num_reads: int
    seed: int | None
    common_random: bool
    options: Mapping[str, Any]
    keep_seconds: float


class Job:
    """A job on the pool. `Client.job(id)` finds it again from any process."""

    def __init__(self, transport: Transport, job_id: str, reply: JobReply | None = None) -> None:
        self.id, self._transport, self._reply = job_id, transport, reply

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    def _call(self, method: str, suffix: str = "", **how: Any) -> JobReply:
        try:
            reply = self._transport.call(method, f"/v1/jobs/{quote(self.id, safe='')}{suffix}", **how)
        except PoolError as error:
            error.job_id = self.id
            raise
        return JobReply.model_validate(reply)

    def _look(self, wait: float = 0, patience: float | None = None) -> JobReply:
        if self._reply is None or self._reply.status in OPEN_STATUSES:
            self._reply = self._call("GET", wait=wait, patience=patience)
        return self._reply

    def status(self) -> Status:
        return self._look().status

    def result(self, timeout: float | None = None) -> Result:
        """Wait for the result. Raises `JobFailed` or `JobCancelled`; `WaitTimeout` leaves the job open."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            left = max(deadline - time.monotonic(), 0)
            reply = self._look(min(left, _LONG_WAIT_SECONDS), patience=left)
            if reply.result is not None:
                return reply.result
            if reply.error is not None:
                raise PoolError.from_details(reply.error, self.id)
            if time.monotonic() >= deadline:
                raise WaitTimeout(f"job {self.id} is still {reply.status}", job_id=self.id)

    def cancel(self, *, patience: float | None = None) -> bool:
        """True if the job is now cancelled, False if it had already ended another way."""
        return self._call("DELETE", patience=patience).status == "cancelled"

    def discard(self) -> None:
        """Free the storage that the finished job's result takes on the pool."""
        self._call("DELETE", "/result")


class Client:
    """A connection to a pool, safe to share between threads.

    `url` and `token` default to SPINPOOL_URL and SPINPOOL_TOKEN, then to the pool that `spinpool up` runs
    for this user. Calls ride out `patience` seconds of an unreachable or busy pool, and never run twice.
    """

    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = 120) -> None:
        self.url, self.token = find_pool(url, token)
        self._transport = Transport(self.url, self.token, patience)

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def __deepcopy__(self, _: object) -> Self:
        """A connection is shared, not copied. scikit-learn copies an estimator's parameters."""
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def sample(
        self,
        h: ArrayLike,
        edges: ArrayLike = (),
        J: ArrayLike = (),
        *,
        vartype: Vartype = "SPIN",
        offset: ArrayLike = 0.0,
        timeout: float | None = None,
        **settings: Unpack[Settings],
    ) -> Result:
        """Sample `p(s) ~ exp(-beta E(s))`, with `E(s) = offset + h.s + sum_k J[k] s[a_k] s[b_k]`.

        `h[..., N]` and `J[..., E]` may have two leading axes, which broadcast; `edges` is `[E, 2]`. The
        result has `samples[..., num_reads, N]`. A timeout or Ctrl-C cancels the job.
        """
        return self._sample(problem_terms(h, edges, J, vartype, offset), settings, timeout)

    def submit(
        self,
        h: ArrayLike,
        edges: ArrayLike = (),
        J: ArrayLike = (),
        *,
        vartype: Vartype = "SPIN",
        offset: ArrayLike = 0.0,
        **settings: Unpack[Settings],
    ) -> Job:
        """Like `sample`, but return as soon as the job is stored. Its result stays for a week."""
        return self._submit(problem_terms(h, edges, J, vartype, offset), settings)

    def sample_model(
        self,
        W: ArrayLike,
        U: ArrayLike | None = None,
        L: ArrayLike | None = None,
        visible: ArrayLike | None = None,
        *,
        timeout: float | None = None,
        **settings: Unpack[Settings],
    ) -> Result:
        """Sample the 0/1 machine `E(v, h) = -v'Wh - h'Uh - v'Lv`.

        Gives the hidden units for each row of `visible`, or without it the visible then the hidden units.
        """
        return self._sample(model_terms(W, U, L, visible), settings, timeout)

    def job(self, job_id: str) -> Job:
        return Job(self._transport, job_id)

    def jobs(self, *, limit: int = 100, before: str = "") -> list[JobInfo]:
        """Your jobs, newest first. `before` is the id of the last job of the page before."""
        page = self._transport.call("GET", f"/v1/jobs?{urlencode({'limit': limit, 'before': before})}")
        return [JobInfo.model_validate(job) for job in page]

    def samplers(self) -> dict[str, SamplerInfo]:
        listed = self._transport.call("GET", "/v1/samplers")
        return {sampler["name"]: SamplerInfo.model_validate(sampler) for sampler in listed}

    def _submit(self, terms: dict[str, Any], settings: Mapping[str, Any], **how: Any) -> Job:
        body = encode_request(terms, settings)
        answer = self._transport.call("POST", "/v1/jobs", body=body, key=secrets.token_hex(16), **how)
        reply = JobReply.model_validate(answer)
        return Job(self._transport, reply.id, reply)

    def _sample(self, terms: dict[str, Any], settings: Mapping[str, Any], timeout: float | None) -> Result:
        started, limit = time.monotonic(), math.inf if timeout is None else max(timeout, 0)
        settings = {"keep_seconds": _BLOCKING_KEEP_SECONDS, **settings}
        job = self._submit(terms, settings, wait=min(limit, _FIRST_WAIT_SECONDS), patience=limit)
        try:
            return job.result(started + limit - time.monotonic())
        except (WaitTimeout, KeyboardInterrupt):
            with suppress(PoolError):
                job.cancel(patience=0)
            raise
