"""Errors, grouped by what the caller does next, and their RFC 9457 form."""

from typing import ClassVar, Self

from spinpool.model.documented import DocumentedModel

PROBLEM_JSON = "application/problem+json"
_TYPE_PREFIX = "urn:spinpool:"


class ProblemDetails(DocumentedModel):
    """An error as the REST API reports it, in the format of RFC 9457.

    Attributes:
        type: The kind of error, such as `urn:spinpool:invalid-request`.
        title: The kind of error, in words.
        status: The HTTP status code.
        detail: The cause, and what to do about it.
        field: The part of the request that is wrong, if there is one.
    """

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    field: str | None = None


class PoolError(Exception):
    """The base class of the errors that an engine or a pool raises. Catch it to catch them all.

    Attributes:
        cause (str): What went wrong, and what to do about it.
        field (str | None): The argument that is wrong, such as `"problem.h[1]"`, if there is one.
        job_id (str | None): The id of the job that the error is about, if there is one.

    Examples:
        >>> import spinpool
        >>> try:
        ...     spinpool.Engine().sample(h=[0.0, float("nan")])
        ... except spinpool.PoolError as error:
        ...     print(type(error).__name__, error.field, error.cause, sep=" | ")
        InvalidRequest | problem.h[1] | must be finite, not nan
    """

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
        """The error in the form that the REST API sends."""
        return ProblemDetails(
            type=_TYPE_PREFIX + self.kind,
            title=self.kind.replace("-", " ").capitalize(),
            status=self.status,
            detail=str(self),
            field=self.field,
        )

    @staticmethod
    def from_details(details: ProblemDetails, job_id: str | None = None) -> "PoolError":
        """The exception for an error that the REST API sent."""
        error_class = PoolError._by_kind.get(details.type.removeprefix(_TYPE_PREFIX), PoolError)
        cause = details.detail.removeprefix(f"{details.field}: ")
        return error_class(cause, field=details.field, job_id=job_id)


class InvalidRequest(PoolError, ValueError):
    """An argument or a file is wrong. Correct what the message names. It is also a `ValueError`."""

    kind, status = "invalid-request", 422


class TooLarge(InvalidRequest):
    """The input is over one of spinpool's size limits. Split it up. It is a kind of `InvalidRequest`."""

    kind, status = "too-large", 413


class BadToken(PoolError):
    """The token is missing or unknown, or its user is disabled. Run `spinpool login` with a valid one."""

    kind, status = "bad-token", 401


class NotAllowed(PoolError):
    """Your account may not do this. Ask the pool's admin."""

    kind, status = "not-allowed", 403


class QuotaExceeded(NotAllowed):
    """Your quota does not cover this job. It is a kind of `NotAllowed`.

    Wait until the quota renews, or ask the pool's admin for more.
    """

    kind = "quota-exceeded"


class UserNotFound(PoolError):
    """The pool has no user with this name. `Admin.users` lists those that it has."""

    kind, status = "user-not-found", 404


class UserExists(PoolError):
    """The pool already has a user with this name. Choose another name."""

    kind, status = "user-exists", 409


class JobNotFound(PoolError):
    """You have no job with this id. `Client.jobs` lists those that the pool still keeps."""

    kind, status = "job-not-found", 404


class ResultExpired(PoolError):
    """The job succeeded, but the pool no longer keeps its result.

    Submit it again. To keep a result for longer, give `keep_seconds`.
    """

    kind, status = "result-expired", 410


class PoolBusy(PoolError):
    """You have more requests, queued jobs or stored results than the pool allows. Try again later."""

    kind, status = "pool-busy", 429


class PoolUnavailable(PoolError):
    """No pool was found, or it does not answer. Check its address and that it is running."""

    kind, status = "pool-unavailable", 503


class StoreFull(PoolUnavailable):
    """The pool's memory or disk is full. Try again later. It is a kind of `PoolUnavailable`."""

    kind = "store-full"


class NoWorker(PoolError):
    """No running worker offers the sampler that you asked for. Start one, or ask the pool's admin to."""

    kind, status = "no-worker", 503


class JobFailed(PoolError):
    """The job ran but gave no result. The message says why."""

    kind, status = "job-failed", 500


class NotConverged(JobFailed):
    """The Monte Carlo chains did not converge, so no samples were returned. It is a kind of `JobFailed`.

    The message suggests what to try, such as a lower `beta` or the option `max_sweeps`. The option
    `best_effort` returns the samples anyway, marked as not converged.
    """

    kind = "not-converged"


class JobCancelled(PoolError):
    """You or the pool's admin cancelled the job before it ended."""

    kind, status = "job-cancelled", 409


class WaitTimeout(PoolError, TimeoutError):
    """The `timeout` ran out. It is also a `TimeoutError`.

    After `sample`, the work has been stopped. After `Job.result`, the job goes on, and you can wait again or
    cancel it.
    """

    kind, status = "wait-timeout", 408
