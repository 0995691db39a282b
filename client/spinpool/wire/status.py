"""What the dashboard and `spinpool status` show."""

from typing import Any

from pydantic import BaseModel, Field

from spinpool.model.result import Guarantee
from spinpool.wire.files import FileInfo
from spinpool.wire.jobs import JobInfo


class WorkerInfo(BaseModel):
    name: str
    host: str
    samplers: list[str]
    jobs: int = Field(default=0, description="Those that it has started and not finished.")
    memory_bytes: int = 0


class QueueInfo(BaseModel):
    queued: int
    running: int


class PoolStatus(BaseModel):
    user: str = Field(description="Who asked.")
    queues: dict[str, QueueInfo] = Field(description="Everyone's jobs, for `cpu` and for `qpu` workers.")
    workers: list[WorkerInfo]
    jobs: list[JobInfo] = Field(description="Your foremost open jobs; for the admin, everyone's.")


class Histogram(BaseModel):
    edges: list[float]
    counts: list[int]


class Rows(BaseModel):
    """The first rows of a batch, in C order."""

    beta: list[float]
    lowest_energy: list[float]
    mean_energy: list[float]
    log_z: list[float] | None
    log_z_error: list[float] | None


class ResultSummary(BaseModel):
    sampler: str
    guarantee: Guarantee
    verdict: str = Field(default="", description="What the samples can be trusted for, in plain words.")
    constraints: str = Field(default="", description="For `solve`: whether they are met, in plain words.")
    beta: float | list[float] = Field(description="Flattened, if it is an array.")
    seed: str = Field(description="As text, since JavaScript would round it.")
    shape: list[int] = Field(description="Of the samples.")
    lowest_energy: float
    mean_energy: float
    log_z: float | None = Field(description="Where there is one row, and the sampler gives it.")
    log_z_error: float | None = Field(default=None, description="Its standard error, if it is estimated.")
    energies: Histogram = Field(description="Of all the rows together.")
    rows: Rows | None = Field(default=None, description="Of a batch.")
    best_sample: list[int] | None = Field(
        default=None, description="Where there is one row: the first variables of its lowest read."
    )
    means: list[float] | None = Field(
        default=None, description="Their means, unless the result is very large and has no `marginals`."
    )
    diagnostics: dict[str, Any]
    timing: dict[str, float]


class JobSummary(JobInfo):
    result: ResultSummary | None = Field(description="Null unless the job is done and its result is kept.")
    file: FileInfo | None = Field(default=None, description="If the job came from `/v1/files`.")
