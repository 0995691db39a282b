"""Reads problem files. Where a file does not settle its format, the caller has to."""

import codecs
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np

from spinpool import text
from spinpool.atomic import PathLike
from spinpool.contract.errors import InvalidRequest, TooLarge
from spinpool.contract.problem import Vartype
from spinpool.contract.strict import unknown_name
from spinpool.formats import dimod_binary, documents, triples, uai
from spinpool.formats.instance import Instance
from spinpool.formats.lines import Lines

__all__ = ["Format", "Instance", "read"]

Format = Literal["maxcut", "biqmac", "qbsolv", "ising", "bqpjson", "uai", "dimod"]
_MOST_JSON_BYTES = 2**29


def _read_json(file: Any) -> Instance:
    data = bytearray()
    while piece := file.read(2**24):
        data += piece
        if len(data) > _MOST_JSON_BYTES:
            raise TooLarge(f"is over the limit of {_MOST_JSON_BYTES // 2**20} MiB for JSON")
    content = data.decode("utf-8-sig")
    del data
    return documents.read_document(content)


def _read_text(lines: Lines, path: Path, format: str | None, vartype: Vartype | None) -> Instance:
    assert lines.first
    start = lines.first[1][0].lower()
    if format == "qbsolv" or start == "p":
        return triples.read_qbsolv(lines)
    if format == "uai" or start in ("markov", "bayes"):
        return uai.read_uai(lines)
    if format in ("maxcut", "biqmac") or (
        not (format or triples.stated_vartype(lines)) and triples.is_counted(lines.first)
    ):
        return triples.read_counted(lines, path, format)
    return triples.read_bare(lines, path, format, vartype)


def read(
    path: PathLike, format: Format | None = None, *, maximize: bool = False, vartype: Vartype | None = None
) -> Instance:
    """The problem in a file, which may be compressed as `.gz`.

    `maximize` negates it. `vartype` is for dimod's COO with no header.
    """
    if format not in (None, *get_args(Format)):
        raise InvalidRequest(unknown_name("format", str(format), get_args(Format)), field="format")
    with text.opened(path := Path(path)) as file, np.errstate(all="ignore"):
        start = file.peek(4096).removeprefix(codecs.BOM_UTF8).lstrip()
        if start.startswith(dimod_binary.MAGIC):
            instance = dimod_binary.read_binary(file)
        elif format == "bqpjson" or start.startswith((b"{", b"[")):
            instance = _read_json(file)
        else:
            instance = _read_text(Lines(text.numbered_lines(file)), path, format, vartype)
        for name, asked in {"format": format, "vartype": vartype}.items():
            if asked not in (None, getattr(instance, name)):
                raise InvalidRequest(f"its {name} is {getattr(instance, name)}, not {asked}")
        return (instance.negated() if maximize else instance).checked()
