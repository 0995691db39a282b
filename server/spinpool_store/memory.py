"""How much memory Redis has, and how much of that users may fill."""

import math
import time
from typing import NamedTuple, Self

from spinpool_store.scripts import AsyncScripts

_USABLE = 0.9  # the rest is for Redis's own buffers
_FRESH_SECONDS = 1.0


class Memory(NamedTuple):
    used: int
    limit: int  # 0 if Redis has none
    machine: int

    @classmethod
    def parse(cls, info: bytes) -> Self:
        found = dict(line.partition(":")[::2] for line in info.decode().splitlines())
        return cls(*(int(found.get(name, 0)) for name in ("used_memory", "maxmemory", "total_system_memory")))

    @property
    def capacity(self) -> int:
        return int(_USABLE * (self.limit or self.machine or 2**50))

    @property
    def free(self) -> int:
        return max(self.capacity - self.used, 0)


class MemoryGauge:
    def __init__(self, scripts: AsyncScripts) -> None:
        self._scripts, self._last, self._read_at = scripts, Memory(0, 0, 0), -math.inf

    async def read(self, may_be_old: bool = False) -> Memory:
        if not may_be_old or time.monotonic() > self._read_at + _FRESH_SECONDS:
            self._last, self._read_at = Memory.parse(await self._scripts.run("memory")), time.monotonic()
        return self._last
