"""A lab's shared Boltzmann sampler.

>>> with spinpool.local() as pool:
...     result = pool.sample(h=[0.1, -0.2], edges=[[0, 1]], J=[-1.0], num_reads=100)
"""

from typing import TYPE_CHECKING, Any

from spinpool import graphs
from spinpool.files.problems import Instance, read
from spinpool.model.errors import (
    BadToken,
    InvalidRequest,
    JobCancelled,
    JobFailed,
    JobNotFound,
    NotAllowed,
    NotConverged,
    NoWorker,
    PoolBusy,
    PoolError,
    PoolUnavailable,
    QuotaExceeded,
    ResultExpired,
    StoreFull,
    TooLarge,
    UserExists,
    UserNotFound,
    WaitTimeout,
)
from spinpool.model.extras import needs_extra
from spinpool.model.result import Result
from spinpool.sdk.admin import Admin
from spinpool.sdk.async_client import AsyncClient, AsyncJob
from spinpool.sdk.client import Client, Job
from spinpool.sdk.local import local
from spinpool.solving import solve

if TYPE_CHECKING:
    from spinpool_engine.engine import Engine as Engine


def __getattr__(name: str) -> Any:
    """`Engine` is loaded on first use, since it needs numba."""
    if name != "Engine":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("engine"):
        from spinpool_engine.engine import Engine
    return Engine


__all__ = [
    "Admin",
    "AsyncClient",
    "AsyncJob",
    "BadToken",
    "Client",
    "Instance",
    "InvalidRequest",
    "Job",
    "JobCancelled",
    "JobFailed",
    "JobNotFound",
    "NoWorker",
    "NotAllowed",
    "NotConverged",
    "PoolBusy",
    "PoolError",
    "PoolUnavailable",
    "QuotaExceeded",
    "Result",
    "ResultExpired",
    "StoreFull",
    "TooLarge",
    "UserExists",
    "UserNotFound",
    "WaitTimeout",
    "graphs",
    "local",
    "read",
    "solve",
]
