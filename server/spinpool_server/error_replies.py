"""Turns every error into RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from spinpool.model.errors import PROBLEM_JSON, InvalidRequest, PoolError, ProblemDetails

ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


def _reply(details: ProblemDetails, headers: Mapping[str, str] | None = None) -> Response:
    headers = headers or ERROR_HEADERS.get(details.status)
    return Response(details.model_dump_json(), details.status, headers, PROBLEM_JSON)


def refusal(error: PoolError) -> Response:
    return _reply(error.details())


def add_handlers(app: FastAPI) -> None:
    @app.exception_handler(PoolError)
    async def refused(request: Request, error: PoolError) -> Response:
        return refusal(error)

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(request: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        return _reply(
            InvalidRequest(fault["msg"].removeprefix("Value error, "), field=str(fault["loc"][1])).details()
        )

    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        detail = f"{request.method} {request.url.path:.100}: {error.detail}"
        detail += "; check the pool's address. /docs lists the routes"
        title = HTTPStatus(error.status_code).phrase
        return _reply(ProblemDetails(title=title, status=error.status_code, detail=detail), error.headers)

    @app.exception_handler(ClientDisconnect)
    async def caller_left(request: Request, error: ClientDisconnect) -> Response:
        return _reply(InvalidRequest("the body ended early", field="body").details())

    @app.exception_handler(Exception)
    async def broke(request: Request, error: Exception) -> Response:
        return _reply(
            PoolError("the server failed; the pool's admin can find the cause in its log").details()
        )
