"""Prometheus metrics: this server's requests, and the pool's state as the store has it."""

import time
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spinpool.wire.users import ADMIN
from spinpool_engine.samplers.table import SAMPLERS
from spinpool_store.store import Store
from spinpool_store.worker_classes import WORKER_CLASSES

_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 120)


class _Snapshot(Collector):
    def __init__(self) -> None:
        self._families: list[Metric] = []

    def collect(self) -> Iterator[Metric]:
        return iter(self._families)

    def add(self, name: str, meaning: str, labels: list[str], values: Mapping[Any, float]) -> None:
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        self._families.append(family := kind(f"spinpool_{name}", meaning, labels=labels))
        for label_values, value in values.items():
            family.add_metric(label_values, value)


async def _pool_state(store: Store, user: str) -> _Snapshot:
    state, queues, workers = _Snapshot(), await store.overview.queues(""), await store.overview.workers()
    open_jobs = {kind: queues.open[kind] for kind in product(WORKER_CLASSES, ("queued", "running"))}
    state.add("jobs", "Jobs that are queued or running.", ["worker_class", "status"], open_jobs)
    ended = {(status,): queues.ended.get(status, 0) for status in ("done", "failed", "cancelled")}
    state.add("jobs_ended_total", "Ended jobs.", ["status"], ended)
    classes = [SAMPLERS[worker.samplers[0]].worker_class for worker in workers]
    state.add(
        "workers",
        "Live workers.",
        ["worker_class"],
        {(kind,): classes.count(kind) for kind in WORKER_CLASSES},
    )
    used, limit, _ = await store.overview.memory()
    state.add("store_bytes", "Memory that Redis uses.", [], {(): used})
    state.add("store_limit_bytes", "The limit on Redis's memory, or 0 if it has none.", [], {(): limit})
    accounts = await store.users.accounts() if user == ADMIN else [await store.users.account(user)]
    for what in ("jobs", "cpu_seconds", "qpu_seconds"):
        state.add(
            f"billed_{what}_total",
            "What each user has been billed for, over all periods.",
            ["user"],
            {(a.name,): getattr(a.total, what) for a in accounts},
        )
    state.add("user_bytes", "Storage in use.", ["user"], {(a.name,): a.stored_bytes for a in accounts})
    return state


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "spinpool_http_requests", "Answered requests.", ["route", "code"], registry=registry
        )
        self.seconds = Histogram(
            "spinpool_http_request_seconds",
            "The time taken to answer a request, including any `wait`.",
            ["route"],
            registry=registry,
            buckets=_BUCKETS,
        )

    async def render(self, store: Store, user: str) -> bytes:
        """Only the admin sees other users' series."""
        return generate_latest(await _pool_state(store, user)) + generate_latest(self._registry)


class MetricsMiddleware:
    """ASGI middleware. Requests are counted by their route's name, so no caller can make up new series."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, code = time.perf_counter(), 500

        async def noting_code(message: Message) -> None:
            nonlocal code
            code = message.get("status", code)
            await send(message)

        try:
            await self._app(scope, receive, noting_code)
        finally:
            if scope["type"] == "http":
                route = getattr(scope.get("endpoint"), "__name__", "other")
                self._metrics.requests.labels(route, code).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - started)
