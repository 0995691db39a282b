"""Who a request is from."""

import hmac
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from spinpool.contract.errors import BadToken

ADMIN = "admin"


class _Caller(HTTPBearer):
    async def __call__(self, request: Request) -> str:  # type: ignore[override]
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise BadToken("send the pool's token as `Authorization: Bearer TOKEN`")
        expected = request.app.state.settings.token.get_secret_value()
        if not hmac.compare_digest(token.strip().encode(), expected.encode()):
            raise BadToken("the pool does not know this token; check SPINPOOL_TOKEN, or ask the pool's admin")
        return ADMIN


User = Annotated[str, Depends(_Caller(scheme_name="token"))]
