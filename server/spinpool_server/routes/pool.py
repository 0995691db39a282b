"""The pool as a whole."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from spinpool.model.result import SamplerInfo
from spinpool.wire.status import PoolStatus, QueueInfo
from spinpool_engine.samplers.table import SAMPLERS
from spinpool_server import openapi
from spinpool_server.service import User, service_of
from spinpool_store.worker_classes import WORKER_CLASSES

router = APIRouter(tags=["pool"])


@router.get("/v1/samplers", responses=openapi.errors())
async def list_samplers(request: Request, user: User) -> list[SamplerInfo]:
    """Each sampler's guarantee, options, limits and live workers."""
    workers = await service_of(request).store.overview.workers()
    return [
        spec.describe(sum(name in worker.samplers for worker in workers)) for name, spec in SAMPLERS.items()
    ]


@router.get("/v1/status", responses=openapi.errors())
async def read_status(request: Request, user: User) -> PoolStatus:
    """The queues and the workers."""
    overview = service_of(request).store.overview
    queues = await overview.queues(user)
    counts = {
        kind: QueueInfo(queued=queues.open[kind, "queued"], running=queues.open[kind, "running"])
        for kind in WORKER_CLASSES
    }
    return PoolStatus(user=user, queues=counts, workers=await overview.workers(), jobs=queues.jobs)


@router.get("/metrics", response_class=PlainTextResponse, responses=openapi.errors())
async def read_metrics(request: Request, user: User) -> Response:
    """The pool's metrics, in the format that Prometheus reads."""
    service = service_of(request)
    return Response(await service.metrics.render(service.store, user), media_type="text/plain; version=0.0.4")


@router.get("/healthz", responses={503: openapi.errors()[503]})
async def health(request: Request) -> dict[str, str]:
    """200 when Redis answers and, under `spinpool up`, once its workers have registered."""
    await service_of(request).admission.require_started()
    return {"status": "ok"}
