"""Files that are replaced whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike, *, private: bool = False) -> Iterator[BinaryIO]:
    """Write `path`. A crash leaves any older file whole. A `private` file is for its owner alone."""
    partial, mode = Path(f"{os.fspath(path)}.partial"), 0o600 if private else 0o666
    partial.unlink(missing_ok=True)
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
