"""The server's side of the store, and the chores that keep it."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from spinpool.model.errors import PoolUnavailable
from spinpool_store.connection import connect_async
from spinpool_store.durability import AsyncDisk
from spinpool_store.endings import Endings
from spinpool_store.jobs import Allowance, JobStore
from spinpool_store.overview import Overview
from spinpool_store.scripts import AsyncScripts
from spinpool_store.users import UserStore

_SWEEP_BATCH = 100

log = logging.getLogger(__name__)


class Store:
    def __init__(self, url: str, allowance: Allowance, lease_seconds: float) -> None:
        self._redis, self._disk = connect_async(url), AsyncDisk(url)
        self._scripts, self._endings = AsyncScripts(self._redis, lease_seconds), Endings(self._redis)
        self._tidy_seconds = min(lease_seconds / 6, 1)
        self.jobs = JobStore(self._redis, self._scripts, self._endings, self._disk, allowance)
        self.users, self.overview = UserStore(self._scripts, self._disk), Overview(self._redis, self._scripts)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        chores = [asyncio.create_task(self._endings.listen()), asyncio.create_task(self._tidy_forever())]
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores, timeout=1)
            await self._scripts.close()
            await self._redis.aclose()
            self._disk.close()

    async def _tidy_forever(self) -> None:
        while True:
            try:
                await self._scripts.run("reap")
                if await self._scripts.run("sweep", _SWEEP_BATCH) == _SWEEP_BATCH:
                    continue
            except PoolUnavailable as error:
                log.debug("results are not expiring: %s", error)
            await asyncio.sleep(self._tidy_seconds)
