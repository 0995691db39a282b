"""Keeps two processes from working in one place."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def _try_to_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except (ImportError, OSError):  # some systems and clusters have no locks, and work must go on there
        pass
    return True


def _is_at(descriptor: int, path: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(descriptor), path.stat())
    return False


@contextmanager
def locked(path: Path, refusal: Exception) -> Iterator[None]:
    """Hold the lock file `path`, or raise `refusal`. The system frees a killed process's lock."""
    while True:
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if not _try_to_lock(file.fileno()):
                raise refusal
            if _is_at(file.fileno(), path):  # or else its last holder has just removed it
                try:
                    yield
                finally:
                    with suppress(OSError):
                        path.unlink()
                return
