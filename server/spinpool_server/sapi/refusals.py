"""Errors as the Solver API gives them."""

from typing import Any

import orjson
from fastapi import Response
from starlette.types import Scope

from spinpool.model.errors import PoolError
from spinpool_server.error_replies import ERROR_HEADERS

PATH = "/sapi"


def is_sapi(scope: Scope) -> bool:
    return scope["path"].startswith(f"{PATH}/")


def entry(error: PoolError) -> dict[str, Any]:
    return {"error_code": error.status, "error_msg": str(error)}


def reply(error: dict[str, Any]) -> Response:
    status = error["error_code"]
    return Response(orjson.dumps(error), status, ERROR_HEADERS.get(status), "application/json")


def refusal(error: PoolError) -> Response:
    return reply(entry(error))
