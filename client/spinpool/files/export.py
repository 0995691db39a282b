"""Writes what `spinpool sample` and `spinpool solve` found, as JSON, CSV or `.npz`."""

import io
import json
from collections.abc import Hashable, Sequence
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


def _write_npz(path: Path, found: dict[str, Any], result: Result | None) -> None:
    arrays = {
        name: as_json(value) if isinstance(value, dict) else value
        for name, value in found.items()
        if value is not None
    }
    if not all(type(label) is int and abs(label) < 2**63 for label in found["variables"]):
        arrays["variables"] = _as_text(found["variables"])
    npz.write(path, arrays | (result_file.entries(result) if result else {}))


def _write_csv(file: BinaryIO, found: dict[str, Any]) -> None:
    columns = {
        heading: np.atleast_1d(found[name]).tolist()
        for name, heading in _COLUMNS.items()
        if found.get(name) is not None
    }
    samples = np.atleast_2d(found["samples" if "samples" in found else "sample"])
    variables = _as_text(found["variables"]) if len(samples) else []
    reads = zip(
        *columns.values(), samples if len(samples) else np.empty((len(columns["energy"]), 0)), strict=True
    )
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    write_csv(text, [[*columns, *variables]])
    write_csv(text, ([*values, *sample.tolist()] for *values, sample in reads))
    text.detach()


def write(path: Path, found: dict[str, Any], result: Result | None = None) -> None:
    """In the kind that `path` ends in. With `result`, an `.npz` is also a file for `Result.load`."""
    if (kind := path.suffix.lower()) == ".npz":
        return _write_npz(path, found, result)
    with replacing(path) as file:
        file.write(as_json(found).encode()) if kind == ".json" else _write_csv(file, found)
