"""The job loop: the one place where a running job meets cancellation and time limits."""

from rq import get_current_job

from spinpool.contract.errors import JobFailed
from spinpool.contract.packing import pack, unpack
from spinpool.contract.request import JobRequest
from spinpool_plan.planner import make_plan
from spinpool_store.leases import LeasedJob
from spinpool_worker import samplers


def run() -> bytes | None:
    """Run RQ's current job to a packed result, or to None if the worker has to let go of it."""
    job = get_current_job()
    assert isinstance(job, LeasedJob) and job.timeout
    lease = job.lease
    request = JobRequest.parse(unpack(lease.payload) | {"seed": lease.seed})
    state = samplers.init(make_plan(request))
    while samplers.advance(state):
        if lease.let_go.is_set():
            return None
        if lease.age > job.timeout:
            raise JobFailed(f"the job ran past the pool's limit of {job.timeout} seconds; split it")
    result = samplers.finish(state)
    result.timing.update(queued=lease.queued_seconds, running=lease.age)
    return pack(result)
