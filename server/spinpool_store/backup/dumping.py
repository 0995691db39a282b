"""Writes a backup in short steps, while the pool goes on. copy_on_write.lua keeps it to one moment."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

from spinpool.files.atomic import replacing
from spinpool.model.errors import PoolError, StoreFull
from spinpool_store.backup import file
from spinpool_store.backup.session import KEYS_AT_ONCE, Session, session
from spinpool_store.checks import check_format

_COPIES = "spinpool:backup:{}"


def _dump(
    store: Session, source: str, batches: Iterable[list[bytes]], renew: Callable[[], object]
) -> Iterator[file.Entry]:
    for names in batches:
        cursor = b"0"
        while names:
            entries, done, cursor = store.scripts.run("dump", source, cursor, *names)
            renew()  # afterwards, since what was read is good only if the lock was still held
            del names[:done]
            yield from entries


def _set_aside(store: Session, source: str) -> Iterator[list[Any]]:
    """Whatever is set aside after this starts has been dumped already."""
    for first in range(0, store.redis.llen(listed := _COPIES.format(source)), KEYS_AT_ONCE):
        yield store.redis.lrange(listed, first, first + KEYS_AT_ONCE - 1)


def _entries(store: Session, renew: Callable[[], object]) -> Iterator[file.Entry]:
    yield from _dump(store, "live", store.scan(), renew)
    for source in ("keys", "scores"):
        yield from _dump(store, source, _set_aside(store, source), renew)
    renew()
    store.require_no_restart()


def _while_unchanged(store: Session) -> Callable[[], None]:
    """In place of the lock, for a Redis that takes no writes."""

    def changes() -> int:
        return store.redis.info("persistence")["rdb_changes_since_last_save"]

    def check() -> None:
        if changes() != before:
            raise PoolError(
                "Redis could not write when the backup began, and now can, so the data may have changed; "
                "run this command again"
            )

    before = changes()
    return check


def dump(url: str, out: BinaryIO) -> int:
    """Returns the number of jobs."""
    check_format(url)  # its settings do not matter: a backup is the way off an unsafe Redis
    with session(url) as store, ExitStack() as stack:
        try:
            stack.enter_context(store.locked())
        except StoreFull:
            renew, jobs = _while_unchanged(store), store.scripts.run("backup", "count", "")
        else:
            renew, jobs = lambda: store.step("renew"), store.step("begin backup")
        if jobs == b"unfinished":
            raise PoolError(
                "a restore or a backup of this pool has not finished, so its data is incomplete; "
                "let it finish, or run it again if it was stopped"
            )
        file.write(out, _entries(store, renew))
    return jobs


def back_up(url: str, path: Path) -> int:
    """`dump` to a new file. It has users' problems and results, so it is private."""
    if path.exists():
        raise PoolError(f"{path} exists already; give the backup a new name")
    with replacing(path, private=True) as out:
        return dump(url, out)
