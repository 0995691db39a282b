"""The function that RQ runs: from a stored request to a stored result."""

from rq import get_current_job

from spinpool_engine.slices import LONG_STEPS, Slices, punctually
from spinpool_store.leases import Lease, LeasedJob
from spinpool_store.pieces import Buffer
from spinpool_worker.large_arrays import pack_result, unpack_request
from spinpool_worker.resuming.attempt import work_resumably

_LARGE_PAYLOAD = 2**19

# Set when the worker starts, since RQ calls `run` with no arguments.
threads, takes_turns = 1, True


def _work_on(lease: Lease) -> Slices[Buffer]:
    if len(lease.payload) > _LARGE_PAYLOAD:
        yield LONG_STEPS
    fields, lease.payload = unpack_request(lease.payload), b""
    result = yield from work_resumably(fields | {"seed": lease.seed}, threads, lease)
    result.timing.update(queued=lease.queued_seconds, running=lease.worked)
    lease.guarantee, lease.converged = result.guarantee, result.diagnostics.get("converged")
    return pack_result(result)


def run() -> None:
    """Sets up RQ's current job to be advanced turn by turn. RQ would run a returned generator to its end."""
    job = get_current_job()
    assert isinstance(job, LeasedJob)
    slices = _work_on(job.lease)
    job.lease.work = punctually(slices) if takes_turns else slices
