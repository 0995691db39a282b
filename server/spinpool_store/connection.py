"""Connections to Redis, and its errors as the pool's."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import redis
import redis.asyncio
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from spinpool.model.errors import PoolUnavailable, StoreFull

REPLY_SECONDS = 10
LEASE_SECONDS = 6.0
_WHEN_FULL = "new work is refused until there is room, and nothing stored is lost"
_OPTIONS: dict[str, Any] = {"socket_connect_timeout": 3, "protocol": 2}
_RETRY_SECONDS = 0.1

Answer = TypeVar("Answer")
log = logging.getLogger(__name__)


class StoreSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SPINPOOL_", env_ignore_empty=True)

    redis_url: SecretStr
    lease_seconds: float = Field(default=LEASE_SECONDS, ge=0.5, le=60)


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise PoolUnavailable(f"the pool's Redis did not answer in {REPLY_SECONDS} seconds") from None
    except redis.RedisError as error:
        if isinstance(error, redis.OutOfMemoryError) or "OOM command" in str(error):
            raise StoreFull(f"the pool's Redis is out of memory; {_WHEN_FULL}") from None
        if "RESTORING" in str(error):
            cause = "the pool is being restored from a backup"
            raise PoolUnavailable(f"{cause}; if `spinpool restore` was stopped, run it again") from None
        if "MISCONF" in str(error):
            raise StoreFull(
                f"the pool's Redis cannot write to its disk, which may be full; {_WHEN_FULL}"
            ) from None
        raise PoolUnavailable(f"the pool's Redis is not available: {error}") from error


def retried(action: Callable[[], Answer], give_up: Callable[[], bool]) -> Answer:
    """Keep trying through an outage of Redis. Once `give_up` is true, the outage is raised."""
    warned = False
    while True:
        try:
            return action()
        except PoolUnavailable as error:
            if give_up():
                raise
            if not warned:
                log.warning("%s; trying again", error)
            warned = True
            time.sleep(_RETRY_SECONDS)


def after(seconds: float) -> Callable[[], bool]:
    """A `give_up` that turns true this long from now."""
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() >= deadline


def connect(url: str) -> redis.Redis:
    return redis.Redis.from_url(url, socket_timeout=REPLY_SECONDS, **_OPTIONS)


def connect_async(url: str) -> redis.asyncio.Redis:
    """Callers set their own time limits; redis-py's start a task for each command."""
    return redis.asyncio.Redis.from_url(url, socket_timeout=None, **_OPTIONS)


def ended_channel(connection: redis.Redis | redis.asyncio.Redis) -> str:
    """Where the ids of ended jobs are published. Channels span databases, so it names its own."""
    return f"spinpool:ended:{connection.get_connection_kwargs().get('db', 0)}"
