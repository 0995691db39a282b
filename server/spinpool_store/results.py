"""Reads a stored result, holding one piece of it at a time."""

import math
import time

from spinpool.model.errors import ResultExpired
from spinpool_store.pieces import PIECE_BYTES
from spinpool_store.records import Record
from spinpool_store.round_robin import RoundRobin
from spinpool_store.scripts import AsyncScripts

_HELD_SECONDS, _RENEWAL_SECONDS = 90, 10  # the difference is more than the server waits for a reader


class StoredResult:
    def __init__(self, record: Record, user: str, scripts: AsyncScripts, fetches: RoundRobin) -> None:
        self.size, self._id = record.result_bytes, record.info.id
        self._user, self._scripts, self._fetches = user, scripts, fetches
        self._index, self._piece = 0 if record.small_result else -1, record.small_result
        self._kind, self._held_since = b"", -math.inf

    async def _fetch(self, index: int) -> None:
        self._index, self._piece = -1, b""
        key, first = f"spinpool:result:{self._id}", index * PIECE_BYTES
        async with self._fetches.held(self._user):
            if time.monotonic() > self._held_since + _RENEWAL_SECONDS:
                self._kind = await self._scripts.run("download", self._id, _HELD_SECONDS)
                self._held_since = time.monotonic()
            # Release 0.1.0 stored a result of any size as one string.
            piece = await self._scripts.command(
                *("LINDEX", key, index)
                if self._kind == b"list"
                else ("GETRANGE", key, first, first + PIECE_BYTES - 1)
            )
        if not piece:
            raise ResultExpired(f"the result of job {self._id} went while it was being read")
        self._index, self._piece = index, piece

    async def read(self, start: int, count: int) -> bytearray:
        """Fewer than `count` bytes only at the end."""
        data, end = bytearray(), min(start + count, self.size)
        while (at := start + len(data)) < end:
            index, first = divmod(at, PIECE_BYTES)
            if index != self._index:
                await self._fetch(index)
            data += memoryview(self._piece)[first : first + end - at]
        return data
