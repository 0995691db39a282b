"""A `Result` as one `.npz`. Each array field is an entry of its own name, so numpy alone can read it.

The entry `result` is JSON with every field. There, `{"$array": NAME}` stands for an entry, and other keys
that start with `$` mark what JSON lacks: numpy's scalars, tuples, and keys that are not text.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from spinpool.files import npz
from spinpool.files.atomic import PathLike
from spinpool.model.errors import InvalidRequest
from spinpool.model.result import Result

FORMAT_VERSION = 1


def _encode(value: Any, arrays: dict[str, Any], name: str = "") -> Any:
    """Moves the arrays in `value` to `arrays`, and returns the rest as JSON can hold it."""
    if hasattr(value, "dtype") and value.dtype.kind in "biuf":
        arrays[name := name or f"array_{len(arrays)}"] = value
        return {"$scalar" if isinstance(value, np.generic) else "$array": name}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _encode(entry, arrays) for key, entry in value.items()}
        return {"$dict": _encode(list(map(list, value.items())), arrays)}
    if isinstance(value, list | tuple):
        entries = [_encode(entry, arrays) for entry in value]
        return entries if isinstance(value, list) else {"$tuple": entries}
    if not isinstance(value, str | int | float | None):
        raise InvalidRequest(f"a result that holds a {type(value).__name__} cannot be saved")
    return value


def _decode(found: dict[str, Any], read: Callable[[str], np.ndarray]) -> Any:
    match found:
        case {"$array": name}:
            return read(name)
        case {"$scalar": name}:
            return read(name)[()]
        case {"$dict": pairs}:
            return dict(pairs)
        case {"$tuple": entries}:
            return tuple(entries)
    return found


def entries(result: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """What the file holds, from a result's fields. `load` passes over any entries that are added to these."""
    arrays: dict[str, Any] = {}
    fields = json.dumps({name: _encode(value, arrays, name) for name, value in result}).encode()
    return {"format_version": FORMAT_VERSION, "result": np.frombuffer(fields, np.uint8)} | arrays


def save(result: Result, path: PathLike) -> None:
    npz.write(path, entries(result))


def load(path: PathLike) -> Result:
    with npz.opened(path, "a saved result", FORMAT_VERSION) as file:
        if "result" not in file:
            raise InvalidRequest(f"is not a saved result: it holds {', '.join(file):.200}")

        def read(name: str) -> np.ndarray:  # to its end, where its checksum is tested
            assert file.zip
            return npz.read_npy(file.zip.open(f"{name}.npy"))

        return Result(**json.loads(read("result").tobytes(), object_hook=lambda found: _decode(found, read)))
