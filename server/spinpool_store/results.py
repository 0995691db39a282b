"""Reads a stored result, holding one piece of it at a time."""

from spinpool.model.errors import ResultExpired
from spinpool_store.pieces import PIECE_BYTES
from spinpool_store.records import Record
from spinpool_store.round_robin import RoundRobin
from spinpool_store.scripts import AsyncScripts


class StoredResult:
    def __init__(self, record: Record, user: str, scripts: AsyncScripts, fetches: RoundRobin) -> None:
        self.size, self.job_id = record.result_bytes, record.info.id
        self._user, self._scripts, self._fetches = user, scripts, fetches
        self._index, self._piece = 0 if record.small_result else -1, record.small_result
        self._kind = b""

    async def _fetch(self, index: int) -> None:
        self._index, self._piece = -1, b""
        key, first = f"spinpool:result:{self.job_id}", index * PIECE_BYTES
        async with self._fetches.held(self._user):
            self._kind = self._kind or await self._scripts.command("TYPE", key)
            # Release 0.1.0 stored a result of any size as one string.
            piece = await self._scripts.command(
                *("LINDEX", key, index)
                if self._kind == b"list"
                else ("GETRANGE", key, first, first + PIECE_BYTES - 1)
            )
        if not piece:
            raise ResultExpired(
                f"the result of job {self.job_id} expired or was discarded while it was being read"
            )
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
