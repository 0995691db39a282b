"""A pool's whole store as one file, which any Redis or Valkey can take back.

The file is MessagePack: a header, `[key, type, milliseconds left, value]` for each key, then the SHA-256 of
all that came before.
"""

import hashlib
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, compress
from pathlib import Path
from typing import Any

import msgpack
import redis

from spinpool.files.atomic import replacing
from spinpool.model.errors import PoolError
from spinpool_store.checks import FORMAT_VERSION, check_format, check_store
from spinpool_store.connection import translated_errors
from spinpool_store.durability import USUAL_POLICY_KEY, Disk
from spinpool_store.scripts import Scripts

_HEADER = b"spinpool backup"
_NOT_RESTORED = (b"spinpool:workers", b"spinpool:served", USUAL_POLICY_KEY.encode())
_WRITERS = {b"string": "SET", b"hash": "HSET", b"list": "RPUSH", b"set": "SADD", b"zset": "ZADD"}


def _result(connection: redis.Redis, name: bytes, kind: bytes) -> Any:
    if kind == b"string":
        return connection.get(name)
    pieces = [connection.lindex(name, index) for index in range(connection.llen(name))]
    return all(pieces) and pieces


def back_up(url: str, path: Path) -> int:
    """Returns the number of jobs. The file has users' problems and results, so it is private."""
    if path.exists():
        raise PoolError(f"{path} exists already; give the backup a new name")
    check_format(url)  # its settings do not matter: a backup is the way off an unsafe Redis
    with (
        redis.Redis.from_url(url, protocol=2) as connection,
        translated_errors(),
        replacing(path, private=True) as file,
    ):
        entries, digest = Scripts(connection).run("snapshot"), hashlib.sha256()
        whole = ([*entry[:3], entry[3] or _result(connection, *entry[:2])] for entry in entries)
        # A result that expires meanwhile is left out, and its job then says that it has expired.
        for packed in map(msgpack.packb, chain([[_HEADER, FORMAT_VERSION]], (e for e in whole if e[3]))):
            digest.update(packed)
            file.write(packed)
        file.write(msgpack.packb(digest.digest()))
    return sum(entry[0].startswith(b"spinpool:job:") for entry in entries)


def _entries(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        items, digest = msgpack.Unpacker(file, max_buffer_size=2**31 - 1), hashlib.sha256()
        try:
            name, version = header = next(items)
            if name == _HEADER and version != FORMAT_VERSION:
                raise PoolError(f"{path} has format {version}, not {FORMAT_VERSION}; upgrade spinpool")
            digest.update(msgpack.packb(header))
            while (item := next(items)) != digest.digest():
                digest.update(msgpack.packb(item))
                yield item
        except (StopIteration, TypeError, ValueError, msgpack.UnpackException):
            raise PoolError(f"{path} is not a whole backup of a pool; nothing was restored") from None


def restore(url: str, path: Path) -> int:
    """Into a store with no users or jobs, all at once or not at all. Returns the number of jobs."""
    check_store(url)
    entries = list(_entries(path))
    with (
        redis.Redis.from_url(url, protocol=2) as connection,
        translated_errors(),
        connection.pipeline() as batch,
    ):
        owned = ("spinpool:users", "spinpool:stored")
        batch.watch(*owned)
        if batch.exists(*owned):
            raise PoolError("this pool has users or jobs already; restore into a new, empty one")
        # These are inert without their records, and Valkey limits the size of a transaction.
        is_bulky = [name.startswith((b"spinpool:result:", b"spinpool:payload:")) for name, *_ in entries]
        for name, kind, _, value in compress(entries, is_bulky):
            connection.unlink(name)
            for piece in value if kind == b"list" else [value]:
                connection.execute_command(_WRITERS[kind], name, piece)
        batch.multi()
        for name, kind, milliseconds, value in compress(entries, (not bulky for bulky in is_bulky)):
            words = {b"string": [value], b"zset": value[::-1]}.get(kind, value)  # ZADD takes the score first
            if name not in _NOT_RESTORED:
                batch.delete(name).execute_command(_WRITERS[kind], name, *words)
                if milliseconds > 0:
                    batch.pexpire(name, milliseconds)
        batch.execute()
    with closing(Disk(url)) as disk:
        disk.sync()
    return sum(entry[0].startswith(b"spinpool:job:") for entry in entries)
