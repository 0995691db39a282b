"""A worker's settings. Each is read from SPINPOOL_ and its name in capitals."""

from pydantic import Field

from spinpool_store.connection import StoreSettings


class WorkerSettings(StoreSettings):
    drain_seconds: float = Field(default=20, ge=0)
    warm_up: bool = True
