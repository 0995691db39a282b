"""What a pool says of a job."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from spinpool.model.documented import DocumentedModel
from spinpool.model.errors import InvalidRequest, ProblemDetails
from spinpool.model.progress import Progress
from spinpool.model.result import Guarantee, Result
from spinpool.model.strict import StrictModel

Status = Literal["queued", "running", "done", "failed", "cancelled"]
OPEN_STATUSES = ("queued", "running")
EVERYONE = "*"  # in place of a user's name, which it can never be


class JobInfo(DocumentedModel):
    """What a pool knows about a job, apart from its result.

    Attributes:
        id: The job's id.
        status: `queued`, `running`, `done`, `failed` or `cancelled`.
        user: The name of the user who submitted it.
        label: The user's own name for the job, if they gave one.
        sampler: The sampler that was asked for.
        submitted_at: When it was submitted.
        ended_at: When it ended, if it has.
        expires_at: When its result will be deleted, or was.
        attempts: How many times a worker has started the job.
        error: Why it gave no result, if it ended without one.
        progress: How far it has got, while it runs.
        guarantee: What its result can be trusted for, once it is done.
        converged: Whether the chains of a Monte Carlo job converged, if that is known.
    """

    id: str
    status: Status
    user: str
    label: str | None = None
    sampler: str
    submitted_at: datetime
    ended_at: datetime | None = None
    expires_at: datetime | None = None
    attempts: int
    error: ProblemDetails | None = None
    progress: Progress | None = None
    guarantee: Guarantee | None = None
    converged: bool | None = None


class Cancellation(StrictModel):
    """Which of a user's open jobs to cancel: `all`, or those with a `label`."""

    all: bool = False
    label: str | None = Field(
        default=None, min_length=1, description="Cancel only the jobs with exactly this label."
    )
    user: str = Field(default="", description="For the admin: whose jobs, if not their own.")

    @model_validator(mode="after")
    def _check_aim(self) -> Self:
        if self.all == (self.label is not None):
            raise InvalidRequest('give either `"all": true` or a `label`')
        return self


class Cancelled(BaseModel):
    cancelled: int = Field(description="How many jobs this call cancelled.")


class JobReply(JobInfo):
    result: Result | None = None
