"""What the dashboard and `spinpool status` show."""

from typing import Any

from spinpool.model.documented import DocumentedModel
from spinpool.model.result import Guarantee
from spinpool.wire.files import FileInfo
from spinpool.wire.jobs import JobInfo


class WorkerInfo(DocumentedModel):
    """A running worker.

    Attributes:
        name: The worker's name.
        host: The name of the computer that it runs on.
        samplers: The samplers that it offers.
        jobs: How many jobs it has started and not finished.
        memory_bytes: How much memory it is using.
    """

    name: str
    host: str
    samplers: list[str]
    jobs: int = 0
    memory_bytes: int = 0


class QueueInfo(DocumentedModel):
    """The jobs of all users for one kind of worker.

    Attributes:
        queued: How many are waiting.
        running: How many are running.
    """

    queued: int
    running: int


class PoolStatus(DocumentedModel):
    """What a pool is doing now.

    Attributes:
        user: The name of the user who asked.
        queues: The queues for `cpu` workers and for `qpu` workers, under those names.
        workers: The running workers.
        jobs: The first of your queued and running jobs. The admin sees everyone's.
    """

    user: str
    queues: dict[str, QueueInfo]
    workers: list[WorkerInfo]
    jobs: list[JobInfo]


class Histogram(DocumentedModel):
    """A histogram of energies.

    Attributes:
        edges: The boundaries of the bins. There is one more than there are bins.
        counts: How many samples fall in each bin.
    """

    edges: list[float]
    counts: list[int]


class Rows(DocumentedModel):
    """A few numbers for each of the first 200 rows of a batch, in numpy's flattened order.

    Attributes:
        beta: Each row's beta.
        lowest_energy: The lowest energy of each row's samples.
        mean_energy: The mean energy of each row's samples.
        log_z: Each row's ln Z, if the sampler gives it.
        log_z_error: The standard errors of `log_z`, where that is an estimate.
    """

    beta: list[float]
    lowest_energy: list[float]
    mean_energy: list[float]
    log_z: list[float] | None
    log_z_error: list[float] | None


class ResultSummary(DocumentedModel):
    """A result in brief, without its samples.

    Attributes:
        sampler: The sampler that drew the samples.
        guarantee: What the samples can be trusted for, as in a full result.
        verdict: What the samples can be trusted for, in plain words.
        constraints: For `solve`, whether the best state meets the constraints, in plain words.
        beta: The beta that was asked for. An array is flattened.
        seed: The seed, as text, because JavaScript would round so large a number.
        shape: The shape of the samples.
        lowest_energy: The lowest energy of all the samples.
        mean_energy: The mean energy of all the samples.
        log_z: ln Z, if the job is not a batch and the sampler gives it.
        log_z_error: The standard error of `log_z`, where that is an estimate.
        energies: A histogram of the energies of all the rows together.
        rows: For a batch, a few numbers for each row.
        best_sample: If the job is not a batch, the first variables of the sample with the lowest energy.
        means: The means of those variables, unless the result is very large and has no `marginals`.
        diagnostics: Facts about the run, as in a full result.
        timing: The seconds that the job spent `queued` and `running`, and any `qpu_access_time`.
    """

    sampler: str
    guarantee: Guarantee
    verdict: str = ""
    constraints: str = ""
    beta: float | list[float]
    seed: str
    shape: list[int]
    lowest_energy: float
    mean_energy: float
    log_z: float | None
    log_z_error: float | None = None
    energies: Histogram
    rows: Rows | None = None
    best_sample: list[int] | None = None
    means: list[float] | None = None
    diagnostics: dict[str, Any]
    timing: dict[str, float]


class JobSummary(JobInfo):
    """All the fields of `JobInfo`, and the job's result in brief.

    Attributes:
        result: The result in brief, if the job is done and its result is still kept.
        file: How the problem file was read, if the job was made by uploading one.
    """

    result: ResultSummary | None
    file: FileInfo | None = None
