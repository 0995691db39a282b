"""The server's side of the store, and the tasks that keep it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from spinpool.model.errors import PoolUnavailable
from spinpool_store.connection import connect_async
from spinpool_store.durability import AsyncDisk
from spinpool_store.jobs import AdmissionLimits, JobStore
from spinpool_store.notifications import Notifications
from spinpool_store.overview import Overview
from spinpool_store.round_robin import RoundRobin
from spinpool_store.scripts import AsyncScripts
from spinpool_store.search import JobSearch
from spinpool_store.uploads import UploadStore
from spinpool_store.users import UserStore

_SWEEP_BATCH = 100

log = logging.getLogger(__name__)


class Store:
    def __init__(self, url: str, limits: AdmissionLimits, lease_seconds: float) -> None:
        self._redis, self._disk = connect_async(url), AsyncDisk(url)
        self._scripts, self._notifications = (
            AsyncScripts(self._redis, lease_seconds),
            Notifications(self._redis),
        )
        self._limits, self._reap_seconds = limits, min(lease_seconds / 6, 1)
        self.round_robin, self._being_read = RoundRobin(), list[str]()
        self.jobs = JobStore(
            self._redis, self._scripts, self._notifications, self._disk, limits, self.round_robin
        )
        self.search = JobSearch(self._scripts, self.jobs)
        self.uploads = UploadStore(self._scripts, limits.user_bytes)
        self.users, self.overview = UserStore(self._scripts, self._disk), Overview(self._scripts)

    @contextmanager
    def keeping(self, job_id: str) -> Iterator[None]:
        """Meanwhile this job's result is not swept away, even if it expires."""
        self._being_read.append(job_id)
        try:
            yield
        finally:
            self._being_read.remove(job_id)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = [
            asyncio.create_task(self._notifications.listen()),
            asyncio.create_task(self._reap_and_sweep()),
        ]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=1)
            await self._scripts.close()
            await self._redis.aclose()
            self._disk.close()

    async def _reap_and_sweep(self) -> None:
        while True:
            try:
                await self._scripts.run("reap")
                if await self._scripts.run("backup", "tidy", ""):  # after a backup that was killed
                    continue
                if await self._scripts.run("sweep", _SWEEP_BATCH, *set(self._being_read)) == _SWEEP_BATCH:
                    continue
                if (spare := self._limits.spare_disk()) is not None:
                    await self._scripts.run("spare_disk", max(spare, 0))
            except (PoolUnavailable, OSError) as error:
                log.debug("results are not expiring: %s", error)
            await asyncio.sleep(self._reap_seconds)
