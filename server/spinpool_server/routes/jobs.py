"""Submitting, reading and cancelling jobs."""

import math
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query, Request, Response

from spinpool.model.errors import InvalidRequest, JobNotFound, PoolError, PoolUnavailable
from spinpool.model.limits import BRIEF_WAIT_SECONDS, MAX_WAIT_SECONDS
from spinpool.wire.jobs import Cancellation, Cancelled, JobInfo, JobReply, Status
from spinpool.wire.packing import MSGPACK
from spinpool.wire.status import JobSummary
from spinpool_engine.samplers.table import SAMPLERS
from spinpool_server import openapi
from spinpool_server.admission import id_for_key
from spinpool_server.auth import require_admin
from spinpool_server.bodies import read_small_json
from spinpool_server.problem_files import Source
from spinpool_server.results.downloads import Download
from spinpool_server.results.exports import Export
from spinpool_server.results.replies import job_reply, require_result
from spinpool_server.results.summaries import summary_of
from spinpool_server.service import User, caller, service_of
from spinpool_server.sharing.waits import until_caller_leaves
from spinpool_store.records import Record
from spinpool_store.search import JobFilter

router = APIRouter(tags=["jobs"])

_FILE_TYPES = {"csv": "text/csv", "npz": "application/octet-stream"}

Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description=openapi.WAIT_MEANING)]


def _wait_and_key(request: Request) -> tuple[float, str | None]:
    try:
        wait = float(request.query_params.get("wait", 0))
    except ValueError:
        wait = math.nan
    if not 0 <= wait <= MAX_WAIT_SECONDS:
        raise InvalidRequest(f"should be a number of seconds from 0 to {MAX_WAIT_SECONDS}", field="wait")
    key = request.headers.get("idempotency-key")
    if key is not None and not 1 <= len(key) <= openapi.LONGEST_KEY:
        raise InvalidRequest(f"should have 1 to {openapi.LONGEST_KEY} characters", field="Idempotency-Key")
    return wait, key


async def _admit(request: Request, user: str, key: str | None, wait: float) -> Record:
    """A function of its own, so that a long wait does not hold the body."""
    service = service_of(request)
    async with service.bodies.read(request, user) as body:
        compact = request.headers.get("content-type", "").startswith(MSGPACK)
        return await service.admission.admit(user, key, body, compact, wait)


async def submit_job(request: Request) -> Response:
    """Queue a problem or a Boltzmann machine. With `wait`, one call returns the samples."""
    service, user = service_of(request), await caller(request)
    wait, key = _wait_and_key(request)
    with service.waits.place(user, wait):
        record = await _admit(request, user, key, first_wait := min(wait, BRIEF_WAIT_SECONDS))
        if record.is_open and wait > first_wait:
            with suppress(PoolUnavailable):  # the job is safe, so an outage now must not read as a refusal
                async with until_caller_leaves(request):
                    record = await service.store.jobs.read(record.info.id, user, wait - first_wait)
    if record.info.error and isinstance(error := PoolError.from_details(record.info.error), InvalidRequest):
        raise error  # found by the worker, such as a graph that is too wide for `exact`
    return job_reply(request, user, record, open_status=202)


# FastAPI's way with a route would add a tenth to a small call. So a plain one answers, and this documents it.
router.add_route("/v1/jobs", submit_job, ["POST"], include_in_schema=False)
router.post(
    "/v1/jobs",
    response_model=JobReply,
    response_description="The job has ended.",
    responses={202: {"model": JobReply, "description": "The job is still queued or running."}}
    | openapi.errors(403, 409, 410, 413, 422),
    openapi_extra=openapi.JOB_SUBMISSION,
)(submit_job)


@router.get("/v1/jobs/{id}", response_model=JobReply, responses=openapi.errors(404, 410, 422))
async def read_job(request: Request, user: User, id: str, wait: Wait = 0) -> Response:
    """A job's state, with its result once it is done."""
    service = service_of(request)
    record = await service.store.jobs.read(id, user)
    if record.is_open and wait:
        with service.waits.place(user, wait):
            async with until_caller_leaves(request):
                record = await service.store.jobs.read(id, user, wait)
    return job_reply(request, user, record)


async def _source_of(request: Request, record: Record) -> Source | None:
    stored = await service_of(request).store.jobs.source(record)
    return Source.unpacked(stored) if stored else None


@router.get("/v1/jobs/{id}/summary", responses=openapi.errors(404, 410, 422))
async def summarise_job(request: Request, user: User, id: str) -> JobSummary:
    """A job's state, with a summary of its result in place of the samples."""
    service = service_of(request)
    record = await service.store.jobs.read(id, user)
    source = await _source_of(request, record)
    summary = await summary_of(service, user, record) if record.result_bytes else None
    return JobSummary(**dict(record.info), result=summary, file=source.file if source else None)


@router.get(
    "/v1/jobs/{id}/result.{kind}",
    response_class=Response,
    responses={200: {"content": {media: {} for media in _FILE_TYPES.values()}}}
    | openapi.errors(404, 410, 422),
)
async def download_result(request: Request, user: User, id: str, kind: Literal["csv", "npz"]) -> Response:
    """A job's result as a file: CSV with a line for each sample, or an NPZ that `Result.load` opens."""
    service = service_of(request)
    require_result(record := await service.store.jobs.read(id, user))
    if not record.result_bytes:
        raise JobNotFound(f"job {id} has no result: its status is {record.info.status}")
    export = Export(service, user, record, await _source_of(request, record))
    headers = {"Content-Disposition": f'attachment; filename="{record.info.id}.{kind}"'}
    parts = export.csv() if kind == "csv" else export.npz()
    return Download(service.downloads, user, id, parts, headers, _FILE_TYPES[kind])


def _id_or_time(text: str) -> str | datetime:
    """A time still marks the place when the job has expired."""
    with suppress(ValueError):
        if ":" in text and (time := datetime.fromisoformat(text)).tzinfo:
            return time
    return text


@router.get("/v1/jobs", responses=openapi.errors(403, 404, 422))
async def list_jobs(
    request: Request,
    me: User,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[
        str, Query(description="For the next page: the `id` or `submitted_at` of the last job that you got.")
    ] = "",
    user: Annotated[str, Query(description="For the admin: whose jobs, or `*` for everyone's.")] = "",
    label: Annotated[str, Query(description="A part of the label, in any letter case.")] = "",
    status: Annotated[
        list[Literal[Status, ""]], Query(description="Only jobs with this status. May be repeated.")
    ] = [],  # noqa: B006
    sampler: Annotated[str, Query(description="Only jobs that asked for this sampler.")] = "",
    converged: Annotated[
        bool | None, Query(description="Only Monte Carlo jobs that did, or did not, converge.")
    ] = None,
    id: Annotated[str, Query(description="The start of the id.")] = "",
) -> list[JobInfo]:
    """Your jobs, newest first, without their results. A job must meet every filter that is given."""
    if user not in ("", me):
        require_admin(me)
    wanted = JobFilter(label, [each for each in status if each], sampler, converged, id)
    page = await service_of(request).store.search.page(user or me, _id_or_time(before), limit, wanted)
    return [record.info for record in page]


@router.delete("/v1/jobs/{id}", responses=openapi.errors(404, 422))
async def cancel_job(request: Request, user: User, id: str) -> JobInfo:
    """Cancel a queued or running job. One that has ended stays as it is."""
    return (await service_of(request).store.jobs.cancel(id, user)).info


@router.post("/v1/jobs/{id}/stop", responses=openapi.errors(404, 422))
async def stop_job(request: Request, user: User, id: str) -> JobInfo:
    """Stop a `solve` job early, and keep its best solution so far. A job that has ended stays as it is."""
    jobs = service_of(request).store.jobs
    if not SAMPLERS[sampler := (await jobs.read(id, user)).info.sampler].can_be_stopped:
        raise InvalidRequest(
            f"only a `solve` job can stop early with a result, and this one uses `{sampler}`; "
            "cancel the job instead"
        )
    return (await jobs.stop(id, user)).info


@router.delete("/v1/jobs", responses=openapi.errors(404, 422))
async def cancel_job_by_key(
    request: Request,
    user: User,
    key: Annotated[str, Header(alias="Idempotency-Key", min_length=1, max_length=openapi.LONGEST_KEY)],
) -> JobInfo:
    """Cancel the job that you submitted with this key, when its id never reached you.

    If that job has not arrived yet, the answer is 404, and the job is refused when it does.
    """
    await service_of(request).store.jobs.forestall(job_id := id_for_key(user, key))
    return await cancel_job(request, user, job_id)


@router.post(
    "/v1/cancellations",
    responses=openapi.errors(403, 404, 413, 422),
    openapi_extra=openapi.body(Cancellation),
)
async def cancel_jobs(request: Request, me: User) -> Cancelled:
    """Cancel all of your queued and running jobs, or those whose label is exactly this one."""
    if request.query_params:  # a filter that went unread would widen the aim
        raise InvalidRequest(
            "goes in the JSON body, not in the address", field=next(iter(request.query_params))
        )
    store, wanted = service_of(request).store, Cancellation.parse(await read_small_json(request))
    if wanted.user not in ("", me):
        require_admin(me)
        await store.users.account(wanted.user)  # a misspelt name is an error
    return Cancelled(cancelled=await store.jobs.cancel_all(wanted.user or me, wanted.label or ""))


@router.delete("/v1/jobs/{id}/result", responses=openapi.errors(404, 422))
async def discard_result(request: Request, user: User, id: str) -> JobInfo:
    """Free the storage that a finished job's result takes."""
    return (await service_of(request).store.jobs.discard(id, user)).info
