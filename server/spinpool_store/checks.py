"""What is checked before a pool uses a Redis."""

import time
from contextlib import closing

import redis

from spinpool.model.errors import PoolError
from spinpool_store.connection import connect, translated_errors
from spinpool_store.durability import Disk

FORMAT_VERSION = 1
_FORMAT_KEY = "spinpool:format"


def check_format(url: str, patience: float = 0) -> None:
    """Wait up to `patience` seconds for Redis, and refuse data of a later format."""
    deadline = time.monotonic() + patience
    try:
        connection = connect(url)
    except ValueError as error:
        raise PoolError(f"the Redis URL is not valid: {error}") from None
    with connection, translated_errors():
        while True:
            try:
                found = int(connection.get(_FORMAT_KEY) or 0)
                break
            except (redis.ConnectionError, redis.TimeoutError) as error:
                if isinstance(error, redis.AuthenticationError) or time.monotonic() >= deadline:
                    raise
                time.sleep(0.05)
        if not found:
            connection.set(_FORMAT_KEY, FORMAT_VERSION, nx=True)
    if found not in (0, FORMAT_VERSION):
        raise PoolError(
            f"the pool's data has format {found}, and this release reads format {FORMAT_VERSION}; "
            "upgrade spinpool"
        )


def check_store(url: str, patience: float = 0) -> None:
    """Like `check_format`, and also refuse a Redis that would lose data."""
    check_format(url, patience)
    with closing(Disk(url)) as disk:
        disk.check_settings()
