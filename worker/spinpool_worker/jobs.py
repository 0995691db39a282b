"""The function that RQ runs: from a stored request to a stored result."""

from rq import get_current_job

from spinpool.model.request import JobRequest
from spinpool.wire.packing import pack, unpack
from spinpool_engine.plan import make_plan
from spinpool_engine.work import work
from spinpool_store.leases import Lease, LeasedJob, Work


def _work_on(lease: Lease) -> Work:
    request = JobRequest.parse(unpack(lease.payload) | {"seed": lease.seed})
    result = yield from work(make_plan(request), lease.journal)
    result.timing.update(queued=lease.queued_seconds, running=lease.worked)
    return pack(result)


def run() -> None:
    """Sets up RQ's current job to be advanced turn by turn. RQ would run a returned generator to its end."""
    job = get_current_job()
    assert isinstance(job, LeasedJob)
    job.lease.work = _work_on(job.lease)
