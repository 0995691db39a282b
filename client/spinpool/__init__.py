"""Sample Ising and QUBO problems, find their lowest energies, and train Boltzmann machines.

Start with `Engine`, which samples in your own process. `Client` takes the same calls and sends them to a
pool, which is a server that a lab shares. `solve` looks for the lowest energy, and `spinpool.learn` trains
models.

Examples:
    >>> import spinpool
    >>> engine = spinpool.Engine()
    >>> result = engine.sample(h=[0.1, -0.2], edges=[[0, 1]], J=[-1.0], num_reads=100, seed=0)
    >>> result.samples.shape
    (100, 2)
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from spinpool import graphs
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
from spinpool.solving import Solution, solve

if TYPE_CHECKING:
    from spinpool.files.problems import Instance, read
    from spinpool.sdk.admin import Admin
    from spinpool.sdk.async_client import AsyncClient, AsyncJob
    from spinpool.sdk.client import Client, Job
    from spinpool.sdk.local import local
    from spinpool_engine.engine import Engine as Engine

# Loaded on first use: a program that samples in its own process needs no httpx, and a client no numba.
_LAZY = {
    "Admin": "spinpool.sdk.admin",
    "AsyncClient": "spinpool.sdk.async_client",
    "AsyncJob": "spinpool.sdk.async_client",
    "Client": "spinpool.sdk.client",
    "Engine": "spinpool_engine.engine",
    "Instance": "spinpool.files.problems",
    "Job": "spinpool.sdk.client",
    "local": "spinpool.sdk.local",
    "read": "spinpool.files.problems",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("engine"):
        return resolve_name(f"{_LAZY[name]}:{name}")


def __dir__() -> list[str]:
    return list({*globals(), *__all__})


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
    "Solution",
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
