"""What a pool says of a job."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from spinpool.model.errors import ProblemDetails
from spinpool.model.progress import Progress
from spinpool.model.result import Result

Status = Literal["queued", "running", "done", "failed", "cancelled"]
OPEN_STATUSES = ("queued", "running")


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


class JobReply(JobInfo):
    result: Result | None = None
