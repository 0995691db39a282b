"""Writes what `spinpool sample` and `spinpool solve` found, as JSON, CSV or `.npz`."""

import io
import json
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spinpool.files.atomic import replacing
from spinpool.files.spreadsheet import write_csv

KINDS = (".json", ".csv", ".npz")
_COLUMNS = {"energies": "energy", "energy": "energy", "cuts": "cut", "cut": "cut", "counts": "count"}


def as_json(found: dict[str, Any]) -> str:
    return json.dumps(found, default=lambda value: np.asarray(value).tolist())


def _as_text(labels: Sequence[Hashable]) -> list[str]:
    """Where two would look alike, as 0 and "0" do, all are written as JSON."""
    plain = list(map(str, labels))
    return plain if len(set(plain)) == len(plain) else list(map(json.dumps, labels))


def write(path: Path, found: dict[str, Any]) -> None:
    labels, kind = found["variables"], path.suffix.lower()
    with replacing(path) as file:
        if kind == ".json":
            file.write(as_json(found).encode())
        elif kind == ".npz":
            are_numbers = all(type(label) is int and abs(label) < 2**63 for label in labels)
            arrays: dict[str, Any] = {
                name: json.dumps(value) if isinstance(value, dict) else value
                for name, value in found.items()
                if value is not None
            }
            arrays["variables"] = labels if are_numbers else _as_text(labels)
            np.savez_compressed(file, **arrays)
        else:
            columns = {
                heading: np.atleast_1d(found[name]).tolist()
                for name, heading in _COLUMNS.items()
                if found.get(name) is not None
            }
            samples = np.atleast_2d(found["samples" if "samples" in found else "sample"])
            text = io.TextIOWrapper(file, "utf-8-sig", newline="")
            write_csv(text, [[*columns, *_as_text(labels)]])
            write_csv(
                text,
                (
                    [*values, *sample.tolist()]
                    for *values, sample in zip(*columns.values(), samples, strict=True)
                ),
            )
            text.detach()
