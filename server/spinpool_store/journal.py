"""Notes that outlive a worker: what a job has already sent to a device, and stored embeddings."""

import time
from dataclasses import dataclass

from spinpool.contract.errors import PoolUnavailable
from spinpool_store.scripts import Scripts

_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class JobJournal:
    scripts: Scripts
    job_id: str

    def note(self, name: str, value: str = "") -> str:
        return self._settle("note", name, value)

    def embedding(self, name: str, value: str = "") -> str:
        return self._settle("embedding", name, value)

    def spend(self, name: str, qpu_seconds: float) -> None:
        self._settle("spent", name, f"{qpu_seconds:.6f}")

    def _settle(self, what: str, name: str, value: str) -> str:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return self.scripts.run("journal", self.job_id, what, name, value).decode()
            except PoolUnavailable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.25)
