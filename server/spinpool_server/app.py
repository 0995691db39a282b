"""The FastAPI application, and the process that serves it."""

import socket
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI

from spinpool_server import openapi, problems, routes
from spinpool_server.settings import ServerSettings
from spinpool_store.connection import check_store
from spinpool_store.jobs import JobStore

_DESCRIPTION = """\
Samples `p(s) ~ exp(-beta E(s))` for Ising problems, QUBOs and Boltzmann machines.

Press **Authorize** and give the pool's token, then try `POST /v1/jobs` with `wait` set to 10.
"""


def create_app(settings: ServerSettings) -> FastAPI:
    store = JobStore(
        settings.redis_url.get_secret_value(),
        user_bytes=settings.user_bytes,
        job_timeout=settings.job_timeout_seconds,
    )
    app = FastAPI(
        title="spinpool",
        version=version("spinpool"),
        description=_DESCRIPTION,
        lifespan=lambda app: store.running(),
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.settings, app.state.store = settings, store
    app.state.awaited_workers = settings.expected_workers
    app.router.routes += routes.router.routes  # include_router adds a layer to every request
    problems.add_handlers(app)
    openapi.add_schemas(app)
    return app


class _Server(uvicorn.Server):
    store: JobStore

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.store.stop_waiting()
        await super().shutdown(sockets)


def serve(settings: ServerSettings, listener: socket.socket) -> None:
    check_store(settings.redis_url.get_secret_value(), patience=30)
    app = create_app(settings)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
    )
    server = _Server(config)
    server.store = app.state.store
    server.run([listener])
