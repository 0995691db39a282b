"""A run's whole state as one `.npz`: its arrays, and the rest as JSON."""

import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from spinpool.files import npz
from spinpool.files.atomic import PathLike, replacing
from spinpool.files.locks import locked
from spinpool.model.errors import InvalidRequest

FORMAT_VERSION = 1
REVISION = 2  # of the trainers. In the first, PCD used Adam, and every run was validated by its error
_FIRST = {"revision": 1, "k": None, "weight_decay": None}  # what the identities of 0.1.0 lack
Tree = TypeVar("Tree")


def _members(tree: Any) -> tuple[str, ...]:
    """Entries are named after the fields of the states, so those names are part of the format."""
    return tuple(part.name for part in fields(tree)) if is_dataclass(tree) else getattr(tree, "_fields", ())


def _leaves(tree: Any, path: str) -> Iterator[tuple[str, Any]]:
    for name in _members(tree):
        yield from _leaves(getattr(tree, name), f"{path}.{name}")
    if not _members(tree):
        yield path, tree


def _rebuild(template: Any, path: str, leaves: dict[str, Any]) -> Any:
    """A field that is newer than the file takes its default."""
    if not _members(template):
        return leaves[path]
    places = {name: f"{path}.{name}" for name in _members(template)}
    stored = [name for name, at in places.items() if any(f"{leaf}.".startswith(f"{at}.") for leaf in leaves)]
    return type(template)(
        **{name: _rebuild(getattr(template, name), places[name], leaves) for name in stored}
    )


def _as_json(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else dict(value)


def held(path: PathLike | None) -> AbstractContextManager[None]:
    """Keeps any other run away from this checkpoint."""
    refusal = InvalidRequest(f"another run is using {path}; wait for it, or choose another path (--out)")
    return locked(Path(f"{path}.lock"), refusal) if path else nullcontext()


def save(path: PathLike, identity: dict[str, Any], run: object) -> None:
    leaves = dict(_leaves(run, "run"))
    arrays: dict[str, Any] = {
        name: leaves.pop(name) for name in list(leaves) if isinstance(leaves[name], np.ndarray)
    }
    rest = json.dumps({"identity": identity, "values": leaves}, default=_as_json).encode()
    with replacing(path) as file:
        np.savez(file, format_version=FORMAT_VERSION, json=np.frombuffer(rest, np.uint8), **arrays)


def _json(file: Mapping[str, Any]) -> dict[str, Any]:
    rest = json.loads(file["json"].tobytes())
    rest["identity"] |= {name: value for name, value in _FIRST.items() if name not in rest["identity"]}
    return rest


def revision(path: PathLike) -> int:
    """That of the trainers which the run in `path` was started with."""
    with npz.opened(path, "a checkpoint", FORMAT_VERSION) as file:
        return _json(file)["identity"]["revision"]


def load(path: PathLike, identity: dict[str, Any], template: Tree) -> Tree:
    """The run in `path`, in the shape of `template`, unless it is another run than `identity` describes."""
    with npz.opened(path, "a checkpoint", FORMAT_VERSION) as file:
        rest = _json(file)
        other = [name for name, value in rest["identity"].items() if identity[name] != value]
        if not other:
            return _rebuild(template, "run", dict(file) | rest["values"])
    were = ", ".join(f"{name} ({rest['identity'][name]!s:.40})" for name in other)
    raise InvalidRequest(
        f"{path} belongs to a run with other {were}. Repeat that run's settings to resume it. For any other "
        "run choose another path; to build on this one, start from its model.npz (--init)"
    )
