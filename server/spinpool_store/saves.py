"""What a long job has saved, for the next worker if its own is lost.

It is one hash: pieces named `RECORD:NUMBER`, and an index. Pieces go in one by one, so that Redis is never
busy for long. A new index then takes them into use and drops all others, in one step.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from spinpool_store.connection import after, retried
from spinpool_store.durability import Disk
from spinpool_store.memory import Memory
from spinpool_store.pieces import PIECE_BYTES, is_sync_due
from spinpool_store.scripts import Scripts

USER_BYTES = 2**30  # for a job that was queued without its user's limit
_READING_PATIENCE_SECONDS = 120


class LeaseLost(Exception):
    """The job has ended, or has passed to another worker."""


@dataclass
class JobSaves:
    """Writes raise `PoolUnavailable` at once, since a job goes on whether or not it is saved."""

    scripts: Scripts
    disk: Disk
    job_id: str
    worker: str
    lease_number: int
    user_bytes: int
    index: bytes  # as it was when the job was claimed
    _written: int = 0

    def read(self, name: str) -> bytes:
        """Empty if there is no such piece."""
        return retried(lambda: self.scripts.run("saved", self.job_id, name), after(_READING_PATIENCE_SECONDS))

    def add(self, name: str, piece: bytes) -> bool:
        """False if there is no room for it."""
        memory = Memory.parse(self.scripts.run("memory"))
        if not self._write(name, piece, self.user_bytes, memory.capacity, memory.used):
            return False
        before, self._written = self._written // PIECE_BYTES, self._written + len(piece)
        if (after_it := self._written // PIECE_BYTES) > before and is_sync_due(after_it):
            self.disk.sync()
        return True

    def keep(self, index: bytes, records: Iterable[str], cpu_seconds: float, has_advanced: bool) -> None:
        """`cpu_seconds` is what the saved work took. A job that `has_advanced` is forgiven its crashes."""
        self._write("index", index, f"{cpu_seconds:.6f}", int(has_advanced), *records)

    def _write(self, *args: bytes | str | int) -> bool:
        answer = self.scripts.run("save", self.worker, self.job_id, self.lease_number, *args)
        if answer == b"lost":
            raise LeaseLost
        return answer == b"saved"
