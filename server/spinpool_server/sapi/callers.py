"""What the Solver API's routes share in reading a request."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import Depends, Request

from spinpool.model.errors import InvalidRequest, PoolBusy, PoolUnavailable
from spinpool_server.bodies import read_small_body
from spinpool_server.service import service_of

MOST_BODY_BYTES = 64 * 2**20  # these are read in the event loop; Ocean's largest are far smaller
_PATIENCE_SECONDS = 20

Value = TypeVar("Value")


async def patiently(action: Callable[[], Awaitable[Value]], started: float) -> Value:
    """Ocean never repeats a POST, so a busy pool is waited for here."""
    while True:
        try:
            return await action()
        except (PoolBusy, PoolUnavailable):
            if time.monotonic() > started + _PATIENCE_SECONDS:
                raise
            await asyncio.sleep(0.5)


async def _caller(request: Request) -> str:
    token, authenticator = request.headers.get("x-auth-token", ""), service_of(request).authenticator
    if request.method != "POST":
        return await authenticator.user(token)
    return await patiently(lambda: authenticator.user(token), time.monotonic())


User = Annotated[str, Depends(_caller)]


async def read_json(request: Request, limit: int) -> Any:
    """Whatever the Content-Type, which Ocean often leaves out. An empty body is None."""
    try:
        return orjson.loads(await read_small_body(request, limit) or b"null")
    except orjson.JSONDecodeError as error:
        raise InvalidRequest(f"is not valid JSON: {error}", field="body") from None
