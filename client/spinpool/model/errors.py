"""Errors, grouped by what the caller does next, and their RFC 9457 form."""

from typing import ClassVar, Self

from pydantic import BaseModel, Field

PROBLEM_JSON = "application/problem+json"
_TYPE_PREFIX = "urn:spinpool:"


class ProblemDetails(BaseModel):
    """An error as RFC 9457 describes it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, and what to do about it.")
    field: str | None = Field(default=None, description="The part of the request at fault.")


class PoolError(Exception):
    """The base of every spinpool error. `field` and `job_id` are set where they apply."""

    kind: ClassVar[str] = "error"
    status: ClassVar[int] = 500
    _by_kind: ClassVar[dict[str, type["PoolError"]]] = {}

    def __init_subclass__(cls) -> None:
        PoolError._by_kind[cls.kind] = cls

    def __init__(self, cause: str, *, field: str | None = None, job_id: str | None = None) -> None:
        super().__init__(cause)
        self.cause, self.field, self.job_id = cause, field, job_id

    def __str__(self) -> str:
        return f"{self.field}: {self.cause}" if self.field else self.cause

    def within(self, parent: str) -> Self:
        """The same error, with its field placed under `parent`."""
        if self.field and not self.field.startswith("["):
            parent = f"{parent}." if parent else ""
        return type(self)(self.cause, field=parent + (self.field or "") or None)

    def details(self) -> ProblemDetails:
        return ProblemDetails(
            type=_TYPE_PREFIX + self.kind,
            title=self.kind.replace("-", " ").capitalize(),
            status=self.status,
            detail=str(self),
            field=self.field,
        )

    @staticmethod
    def from_details(details: ProblemDetails, job_id: str | None = None) -> "PoolError":
        error_class = PoolError._by_kind.get(details.type.removeprefix(_TYPE_PREFIX), PoolError)
        cause = details.detail.removeprefix(f"{details.field}: ")
        return error_class(cause, field=details.field, job_id=job_id)


class InvalidRequest(PoolError, ValueError):
    """Fix the input; nothing was sampled."""

    kind, status = "invalid-request", 422


class TooLarge(InvalidRequest):
    """Split the job; it is past a stated limit."""

    kind, status = "too-large", 413


class BadToken(PoolError):
    """Give a token that the pool knows."""

    kind, status = "bad-token", 401


class NotAllowed(PoolError):
    """Ask the pool's admin."""

    kind, status = "not-allowed", 403


class QuotaExceeded(NotAllowed):
    """Wait for the next period, or ask the pool's admin for more."""

    kind = "quota-exceeded"


class UserNotFound(PoolError):
    """There is no user of this name."""

    kind, status = "user-not-found", 404


class UserExists(PoolError):
    """Choose another name."""

    kind, status = "user-exists", 409


class JobNotFound(PoolError):
    """You have no job with this id."""

    kind, status = "job-not-found", 404


class ResultExpired(PoolError):
    """The job ended well, but its result is no longer kept. Submit it again."""

    kind, status = "result-expired", 410


class PoolBusy(PoolError):
    """Try again later."""

    kind, status = "pool-busy", 429


class PoolUnavailable(PoolError):
    """The pool or its store does not answer. Try again later."""

    kind, status = "pool-unavailable", 503


class StoreFull(PoolUnavailable):
    """The pool's memory or disk is full. Try again later."""

    kind = "store-full"


class NoWorker(PoolError):
    """Start a worker that serves the sampler."""

    kind, status = "no-worker", 503


class JobFailed(PoolError):
    """The job ran and gave no result; the message says why."""

    kind, status = "job-failed", 500


class NotConverged(JobFailed):
    """Monte Carlo did not mix within its budget. Change the sampler, or accept its best effort."""

    kind = "not-converged"


class JobCancelled(PoolError):
    """The job was cancelled before it ended."""

    kind, status = "job-cancelled", 409


class WaitTimeout(PoolError, TimeoutError):
    """The job is still open. Wait again or cancel it."""

    kind, status = "wait-timeout", 408
