"""The Solver API's routes for solvers and problems."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError

from spinpool.model.errors import InvalidRequest, JobNotFound, PoolBusy, PoolError, ResultExpired
from spinpool.model.limits import BRIEF_WAIT_SECONDS
from spinpool_server.bare_app import bare_app
from spinpool_server.results.downloads import Download
from spinpool_server.results.json_text import as_json, json_parts
from spinpool_server.results.replies import QUICK_JSON_BYTES, require_result
from spinpool_server.sapi import answers, refusals, uploads
from spinpool_server.sapi.backend import PoolBackend
from spinpool_server.sapi.callers import MOST_BODY_BYTES, User, read_json
from spinpool_server.sapi.wire import State, Status, read_submissions
from spinpool_server.service import Service, service_of

_MOST_IDS = 1000
_NOT_KEPT = {"Cache-Control": "no-store"}  # or the client keeps solvers on disk for an hour
_FINISHED = {"error_code": 409, "error_msg": "Problem has been finished."}


async def _backend(request: Request) -> PoolBackend:
    return request.app.state.backend


Backend = Annotated[PoolBackend, Depends(_backend)]
Timeout = Annotated[float, Query(ge=0, le=30)]  # for how long an answer with no news is held
router = APIRouter()


def _route(method: str, path: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """D-Wave serves each path with and without a last slash."""

    def add(function: Callable[..., Any]) -> Callable[..., Any]:
        for spelling in (path, f"{path}/"):
            router.add_api_route(spelling, function, methods=[method])
        return function

    return add


def _media_type(kind: str) -> str:
    return f"application/vnd.dwave.sapi.{kind}+json; version=3.0.0"


def _reply(kind: str, content: Any) -> Response:
    return Response(as_json(content), headers=_NOT_KEPT, media_type=_media_type(kind))


async def _with_answer(request: Request, user: str, kind: str, content: dict[str, Any], id: str) -> Response:
    service = service_of(request)
    require_result(record := await service.store.jobs.read(id, user))
    if not (record.context and record.result_bytes):
        raise JobNotFound(f"problem {id} has no answer")
    answer = answers.answer(record.context, service.store.jobs.open_result(record, user))
    parts = json_parts(content | {"answer": answer})
    if record.result_bytes > QUICK_JSON_BYTES:
        return Download(service.downloads, user, id, parts, _NOT_KEPT, _media_type(kind))
    return Response(b"".join([part async for part in parts]), 200, _NOT_KEPT, _media_type(kind))


def _no_such(problem_id: str) -> JobNotFound:
    return JobNotFound(f"you have no problem {problem_id!r:.80}")


def _checked(ids: Any) -> list[str]:
    if not isinstance(ids, list) or not all(isinstance(each, str) for each in ids):
        raise InvalidRequest("must be a list of ids", field="body")
    if len(ids) > _MOST_IDS:
        raise InvalidRequest(f"ask about at most {_MOST_IDS} problems at once")
    return ids


async def _status(backend: PoolBackend, user: str, problem_id: str) -> Status:
    (status,) = await backend.statuses(user, [problem_id], 0)
    if not status:
        raise _no_such(problem_id)
    return status


async def _news(request: Request, user: str, ids: list[str], wait: float) -> list[Status | None]:
    backend: PoolBackend = request.app.state.backend
    # Ocean gives up on a problem after ten refusals, so a user with too many waits gets brief ones.
    with ExitStack() as stack:
        try:
            stack.enter_context(service_of(request).waits.place(user, wait))
        except PoolBusy:
            wait = BRIEF_WAIT_SECONDS
        return await backend.statuses(user, ids, wait)


@_route("GET", "/solvers/remote")
async def list_solvers(backend: Backend, user: User, filter: str = "all") -> Response:
    return _reply("solver-definition-list", [each.definition(filter) for each in await backend.solvers(user)])


@_route("GET", "/solvers/remote/{name}")
async def read_solver(backend: Backend, user: User, name: str, filter: str = "all") -> Response:
    return _reply("solver-definition", (await backend.solver(name)).definition(filter))


@_route("POST", "/problems")
async def submit_problems(request: Request, backend: Backend, user: User) -> Response:
    outcomes: list[Any] = []
    async with service_of(request).bodies.read(request, user, MOST_BODY_BYTES) as body:
        (submissions, is_list), started = read_submissions(body), time.monotonic()
        for submission in submissions:
            try:
                outcomes.append(await backend.submit(user, submission, started))
            except PoolError as error:
                if isinstance(error, PoolBusy) and len(submissions) == 1:
                    raise
                outcomes.append(
                    refusals.entry(error)
                )  # those before it are accepted, and their ids must get back
    return _reply("problems", outcomes if is_list else outcomes[0])


@_route("GET", "/problems")
async def list_problems(
    request: Request,
    backend: Backend,
    user: User,
    id: str = "",
    label: str = "",
    status: State | None = None,
    solver: str = "",
    max_results: Annotated[int, Query(ge=0)] = _MOST_IDS,
    timeout: Timeout = 1,
) -> Response:
    def is_wanted(found: Status) -> bool:
        return (
            status in (None, found.status)
            and solver in ("", found.solver.name)
            and label in (found.label or "")
        )

    if not id:
        return _reply("problems", await backend.recent(user, is_wanted, min(max_results, _MOST_IDS)))
    ids = _checked(id.split(","))
    listed = [
        # The client waits for ever for an id that is left out.
        found or {"id": each, "status": "FAILED", "error_message": str(_no_such(each))}
        for each, found in zip(ids, await _news(request, user, ids, timeout), strict=True)
        if not found or is_wanted(found)
    ]
    return _reply("problems", listed[:max_results])


@_route("GET", "/problems/{id}")
async def read_problem(request: Request, user: User, id: str, timeout: Timeout = 1) -> Response:
    (status,) = await _news(request, user, [id], timeout)
    if not status:
        raise _no_such(id)
    if status.status != "COMPLETED":
        return _reply("problem", status)
    try:
        return await _with_answer(request, user, "problem", vars(status), id)
    except ResultExpired as error:
        return _reply("problem", vars(status) | {"status": "FAILED", "error_message": str(error)})


@_route("GET", "/problems/{id}/answer")
async def read_answer(request: Request, user: User, id: str) -> Response:
    return await _with_answer(request, user, "problem-answer", {}, id)


def _messages(status: Status) -> list[dict[str, Any]]:
    message = {"timestamp": status.solved_on, "message": status.error_message, "severity": "ERROR"}
    return [message] if status.status == "FAILED" else []


@_route("GET", "/problems/{id}/messages")
async def read_messages(backend: Backend, user: User, id: str) -> Response:
    return _reply("problem-message", _messages(await _status(backend, user, id)))


@_route("GET", "/problems/{id}/info")
async def read_info(request: Request, backend: Backend, user: User, id: str) -> Response:
    status = await _status(backend, user, id)
    owner, submitted = await backend.as_submitted(user, id)
    metadata = {name: value for name, value in vars(status).items() if name not in ("id", "error_message")}
    info = {"id": id, "metadata": metadata | {"submitted_by": owner, "messages": _messages(status)}}
    if status.status != "COMPLETED":
        return _reply("problem-data", info | submitted)
    return await _with_answer(request, user, "problem-data", info | submitted, id)


async def _cancel(backend: PoolBackend, user: str, problem_id: str) -> Status | None:
    """None if it had ended already."""
    await _status(backend, user, problem_id)
    status = await backend.cancel(user, problem_id)
    return status if status.status == "CANCELLED" else None


@_route("DELETE", "/problems/{id}")
async def cancel_problem(backend: Backend, user: User, id: str) -> Response:
    status = await _cancel(backend, user, id)
    return _reply("problem", status) if status else refusals.reply(_FINISHED)


@_route("DELETE", "/problems")
async def cancel_problems(request: Request, backend: Backend, user: User) -> Response:
    outcomes: list[Any] = []
    for problem_id in _checked(await read_json(request, 100 * _MOST_IDS) or []):
        try:
            outcomes.append(await _cancel(backend, user, problem_id) or _FINISHED)
        except JobNotFound as error:
            outcomes.append(refusals.entry(error))
    return _reply("problems", outcomes)


def create_sapi(service: Service) -> FastAPI:
    app = bare_app([router, uploads.router], openapi_url=None)
    app.state.service, app.state.backend = service, PoolBackend(service)

    @app.exception_handler(PoolError)
    async def refused(request: Request, error: PoolError) -> Response:
        return refusals.refusal(error)

    @app.exception_handler(RequestValidationError)
    async def badly_asked(request: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        return refusals.reply({"error_code": 400, "error_msg": f"{fault['loc'][-1]}: {fault['msg']}"})

    return app
