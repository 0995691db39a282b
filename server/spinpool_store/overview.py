"""The pool as a whole: its workers, its queues, its device and its memory."""

import json
from collections import Counter
from typing import Any, NamedTuple

from spinpool.wire.jobs import JobInfo
from spinpool.wire.status import WorkerInfo
from spinpool_store.memory import Memory, MemoryGauge
from spinpool_store.records import Record
from spinpool_store.scripts import AsyncScripts, pairs

_SHOWN_OF_EACH_QUEUE = 20


class Queues(NamedTuple):
    open: Counter[tuple[str, str]]  # by worker class and status
    jobs: list[JobInfo]
    ended: dict[str, int]  # ever, by status


class KnownDevice(NamedTuple):
    version: bytes = b""
    description: dict[str, Any] | None = None
    is_served: bool = False
    betas: bytes = b""


def as_workers(reply: list[list[bytes]]) -> list[WorkerInfo]:
    return [WorkerInfo(name=name.decode(), **json.loads(entry)) for name, entry in sorted(reply)]


class Overview:
    def __init__(self, scripts: AsyncScripts) -> None:
        self._scripts, self._device = scripts, KnownDevice()

    async def workers(self) -> list[WorkerInfo]:
        return as_workers(await self._scripts.run("workers"))

    async def queues(self, viewer: str) -> Queues:
        counts, shown, ended = await self._scripts.run("queues", viewer, _SHOWN_OF_EACH_QUEUE)
        tally: Counter[tuple[str, str]] = Counter()
        for worker_class, status, count in counts:
            tally[worker_class.decode(), status.decode()] += count
        jobs = sorted(
            (Record.from_reply(job).info for job in shown),
            key=lambda job: (job.status != "running", job.submitted_at),
        )
        return Queues(tally, jobs, {status.decode(): int(count) for status, count in pairs(ended).items()})

    async def device(self) -> KnownDevice:
        """What a QPU worker last said of its device. The description is one object until it changes."""
        known = self._device
        version, text, is_served, betas = await self._scripts.run("device", known.version)
        description = known.description if version == known.version else json.loads(text or "null")
        self._device = KnownDevice(version, description, bool(is_served), betas)
        return self._device

    async def memory(self) -> Memory:
        return await MemoryGauge(self._scripts).read()
