"""What `spinpool up` keeps on disk, all of it readable by its owner alone."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spinpool.contract.announcement import Announcement, announcements_dir
from spinpool.contract.errors import PoolError


def _write_private(path: Path, text: str) -> None:
    partial = path.with_suffix(".partial")
    with open(partial, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
    partial.replace(path)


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
        _write_private(path, secrets.token_hex(24) + "\n")
    return path.read_text().strip()


@contextmanager
def announced(url: str, token: str) -> Iterator[None]:
    folder = announcements_dir()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Named by port, so that a crashed pool's file is replaced when it starts again.
    path = folder / f"{url.rpartition(':')[2]}.json"
    _write_private(path, Announcement(url=url, token=token, pid=os.getpid()).model_dump_json())
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
