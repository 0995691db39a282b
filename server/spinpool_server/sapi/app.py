"""The Solver API's routes, over any backend."""

import time
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, Protocol

import orjson
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from pydantic import TypeAdapter, ValidationError

from spinpool.model.errors import InvalidRequest, JobNotFound, PoolBusy, PoolError, ResultExpired
from spinpool_server.bare_app import bare_app
from spinpool_server.bodies import read_small_body
from spinpool_server.error_replies import ERROR_HEADERS
from spinpool_server.sapi.wire import Identity, Solver, Submission, read_submissions
from spinpool_store.pieces import Buffer

State = Literal["PENDING", "IN_PROGRESS", "COMPLETED", "CANCELLED", "FAILED"]

_POLL_SECONDS = 1.0  # the client asks again at once, so an answer with no news is held
_MOST_IDS = 1000
_IDS = TypeAdapter(list[str])


@dataclass
class Status:
    id: str
    type: str
    solver: Identity
    label: str | None
    submitted_on: datetime
    status: State = "PENDING"
    error_message: str | None = None
    solved_on: datetime | None = None


class Backend(Protocol):
    """Any method may raise a `PoolError`, whose status the caller gets."""

    async def user(self, token: str) -> str: ...
    def body(self, request: Request, user: str) -> AbstractAsyncContextManager[Buffer]: ...
    async def solvers(self, user: str) -> list[Solver]: ...
    async def solver(self, user: str, name: str) -> Solver: ...
    async def submit(self, user: str, submission: Submission, started: float) -> Status: ...
    async def statuses(self, user: str, ids: list[str], wait: float) -> list[Status | None]: ...
    async def recent(self, user: str) -> list[Status]: ...
    async def answer(self, user: str, problem_id: str) -> dict[str, Any]: ...
    async def cancel(self, user: str, problem_id: str) -> None: ...


def _backend(request: Request) -> Backend:
    return request.app.state.backend


async def _caller(request: Request) -> str:
    return await _backend(request).user(request.headers.get("x-auth-token", ""))


User = Annotated[str, Depends(_caller)]
router = APIRouter()


def _reply(kind: str, content: Any) -> Response:
    return Response(
        orjson.dumps(content, default=Identity.model_dump),
        headers={"Cache-Control": "no-store"},  # or the client keeps solvers on disk for an hour
        media_type=f"application/vnd.dwave.sapi.{kind}+json; version=3.0.0",
    )


def _error(error: PoolError) -> dict[str, Any]:
    return {"error_code": error.status, "error_msg": str(error)}


def _no_such(problem_id: str) -> JobNotFound:
    return JobNotFound(f"you have no problem {problem_id!r:.80}")


def _checked(ids: list[str]) -> list[str]:
    if len(ids) > _MOST_IDS:
        raise InvalidRequest(f"ask about at most {_MOST_IDS} problems at once")
    return ids


async def _status(request: Request, user: str, problem_id: str) -> Status:
    (status,) = await _backend(request).statuses(user, [problem_id], 0)
    if not status:
        raise _no_such(problem_id)
    return status


@router.get("/solvers/remote/")
async def list_solvers(request: Request, user: User, filter: str = "") -> Response:
    solvers, in_full = await _backend(request).solvers(user), not filter.startswith("none")
    return _reply("solver-definition-list", [solver.definition(in_full=in_full) for solver in solvers])


@router.get("/solvers/remote/{name}")
@router.get("/solvers/remote/{name}/")
async def read_solver(request: Request, user: User, name: str, filter: str = "") -> Response:
    solver = await _backend(request).solver(user, name)
    return _reply("solver-definition", solver.definition(in_full=not filter.startswith("none")))


@router.post("/problems/")
async def submit_problems(request: Request, user: User) -> Response:
    backend, started = _backend(request), time.monotonic()
    outcomes: list[Any] = []
    async with backend.body(request, user) as body:
        submissions = read_submissions(body)
        for submission in submissions:
            try:
                outcomes.append(await backend.submit(user, submission, started))
            except PoolError as error:
                if isinstance(error, PoolBusy) and len(submissions) == 1:
                    raise
                outcomes.append(_error(error))  # those before it are accepted, and their ids must get back
    return _reply("problems", outcomes)


@router.get("/problems/")
async def poll_problems(request: Request, user: User, id: str = "", label: str = "") -> Response:
    if not id:
        return _reply(
            "problems",
            [found for found in await _backend(request).recent(user) if label in (found.label or "")],
        )
    ids = _checked(id.split(","))
    statuses = await _backend(request).statuses(user, ids, _POLL_SECONDS)
    # The client waits for ever for an id that is left out.
    missing = ({"id": each, "status": "FAILED", "error_message": str(_no_such(each))} for each in ids)
    return _reply(
        "problems", [status or otherwise for status, otherwise in zip(statuses, missing, strict=True)]
    )


@router.get("/problems/{id}")
@router.get("/problems/{id}/")
async def read_problem(request: Request, user: User, id: str) -> Response:
    status = await _status(request, user, id)
    try:
        answer = {"answer": await _backend(request).answer(user, id)} if status.status == "COMPLETED" else {}
    except ResultExpired as error:
        return _reply("problem", vars(status) | {"status": "FAILED", "error_message": str(error)})
    return _reply("problem", vars(status) | answer)


@router.get("/problems/{id}/answer")
async def read_answer(request: Request, user: User, id: str) -> Response:
    return _reply("problem-answer", {"answer": await _backend(request).answer(user, id)})


async def _cancel(request: Request, user: str, problem_id: str) -> Status:
    await _status(request, user, problem_id)
    await _backend(request).cancel(user, problem_id)
    return await _status(request, user, problem_id)


@router.delete("/problems/{id}")
@router.delete("/problems/{id}/")
async def cancel_problem(request: Request, user: User, id: str) -> Response:
    return _reply("problem", await _cancel(request, user, id))


@router.delete("/problems/")
async def cancel_problems(request: Request, user: User) -> Response:
    try:  # the client sends no Content-Type
        ids = _checked(_IDS.validate_json(await read_small_body(request, 100 * _MOST_IDS)))
    except ValidationError:
        raise InvalidRequest("must be a list of ids", field="body") from None
    outcomes: list[Any] = []
    for problem_id in ids:
        try:
            outcomes.append(await _cancel(request, user, problem_id))
        except JobNotFound as error:
            outcomes.append(_error(error))
    return _reply("problems", outcomes)


def create_sapi(backend: Backend) -> FastAPI:
    app = bare_app([router], openapi_url=None)
    app.state.backend = backend

    @app.exception_handler(PoolError)
    async def refused(request: Request, error: PoolError) -> Response:
        return Response(
            orjson.dumps(_error(error)), error.status, ERROR_HEADERS.get(error.status), "application/json"
        )

    return app
