"""A lab's shared Boltzmann sampler.

>>> with spinpool.local() as pool:
...     result = pool.sample(h=[0.1, -0.2], edges=[[0, 1]], J=[-1.0], num_reads=100)
"""

from spinpool import graphs
from spinpool.client import Client, Job
from spinpool.contract.errors import (
    BadToken,
    InvalidRequest,
    JobCancelled,
    JobFailed,
    JobNotFound,
    NotConverged,
    NoWorker,
    PoolBusy,
    PoolError,
    PoolUnavailable,
    ResultExpired,
    TooLarge,
    WaitTimeout,
)
from spinpool.contract.result import Result
from spinpool.temporary import local

__all__ = [
    "BadToken",
    "Client",
    "InvalidRequest",
    "Job",
    "JobCancelled",
    "JobFailed",
    "JobNotFound",
    "NoWorker",
    "NotConverged",
    "PoolBusy",
    "PoolError",
    "PoolUnavailable",
    "Result",
    "ResultExpired",
    "TooLarge",
    "WaitTimeout",
    "graphs",
    "local",
]
