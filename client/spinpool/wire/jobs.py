"""What a pool says of a job."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from spinpool.model.errors import InvalidRequest, ProblemDetails
from spinpool.model.progress import Progress
from spinpool.model.result import Guarantee, Result
from spinpool.model.strict import StrictModel

Status = Literal["queued", "running", "done", "failed", "cancelled"]
OPEN_STATUSES = ("queued", "running")
EVERYONE = "*"  # in place of a user's name, which it can never be


class JobInfo(BaseModel):
    id: str
    status: Status
    user: str
    label: str | None = None
    sampler: str
    submitted_at: datetime
    ended_at: datetime | None = None
    expires_at: datetime | None = Field(default=None, description="When the result goes, or went.")
    attempts: int = Field(description="How many times a worker has started the job.")
    error: ProblemDetails | None = None
    progress: Progress | None = Field(default=None, description="While it runs.")
    guarantee: Guarantee | None = Field(default=None, description="Of its result, once it is done.")
    converged: bool | None = Field(default=None, description="Of a Monte Carlo result, if that is known.")


class Cancellation(StrictModel):
    """Which of a user's open jobs to cancel: `all`, or those with a `label`."""

    all: bool = False
    label: str | None = Field(default=None, min_length=1, description="The whole label, in its letter case.")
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
