"""From an uploaded problem file to a job. Reading is slow, so this runs in a subprocess."""

import tempfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple, Self

import orjson

from spinpool.files import export
from spinpool.files.problems import Instance
from spinpool.files.reports import read_described
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.limits import MAX_RESULT_SPINS
from spinpool.wire.files import FileInfo
from spinpool.wire.packing import pack, unpack
from spinpool_store.pieces import Buffer

_SOLVE_READS = 128  # a whole round of its search
_MOST_NAME_BYTES = 2**22  # compressed; a million numbered variables take half of it


class Source(NamedTuple):
    """What is kept with a job of the file that it came from."""

    file: FileInfo
    variables: bytes  # all of their names, as compressed JSON

    @classmethod
    def unpacked(cls, stored: Buffer) -> Self:
        file, variables = unpack(stored)
        return cls(FileInfo.model_validate(file), variables)


def names_in(variables: Buffer) -> list[int] | list[str]:
    return orjson.loads(zlib.decompress(variables))


def _read(body: bytes, name: str, how: dict[str, Any]) -> tuple[Instance, FileInfo]:
    """The readers take a path, and its name can settle the format."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(body)
        try:
            return read_described(path, **how)
        except InvalidRequest as error:
            raise type(error)(str(error).replace(str(path), name)) from None


def describe(body: bytes, name: str, how: dict[str, Any]) -> FileInfo:
    return _read(body, name, how)[1]


def as_job(body: bytes, name: str, how: dict[str, Any], settings: dict[str, Any]) -> tuple[bytes, bytes]:
    """The request, in the compact encoding, and its packed `Source`."""
    instance, file = _read(body, name, how)
    variables = zlib.compress(orjson.dumps(export.plain_names(instance.labels)))
    if len(variables) > _MOST_NAME_BYTES:
        raise TooLarge(f"{name}: its variables' names are too long to keep; use the command line for it")
    reads = min(_SOLVE_READS, MAX_RESULT_SPINS // max(file.num_variables, 1))
    return pack({"problem": instance.terms, "num_reads": reads} | settings), pack(Source(file, variables))
