"""The Solver API's routes."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, Protocol

import orjson
from fastapi import Depends, FastAPI, Header, Request, Response

from spinpool.contract.errors import InvalidRequest, JobNotFound, PoolError
from spinpool_server.encoding import read_body
from spinpool_server.sapi.wire import Identity, Solver, Submission, read_submissions

_POLL_SECONDS = 1.0  # the client asks again at once, so an answer with no news is held


@dataclass
class Status:
    id: str
    type: str
    solver: Identity
    label: str | None
    submitted_on: datetime
    status: Literal["PENDING", "IN_PROGRESS", "COMPLETED", "CANCELLED", "FAILED"] = "PENDING"
    error_message: str | None = None


class Backend(Protocol):
    """Any method may raise a `PoolError`, whose status the caller gets."""

    async def user(self, token: str) -> str: ...
    async def solvers(self, user: str) -> list[Solver]: ...
    async def submit(self, user: str, submission: Submission) -> Status: ...
    async def statuses(self, user: str, ids: list[str], wait: float) -> list[Status]: ...
    async def labelled(self, user: str, label: str) -> list[Status]: ...
    async def answer(self, user: str, problem_id: str) -> dict[str, Any]: ...
    async def cancel(self, user: str, problem_id: str) -> Status: ...


def _reply(kind: str, content: Any) -> Response:
    return Response(
        orjson.dumps(content, default=Identity.model_dump),
        headers={"Cache-Control": "no-store"},  # or the client keeps solvers on disk for an hour
        media_type=f"application/vnd.dwave.sapi.{kind}+json; version=3.0.0",
    )


def _error(error: PoolError) -> dict[str, Any]:
    return {"error_code": error.status, "error_msg": str(error)}


def create_sapi(backend: Backend) -> FastAPI:
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})

    async def caller(x_auth_token: Annotated[str, Header()] = "") -> str:
        return await backend.user(x_auth_token)

    as_user = Depends(caller)

    @app.exception_handler(PoolError)
    async def refused(request: Request, error: PoolError) -> Response:
        return Response(orjson.dumps(_error(error)), error.status, media_type="application/json")

    @app.get("/solvers/remote/")
    async def list_solvers(user: str = as_user) -> Response:
        return _reply(
            "solver-definition-list", [solver.definition() for solver in await backend.solvers(user)]
        )

    @app.get("/solvers/remote/{name}")
    async def read_solver(name: str, user: str = as_user) -> Response:
        for solver in await backend.solvers(user):
            if solver.identity.name == name:
                return _reply("solver-definition", solver.definition())
        raise JobNotFound(f"there is no solver {name!r:.80}")

    @app.post("/problems/")
    async def submit(request: Request, user: str = as_user) -> Response:
        deflated = request.headers.get("content-encoding") == "deflate"
        outcomes: list[Any] = []
        for submission in read_submissions(await read_body(request, may_be="deflate"), deflated):
            try:
                outcomes.append(await backend.submit(user, submission))
            except InvalidRequest as error:
                outcomes.append(_error(error))
        return _reply("problems", outcomes)

    @app.get("/problems/")
    async def poll(id: str = "", label: str = "", user: str = as_user) -> Response:
        found = backend.statuses(user, id.split(","), _POLL_SECONDS) if id else backend.labelled(user, label)
        return _reply("problems", await found)

    @app.get("/problems/{id}/")
    async def read_problem(id: str, user: str = as_user) -> Response:
        (status,) = await backend.statuses(user, [id], 0)
        answer = {"answer": await backend.answer(user, id)} if status.status == "COMPLETED" else {}
        return _reply("problem", vars(status) | answer)

    @app.get("/problems/{id}/answer")
    async def read_answer(id: str, user: str = as_user) -> Response:
        return _reply("problem-answer", {"answer": await backend.answer(user, id)})

    @app.delete("/problems/")
    async def cancel(ids: list[str], user: str = as_user) -> Response:
        return _reply("problems", [await backend.cancel(user, problem_id) for problem_id in ids])

    return app
