"""What is checked before a pool uses a Redis."""

import re
from contextlib import closing

import redis

from spinpool.model.errors import PoolError
from spinpool_store.connection import after, connect, retried, translated_errors
from spinpool_store.durability import Disk

FORMAT_VERSION = 1
OLDEST_REDIS = (6, 2)
_FORMAT_KEY = "spinpool:format"


def version_in(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:2]))


def _format_of(connection: redis.Redis) -> int:
    """An empty store is given this release's."""
    with translated_errors():
        try:
            if version_in(version := str(connection.info("server")["redis_version"])) < OLDEST_REDIS:
                raise PoolError(
                    f"this Redis is version {version}, and the pool needs 6.2 or later; upgrade it"
                )
            if not (found := connection.get(_FORMAT_KEY)):
                connection.set(_FORMAT_KEY, FORMAT_VERSION, nx=True)
        except redis.AuthenticationError as error:  # waiting would not help
            raise PoolError(f"the pool's Redis is not available: {error}") from None
    return int(found or FORMAT_VERSION)


def check_format(url: str, patience: float = 0) -> None:
    """Wait up to `patience` seconds for Redis, and refuse one that is too old, or data of a later format."""
    try:
        connection = connect(url)
    except ValueError as error:
        raise PoolError(f"the Redis URL is not valid: {error}") from None
    with connection:
        found = retried(lambda: _format_of(connection), after(patience))
    if found != FORMAT_VERSION:
        raise PoolError(
            f"the pool's data has format {found}, and this release reads format {FORMAT_VERSION}; "
            "upgrade spinpool"
        )


def check_store(url: str, patience: float = 0) -> None:
    """Like `check_format`, and also refuse a Redis that would lose data."""
    check_format(url, patience)
    with closing(Disk(url)) as disk:
        disk.check_settings()
