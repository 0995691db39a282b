"""A backup's file. It is MessagePack: a header, entries, then the SHA-256 of all that came before."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, BinaryIO

import msgpack

from spinpool.model.errors import PoolError
from spinpool_store.checks import FORMAT_VERSION

# `[key, type, milliseconds left, value]`. A type such as `more list` adds to the key; others replace it.
Entry = list[Any]

_HEADER = b"spinpool backup"
_DIGEST_BYTES = len(msgpack.packb(hashlib.sha256().digest()))


def write(file: BinaryIO, entries: Iterable[Entry]) -> None:
    digest = hashlib.sha256()
    for packed in map(msgpack.Packer().pack, chain([[_HEADER, FORMAT_VERSION]], entries)):
        digest.update(packed)
        file.write(packed)
    file.write(msgpack.packb(digest.digest()))


def _is_whole(path: Path) -> bool:
    digest, left = hashlib.sha256(), path.stat().st_size - _DIGEST_BYTES
    with path.open("rb") as file:
        while left > 0 and (data := file.read(min(left, 2**20))):
            digest.update(data)
            left -= len(data)
        return file.read() == msgpack.packb(digest.digest())


def check(path: Path) -> None:
    name = version = None
    with path.open("rb") as file, suppress(TypeError, ValueError, msgpack.UnpackException):
        name, version = msgpack.Unpacker(file, max_buffer_size=1024).unpack()
    if name == _HEADER and version != FORMAT_VERSION:
        raise PoolError(f"{path} has format {version!r:.20}, not {FORMAT_VERSION}; upgrade spinpool")
    if name != _HEADER or not _is_whole(path):
        raise PoolError(f"{path} is not a whole backup of a pool; nothing was restored")


def read(path: Path) -> Iterator[Entry]:
    """`check` it first."""
    with path.open("rb") as file:
        items = msgpack.Unpacker(file, max_buffer_size=2**31 - 1)
        items.skip()
        yield from takewhile(lambda item: isinstance(item, list), items)
