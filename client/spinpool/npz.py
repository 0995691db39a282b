"""Opens numpy's archives, never through pickle, and turns their faults into messages."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from tokenize import TokenError
from zipfile import BadZipFile

from numpy.lib.npyio import NpzFile

from spinpool.atomic import PathLike
from spinpool.contract.errors import InvalidRequest

# What zipfile and numpy raise for a damaged file, or one whose header claims an absurd size.
_DAMAGE = (
    BadZipFile,
    EOFError,
    KeyError,
    MemoryError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
    zlib.error,
)


@contextmanager
def damage_reported(verdict: str) -> Iterator[None]:
    try:
        yield
    except InvalidRequest:
        raise
    except _DAMAGE as error:
        raise InvalidRequest(f"{verdict}: {error}") from None


@contextmanager
def opened(path: PathLike, what: str, format_version: int) -> Iterator[NpzFile]:
    with open(path, "rb") as stream:
        try:
            with damage_reported(f"is not {what}"), NpzFile(stream) as file:
                if (found := int(file["format_version"])) != format_version:
                    raise InvalidRequest(f"has format {found}, not {format_version}; upgrade spinpool")
                yield file
        except InvalidRequest as error:
            raise InvalidRequest(f"{path}: {error}") from None
