"""A lab's shared Boltzmann sampler.

>>> with spinpool.local() as pool:
...     result = pool.sample(h=[0.1, -0.2], edges=[[0, 1]], J=[-1.0], num_reads=100)
"""

from spinpool import graphs
from spinpool.admin import Admin
from spinpool.async_client import AsyncClient, AsyncJob
from spinpool.client import Client, Job
from spinpool.contract.errors import (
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
from spinpool.contract.result import Result
from spinpool.formats import Instance, read
from spinpool.solving import solve
from spinpool.temporary import local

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
