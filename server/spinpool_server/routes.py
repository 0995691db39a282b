"""The REST routes."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response

from spinpool.contract.errors import NoWorker, PoolUnavailable
from spinpool.contract.limits import MAX_WAIT_SECONDS
from spinpool.contract.result import JobInfo, JobReply, SamplerInfo
from spinpool_plan.catalog import SAMPLERS
from spinpool_server import openapi
from spinpool_server.admission import admit
from spinpool_server.auth import User
from spinpool_server.encoding import is_compact, job_reply, read_body
from spinpool_store.jobs import JobStore

router = APIRouter()

Wait = Annotated[
    float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to hold the reply until the job ends.")
]
Key = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Sending the same key and body again gives the same job, so a retry is safe.",
    ),
]


def _store(request: Request) -> JobStore:
    return request.app.state.store


async def _require_started(request: Request) -> None:
    state, live = request.app.state, len(await _store(request).live_workers())
    if live < state.awaited_workers:
        raise PoolUnavailable(f"the pool is starting: {live} of {state.awaited_workers} workers are ready")
    state.awaited_workers = 0


@router.post(
    "/v1/jobs",
    tags=["jobs"],
    response_model=JobReply,
    response_description="The job has ended.",
    responses={202: {"model": JobReply, "description": "The job is still open."}}
    | openapi.errors(401, 410, 413, 422, 429, 503),
    openapi_extra=openapi.JOB_BODY,
)
async def submit_job(request: Request, user: User, wait: Wait = 0, key: Key = None) -> Response:
    """Queue a problem or a Boltzmann machine. With `wait`, one call returns the samples."""
    body = await read_body(request)
    try:
        record = await admit(_store(request), user, key, body, is_compact(request), wait)
    except NoWorker:
        await _require_started(request)  # a pool that is starting is worth a retry
        raise
    return await job_reply(request, record, open_status=202)


@router.get(
    "/v1/jobs/{id}", tags=["jobs"], response_model=JobReply, responses=openapi.errors(401, 404, 410, 422, 503)
)
async def read_job(request: Request, user: User, id: str, wait: Wait = 0) -> Response:
    """A job's state, with its result once it is done."""
    return await job_reply(request, await _store(request).read(id, user, wait))


@router.get("/v1/jobs", tags=["jobs"], responses=openapi.errors(401, 404, 422, 503))
async def list_jobs(
    request: Request,
    user: User,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[str, Query(description="The id of the last job of the page before.")] = "",
) -> list[JobInfo]:
    """Your jobs, newest first, without their results."""
    return await _store(request).page(user, before, limit)


@router.delete("/v1/jobs/{id}", tags=["jobs"], responses=openapi.errors(401, 404, 422, 503))
async def cancel_job(request: Request, user: User, id: str) -> JobInfo:
    """Cancel a queued or running job. One that has ended stays as it is."""
    return (await _store(request).cancel(id, user)).info


@router.delete("/v1/jobs/{id}/result", tags=["jobs"], responses=openapi.errors(401, 404, 422, 503))
async def discard_result(request: Request, user: User, id: str) -> JobInfo:
    """Free the storage that a finished job's result takes."""
    return (await _store(request).discard(id, user)).info


@router.get("/v1/samplers", tags=["pool"], responses=openapi.errors(401, 503))
async def list_samplers(request: Request, user: User) -> list[SamplerInfo]:
    """Each sampler's guarantee, options, limits and live workers."""
    workers = await _store(request).live_workers()
    return [spec.describe(sum(name in served for served in workers)) for name, spec in SAMPLERS.items()]


@router.get("/healthz", tags=["pool"], responses=openapi.errors(503))
async def health(request: Request) -> dict[str, str]:
    """200 when Redis answers and, under `spinpool up`, once its workers have registered."""
    await _require_started(request)
    return {"status": "ok"}
