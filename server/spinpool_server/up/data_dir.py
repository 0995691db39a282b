"""What `spinpool up` keeps on disk, all of it readable by its owner alone."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spinpool.files.atomic import replacing
from spinpool.model.errors import PoolError
from spinpool.wire.announcement import Announcement


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Two servers writing one append-only file would ruin it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PoolError(f"another pool is using {folder}; stop it, or give another --data-dir") from None
        yield
    finally:
        os.close(lock)


def kept_token(path: Path) -> str:
    if not path.exists():
        with replacing(path, private=True) as file:
            file.write(f"{secrets.token_hex(24)}\n".encode())
    return path.read_text().strip()


@contextmanager
def announced(url: str, token: str) -> Iterator[None]:
    # Named by port, so that a crashed pool's file is replaced when it starts again.
    path = Announcement(url=url, token=token, pid=os.getpid()).publish(url.rpartition(":")[2])
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
