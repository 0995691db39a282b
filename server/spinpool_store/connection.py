"""Connections to Redis, and what is checked before a pool uses one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
import redis.asyncio
from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from spinpool.contract.errors import PoolError, PoolUnavailable, StoreFull

FORMAT_VERSION = 1
_FORMAT_KEY = "spinpool:format"
REPLY_SECONDS = 10
_WHEN_FULL = "new work is refused until there is room, and nothing stored is lost"
_OPTIONS: dict[str, Any] = {"socket_connect_timeout": 3, "protocol": 2}


class StoreSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SPINPOOL_", env_ignore_empty=True)

    redis_url: SecretStr


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise PoolUnavailable(f"the pool's Redis did not answer in {REPLY_SECONDS} seconds") from None
    except redis.RedisError as error:
        if isinstance(error, redis.OutOfMemoryError) or "OOM command" in str(error):
            raise StoreFull(f"the pool's Redis is out of memory; {_WHEN_FULL}") from None
        if "MISCONF" in str(error):
            raise StoreFull(
                f"the pool's Redis cannot write to its disk, which may be full; {_WHEN_FULL}"
            ) from None
        raise PoolUnavailable(f"the pool's Redis is not available: {error}") from error


def connect(url: str) -> redis.Redis:
    return redis.Redis.from_url(url, socket_timeout=REPLY_SECONDS, **_OPTIONS)


def connect_async(url: str) -> redis.asyncio.Redis:
    """Callers set their own time limits; redis-py's start a task for each command."""
    return redis.asyncio.Redis.from_url(url, socket_timeout=None, **_OPTIONS)


def ended_channel(connection: redis.Redis | redis.asyncio.Redis) -> str:
    """Where the ids of ended jobs are published. Channels span databases, so it names its own."""
    return f"spinpool:ended:{connection.get_connection_kwargs().get('db', 0)}"


def check_store(url: str, patience: float = 0) -> None:
    """Wait up to `patience` seconds for Redis, and refuse one that would lose data, or has a later format."""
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
        policy = connection.info("memory").get("maxmemory_policy", "")
    if policy.startswith("allkeys"):
        raise PoolError(f"Redis would evict jobs under its maxmemory-policy {policy}; set that to noeviction")
    if found not in (0, FORMAT_VERSION):
        raise PoolError(
            f"the pool's data has format {found}, and this release reads format {FORMAT_VERSION}; "
            "upgrade spinpool"
        )
