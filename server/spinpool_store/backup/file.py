"""A backup's file. It is MessagePack: a header, entries, then the SHA-256 of all that came before."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, takewhile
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


def _is_whole(file: BinaryIO) -> bool:
    digest, left = hashlib.sha256(), file.seek(0, os.SEEK_END) - _DIGEST_BYTES
    file.seek(0)
    while left > 0 and (data := file.read(min(left, 2**20))):
        digest.update(data)
        left -= len(data)
    return file.read() == msgpack.packb(digest.digest())


def check(file: BinaryIO) -> None:
    name = version = None
    file.seek(0)
    with suppress(TypeError, ValueError, msgpack.UnpackException):
        name, version = msgpack.Unpacker(file, max_buffer_size=1024).unpack()
    if name == _HEADER and version != FORMAT_VERSION:
        raise PoolError(f"this backup has format {version!r:.20}, not {FORMAT_VERSION}; upgrade spinpool")
    if name != _HEADER or not _is_whole(file):
        raise PoolError("this file is not a whole backup of a pool; nothing was restored")


def read(file: BinaryIO) -> Iterator[Entry]:
    """`check` it first."""
    file.seek(0)
    items = msgpack.Unpacker(file, max_buffer_size=2**31 - 1)
    items.skip()
    yield from takewhile(lambda item: isinstance(item, list), items)
