"""The parts that every route works with."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from spinpool.model.errors import BadToken
from spinpool_server.admission import Admission
from spinpool_server.auth import Authenticator, require_admin
from spinpool_server.bodies import Bodies
from spinpool_server.metrics import Metrics
from spinpool_server.offloading import Offloader
from spinpool_server.results.downloads import Downloads
from spinpool_server.settings import ServerSettings
from spinpool_server.sharing.waits import Waits
from spinpool_store.jobs import AdmissionLimits
from spinpool_store.store import Store


class Service:
    def __init__(self, settings: ServerSettings, connections: int) -> None:
        limits = AdmissionLimits(*(getattr(settings, name) for name in AdmissionLimits._fields))
        self.store = Store(settings.redis_url.get_secret_value(), limits, settings.lease_seconds)
        self.authenticator = Authenticator(
            self.store.users, settings.token.get_secret_value(), settings.user_rate
        )
        self.offloader, self.metrics = Offloader(), Metrics()
        self.bodies = Bodies(self.offloader)
        self.downloads, self.waits = Downloads(self.store), Waits(connections)
        self.admission = Admission(self.store, self.offloader, settings.expected_workers)


def service_of(request: Request) -> Service:
    return request.app.state.service


class _Caller(HTTPBearer):
    async def __call__(self, request: Request) -> str:  # type: ignore[override]
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise BadToken("send your token as `Authorization: Bearer TOKEN`")
        return await service_of(request).authenticator.user(token)


caller = _Caller(scheme_name="token")
User = Annotated[str, Depends(caller)]


async def _admin(user: User) -> str:
    require_admin(user)
    return user


admin_only = Depends(_admin)
