"""What a backup and a restore share: the lock that lets only one run, and the walk over a pool's keys."""

import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import redis

from spinpool.model.errors import PoolError
from spinpool_store.connection import connect, translated_errors
from spinpool_store.scripts import Scripts, Word

KEYS_AT_ONCE = 200  # a few milliseconds of Redis's time

log = logging.getLogger(__name__)


class Session:
    def __init__(self, connection: redis.Redis) -> None:
        self.redis, self.scripts = connection, Scripts(connection)
        self._name, self._run_id = secrets.token_hex(16), connection.info("server")["run_id"]

    def step(self, action: str, *args: Word) -> Any:
        """Each step renews the lock."""
        if (reply := self.scripts.run("backup", action, self._name, *args)) is None:
            raise PoolError(
                "this command was paused for so long that its lock on the pool expired; run it again"
            )
        return reply

    def tidy(self) -> None:
        while self.step("tidy"):
            self.step("renew")

    @contextmanager
    def locked(self) -> Iterator[None]:
        if not self.scripts.run("backup", "lock", self._name):
            log.warning(
                "waiting for another backup or restore; if it was killed, this takes up to 30 seconds"
            )
            while not self.scripts.run("backup", "lock", self._name):
                time.sleep(0.2)
        try:
            self.tidy()
            yield
        finally:
            with suppress(PoolError):  # the server tidies up once the lock has expired
                self.tidy()
                self.step("unlock")

    def scan(self) -> Iterator[list[Any]]:
        """Every key, in batches. A key may come twice."""
        cursor = 0
        while True:
            cursor, names = self.redis.scan(cursor, count=KEYS_AT_ONCE)
            yield names
            if not cursor:
                return

    def require_no_restart(self) -> None:
        if self.redis.info("server")["run_id"] != self._run_id:
            raise PoolError("Redis was restarted meanwhile; run this command again")


@contextmanager
def session(url: str) -> Iterator[Session]:
    with connect(url) as connection, translated_errors():
        yield Session(connection)
