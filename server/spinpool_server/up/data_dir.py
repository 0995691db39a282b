"""What `spinpool up` keeps on disk, all of it readable by its owner alone."""

import os
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from spinpool.files import locks
from spinpool.files.atomic import replacing
from spinpool.model.errors import PoolError
from spinpool.wire.announcement import Announcement


def locked(folder: Path) -> AbstractContextManager[None]:
    """Two servers writing one append-only file would ruin it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    refusal = PoolError(f"another pool is using {folder}; stop it, or give another --data-dir")
    return locks.locked(folder / "lock", refusal)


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
