"""A FastAPI application with nothing that the pool does not use."""

from collections.abc import Iterable
from typing import Any

from fastapi import APIRouter, FastAPI


def bare_app(routers: Iterable[APIRouter], **options: Any) -> FastAPI:
    telemetry: Any = {"tracing": False, "metrics": False, "logs": False}
    app = FastAPI(redirect_slashes=False, telemetry=telemetry, **options)
    for router in routers:
        app.router.routes += router.routes  # include_router adds a layer to every request
    return app
