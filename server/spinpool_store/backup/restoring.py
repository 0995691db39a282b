"""Loads a backup in short steps. Until the last of them, the pool answers no call."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from spinpool.model.errors import PoolError, StoreFull
from spinpool_store.backup import file
from spinpool_store.backup.session import KEYS_AT_ONCE, Session, session
from spinpool_store.checks import check_store
from spinpool_store.durability import USUAL_POLICY_KEY, Disk
from spinpool_store.pieces import PIECE_BYTES
from spinpool_store.scripts import Command

# Backups of 0.1.0 have these.
_NOT_RESTORED = (b"spinpool:workers", b"spinpool:served", USUAL_POLICY_KEY.encode())
_WRITERS = {b"string": "APPEND", b"hash": "HSET", b"list": "RPUSH", b"set": "SADD", b"zset": "ZADD"}


def _batches(entries: Iterable[file.Entry]) -> Iterator[list[Command]]:
    batch: list[Command] = []
    size = 0
    for name, stated, milliseconds, value in entries:
        if name in _NOT_RESTORED:
            continue
        if (kind := stated.removeprefix(b"more ")) == stated:
            batch.append(("UNLINK", name))
        words = [value] if kind == b"string" else value[::-1] if kind == b"zset" else value  # scores first
        batch.append((_WRITERS[kind], name, *words))
        if milliseconds > 0:
            batch.append(("PEXPIRE", name, milliseconds))
        if (size := size + sum(map(len, words))) >= PIECE_BYTES or len(batch) >= 5 * KEYS_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch


def _wipe(store: Session) -> None:
    for names in store.scan():
        store.step("wipe", *names)


def _write(store: Session, backup: BinaryIO) -> None:
    try:
        for batch in _batches(file.read(backup)):
            store.step("renew")
            store.scripts.send_all(batch)
        store.require_no_restart()
    except BaseException as error:
        with suppress(PoolError):  # if this fails too, the pool stays closed until the next restore
            _wipe(store)
            store.step("end restore")
        if isinstance(error, StoreFull):
            cause = "the pool's Redis has too little memory or disk for this backup"
            raise PoolError(f"{cause}; nothing was restored") from None
        raise


def load(url: str, backup: BinaryIO) -> int:
    """Into a store with no users or jobs, whole or not at all. Returns the number of jobs."""
    check_store(url)
    file.check(backup)
    with session(url) as store, store.locked():
        if (state := store.step("begin restore")) == b"in-use":
            raise PoolError("this pool has users or jobs already; restore into a new, empty one")
        if state == b"unfinished":
            _wipe(store)
        _write(store, backup)
        jobs = store.step("end restore")
    with closing(Disk(url)) as disk:
        disk.sync()
    return jobs


def restore(url: str, path: Path) -> int:
    with path.open("rb") as backup:
        return load(url, backup)
