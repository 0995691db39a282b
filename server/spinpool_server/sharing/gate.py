"""What every request passes first: a limit on each user's open requests, and turns between users."""

from starlette.types import ASGIApp, Receive, Scope, Send

from spinpool.model.errors import PoolBusy
from spinpool_server import error_replies
from spinpool_server.sapi import refusals
from spinpool_server.sharing.connections import connection_of
from spinpool_server.sharing.shares import Shares
from spinpool_server.sharing.waits import USER_WAITS
from spinpool_store.round_robin import RoundRobin

_USER_REQUESTS = 2 * USER_WAITS  # so that a user with every wait in use can still cancel their jobs
_FEW_REQUESTS = 8


def _token_in(scope: Scope) -> bytes:
    name = b"x-auth-token" if refusals.is_sapi(scope) else b"authorization"
    return next((value.rpartition(b" ")[2] for header, value in scope["headers"] if header == name), b"")


class Gate:
    """ASGI middleware. It knows users by their tokens, unchecked, so that a refusal costs next to nothing."""

    def __init__(self, app: ASGIApp, round_robin: RoundRobin, connections: int) -> None:
        self._app, self._round_robin, self._crowd = app, round_robin, connections // 2
        self._requests = Shares(connections, _USER_REQUESTS, "requests open", "send fewer at once")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        connection = connection_of(scope)
        connection.token = token = _token_in(scope)
        if len(connection.connections) > self._crowd and self._requests.held[token] > _FEW_REQUESTS:
            connection.shutdown()  # after this reply
        try:
            with self._requests.place(token):
                await self._round_robin.turn(token)
                await self._app(scope, receive, send)
                await connection.flow.drain()  # a reply that is not read still counts
        except PoolBusy as error:
            refusal = refusals.refusal if refusals.is_sapi(scope) else error_replies.refusal
            await refusal(error)(scope, receive, send)
