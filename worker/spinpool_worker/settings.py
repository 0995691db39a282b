"""A worker's settings. Each is read from SPINPOOL_ and its name in capitals."""

import os

from pydantic import Field

from spinpool_store.connection import StoreSettings


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class WorkerSettings(StoreSettings):
    drain_seconds: float = Field(default=20, ge=0)
    threads: int = Field(default_factory=_usable_cores, ge=1)
    worker_bytes: int = Field(default=2**32, ge=0)
    qpu_beta: float = Field(default=6, gt=0)
    warm_up: bool = True
