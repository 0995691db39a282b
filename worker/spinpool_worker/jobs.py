"""The function that RQ runs: from a stored request to a stored result."""

from rq import get_current_job

from spinpool.contract.errors import JobFailed
from spinpool.contract.packing import pack, unpack
from spinpool.contract.request import JobRequest
from spinpool_plan.planner import make_plan
from spinpool_store.leases import LeasedJob
from spinpool_worker.samplers import run_to_end


class _LetGo(Exception):
    pass


def run() -> bytes | None:
    """Run RQ's current job to a packed result, or to None if the worker has to let go of it."""
    job = get_current_job()
    assert isinstance(job, LeasedJob)
    lease, timeout = job.lease, job.timeout

    def check() -> None:
        if lease.let_go.is_set():
            raise _LetGo
        if timeout and lease.age > timeout:
            raise JobFailed(f"the job ran past the pool's limit of {timeout} seconds; split it")

    request = JobRequest.parse(unpack(lease.payload) | {"seed": lease.seed})
    try:
        result = run_to_end(make_plan(request), check, lease.journal)
    except _LetGo:
        return None
    result.timing.update(queued=lease.queued_seconds, running=lease.age)
    return pack(result)
