"""Writes what `spinpool sample` and `spinpool solve` found, as JSON, CSV or `.npz`."""

import io
import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from spinpool.files import npz, result_file
from spinpool.files.atomic import replacing
from spinpool.files.spreadsheet import write_csv
from spinpool.model.result import Result

KINDS = (".json", ".csv", ".npz")
_COLUMNS = {"energies": "energy", "energy": "energy", "cuts": "cut", "cut": "cut", "counts": "count"}


def as_json(found: dict[str, Any]) -> str:
    return json.dumps(found, default=lambda value: np.asarray(value).tolist())


def _as_text(labels: Sequence[Hashable]) -> list[str]:
    """Where two would look alike, as 0 and "0" do, all are written as JSON."""
    plain = list(map(str, labels))
    return plain if len(set(plain)) == len(plain) else list(map(json.dumps, labels))


def plain_names(labels: Sequence[Hashable]) -> list[Any]:
    """All whole numbers or all text, as an array can hold them."""
    is_numbered = all(type(label) is int and abs(label) < 2**63 for label in labels)
    return list(labels) if is_numbered else _as_text(labels)


def arrays(found: Mapping[str, Any], result: Mapping[str, Any] | None) -> dict[str, Any]:
    """The entries of an `.npz`. With a result's fields, it is also a file for `Result.load`."""
    entries = {
        name: as_json(value) if isinstance(value, dict) else value
        for name, value in found.items()
        if value is not None
    }
    names = {"variables": plain_names(found["variables"])} if "variables" in found else {}
    return entries | names | (result_file.entries(result.items()) if result else {})


def table(found: Mapping[str, Any]) -> tuple[dict[str, Any], Any]:
    """The columns that a CSV has before the variables, by their headings, and the samples."""
    columns = {heading: found[name] for name, heading in _COLUMNS.items() if found.get(name) is not None}
    if "samples" in found:
        return columns, found["samples"]
    return {heading: np.array([value]) for heading, value in columns.items()}, found["sample"][None]


def csv_heading(columns: Iterable[str], variables: Sequence[Hashable]) -> bytes:
    write_csv(text := io.StringIO(newline=""), [[*columns, *_as_text(variables)]])
    return text.getvalue().encode("utf-8-sig")


def _write_csv(file: BinaryIO, found: dict[str, Any]) -> None:
    columns, samples = table(found)
    file.write(csv_heading(columns, found["variables"] if len(samples) else []))
    samples = samples if len(samples) else np.empty((len(columns["energy"]), 0))
    reads = zip(*(column.tolist() for column in columns.values()), samples, strict=True)
    text = io.TextIOWrapper(file, "utf-8", newline="")
    write_csv(text, ([*values, *sample.tolist()] for *values, sample in reads))
    text.detach()


def write(path: Path, found: dict[str, Any], result: Result | None = None) -> None:
    """In the kind that `path` ends in. With `result`, an `.npz` is also a file for `Result.load`."""
    if (kind := path.suffix.lower()) == ".npz":
        return npz.write(path, arrays(found, dict(result) if result else None))
    with replacing(path) as file:
        file.write(as_json(found).encode()) if kind == ".json" else _write_csv(file, found)
