"""What the dashboard and `spinpool status` show."""

from typing import Any

from pydantic import BaseModel, Field

from spinpool.model.result import Guarantee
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


class ResultSummary(BaseModel):
    sampler: str
    guarantee: Guarantee
    beta: float | list[float] = Field(description="Flattened, if it is an array.")
    seed: str = Field(description="As text, since JavaScript would round it.")
    shape: list[int] = Field(description="Of the samples.")
    lowest_energy: float
    mean_energy: float
    log_z: float | None = Field(description="Where there is one row, and the sampler gives it.")
    energies: Histogram = Field(description="Of all the rows together.")
    diagnostics: dict[str, Any]
    timing: dict[str, float]


class JobSummary(JobInfo):
    result: ResultSummary | None = Field(description="Null unless the job is done and its result is kept.")
