"""Files that are replaced whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


def _sync_folder(folder: Path) -> None:
    """Without this, a power cut can undo a rename."""
    with suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: PathLike, *, private: bool = False) -> Iterator[BinaryIO]:
    """Write `path`. A crash leaves any older file whole. A `private` file is for its owner alone."""
    # Each writer has a name of its own, or one could put another's half-written file in place.
    partial, mode = Path(f"{os.fspath(path)}.{os.urandom(4).hex()}.partial"), 0o600 if private else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        _sync_folder(partial.parent)
    except OSError as error:
        if error.filename in (partial, str(partial)):  # name the file that the caller knows
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)
