"""The FastAPI application, and the process that serves it."""

import asyncio
import gc
import socket
from functools import partial
from importlib.metadata import version
from typing import cast

import uvicorn
from fastapi import FastAPI

from spinpool_server import error_replies, openapi
from spinpool_server.bare_app import bare_app
from spinpool_server.metrics import MetricsMiddleware
from spinpool_server.routes import files, jobs, pages, pool, users
from spinpool_server.sapi import refusals
from spinpool_server.sapi.app import create_sapi
from spinpool_server.service import Service
from spinpool_server.settings import ServerSettings
from spinpool_server.sharing.accepting import accept, raise_file_limit
from spinpool_server.sharing.connections import Connection
from spinpool_server.sharing.gate import Gate
from spinpool_store.checks import check_store

_DESCRIPTION = """\
Draws samples from the Boltzmann distribution of an Ising problem, a QUBO or a Boltzmann machine.
Each state `s` has a probability proportional to `exp(-beta E(s))`, where `E` is its energy and `beta` is one
over the temperature. Each request becomes a job, which waits in a queue until a worker runs it.

Press **Authorize** and give your token, then try `POST /v1/jobs` with `wait` set to 10.
"""
_TICKS_PER_COLLECTION, _QUIET_REQUESTS = 100, 200  # a tick is 0.1 s


def create_app(service: Service) -> FastAPI:
    app = bare_app(
        [part.router for part in (jobs, files, users, pool, pages)],
        title="spinpool",
        version=version("spinpool"),
        description=_DESCRIPTION,
        lifespan=lambda app: service.store.running(),
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = service
    app.mount(refusals.PATH, create_sapi(service))
    error_replies.add_handlers(app)
    openapi.add_schemas(app)
    return app


class _Server(uvicorn.Server):
    def __init__(self, settings: ServerSettings, listener: socket.socket) -> None:
        self._listener, self._capacity = listener, raise_file_limit()
        self._service = service = Service(settings, self._capacity)
        app = Gate(create_app(service), service.store.round_robin, self._capacity)
        config = uvicorn.Config(
            MetricsMiddleware(app, service.metrics),
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        # Beside thousands of requests, a full collection stops everyone for long. `on_tick` picks its time.
        gc.freeze()
        gc.set_threshold(*gc.get_threshold()[:2], 1000)
        connect = partial(Connection, self.config, self.server_state, self.lifespan.state)
        connections = cast(set[Connection], self.server_state.connections)
        self._accepting = asyncio.create_task(accept(self._listener, connect, connections, self._capacity))

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_PER_COLLECTION == 0 and len(self.server_state.tasks) < _QUIET_REQUESTS:
            gc.collect()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.store.jobs.stop_waiting()
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        await super().shutdown([self._listener])


def serve(settings: ServerSettings, listener: socket.socket) -> None:
    check_store(settings.redis_url.get_secret_value(), patience=30)
    _Server(settings, listener).run()
