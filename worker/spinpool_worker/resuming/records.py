"""A job's records, and the index of them, in the store."""

import logging
import secrets
from collections.abc import Callable, Iterable
from itertools import count
from typing import NamedTuple

import msgpack

from spinpool.model.errors import PoolUnavailable
from spinpool_engine.recording import Path, is_within
from spinpool_engine.state import Plain, UnusableState
from spinpool_store.saves import JobSaves, LeaseLost
from spinpool_worker.resuming.encoding import decode, encode, seal, unseal, weigh

log = logging.getLogger(__name__)


class Account(NamedTuple):
    """Of the job as a whole, at its latest record."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0
    progress: str = ""


class _Entry(NamedTuple):
    name: str
    seconds: float  # of the work that it spares


class StoredRecords:
    """`account` gives the job's as it is now. With `has_restarted`, saving does not count as progress."""

    def __init__(self, saves: JobSaves, account: Callable[[], Account], has_restarted: bool = False) -> None:
        self._saves, self._account, self._has_restarted = saves, account, has_restarted
        self._entries: dict[Path, _Entry] = {}
        self.summary: Plain = None
        self.account = Account()
        self._is_tidy = self._has_warned = False
        if saves.index and not has_restarted:
            index: list[Plain] = msgpack.unpackb(unseal(saves.job_id, saves.index))
            entries, summary, account = index
            self._entries = {tuple(path): _Entry(*entry) for path, entry in entries}
            self.summary, self.account = summary, Account(*account)

    @property
    def paths(self) -> Iterable[Path]:
        return self._entries

    def weigh(self, record: Plain) -> int:
        return weigh(record)

    def read(self, path: Path) -> Plain:
        names = (f"{self._entries[path].name}:{number}" for number in count())
        try:
            return decode(unseal(name, self._saves.read(name)) for name in names)
        except (PoolUnavailable, MemoryError) as error:
            raise UnusableState(repr(error)) from None

    def write(self, path: Path, record: Plain, summary: Plain, seconds: float) -> bool:
        name = secrets.token_hex(8)
        try:
            if not self._is_tidy:  # a write that was cut short has left pieces
                self._write_index()
            self._is_tidy = False
            if not self._add(name, record, seconds):
                self._write_index()
                self._warn("its user's storage or Redis's disk is too full")
                return False
            entries = {at: entry for at, entry in self._entries.items() if not is_within(at, path)}
            entries[path] = _Entry(name, seconds + self._entries.get(path, _Entry("", 0)).seconds)
            self._entries, self.summary, self.account = entries, summary, self._account()
            self._write_index(has_advanced=not self._has_restarted)
        except LeaseLost:
            return False
        except Exception as error:  # nothing here is worth the job
            self._warn(repr(error))
            return False
        return True

    def _add(self, name: str, record: Plain, seconds: float) -> bool:
        """To make room, it drops records that spare less work."""
        for number, piece in enumerate(encode(record)):
            sealed = seal(f"{name}:{number}", piece)
            while not self._saves.add(f"{name}:{number}", sealed):
                least = min(self._entries.values(), key=lambda entry: entry.seconds, default=None)
                if not least or least.seconds >= seconds:
                    return False
                self._entries = {at: entry for at, entry in self._entries.items() if entry != least}
                self._write_index(name)
        return True

    def _write_index(self, *unfinished: str, has_advanced: bool = False) -> None:
        index = msgpack.packb([list(self._entries.items()), self.summary, self.account])
        names = [*unfinished, *(entry.name for entry in self._entries.values())]
        self._saves.keep(seal(self._saves.job_id, index), names, self.account.cpu_seconds, has_advanced)
        self._is_tidy = not unfinished

    def _warn(self, cause: str) -> None:
        if not self._has_warned:
            log.warning(
                "job continues without saving its progress: %s", cause, extra={"job": self._saves.job_id}
            )
        self._has_warned = True
