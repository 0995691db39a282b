"""A loop's state as plain data, and back. Classes come from the running code, never from the data."""

from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

Plain = Any  # an array, a number, or a list or dict of these


class UnusableState(Exception):
    """What was saved is damaged, or does not fit this run. The job must start again."""


def capture(thing: Any) -> Plain:
    """Arrays are not copied."""
    if isinstance(thing, tuple | list):
        return [capture(part) for part in thing]
    if isinstance(thing, dict):
        return {key: capture(part) for key, part in thing.items()}
    return [capture(getattr(thing, name)) for name in thing.saved] if hasattr(thing, "saved") else thing


def arrays_in(parts: tuple[Any, ...]) -> tuple[np.ndarray, ...]:
    """All that can change in a kernel's named tuple, and so all of it that needs saving."""
    return tuple(part for part in parts if isinstance(part, np.ndarray))


def _build(kind: Any, plain: Plain) -> Any:
    """With the named tuples that an annotation calls for."""
    if get_origin(kind) is dict:
        return {key: _build(get_args(kind)[1], part) for key, part in plain.items()}
    if get_origin(kind) is list:
        return [_build(get_args(kind)[0], part) for part in plain]
    if hasattr(kind, "_fields"):
        return kind(*map(_build, kind.__annotations__.values(), plain))
    return plain


def restore(thing: Any, plain: Plain) -> None:
    """In place."""
    if isinstance(thing, list):
        thing[:] = plain
    elif isinstance(thing, np.ndarray):
        if not isinstance(plain, np.ndarray) or (plain.shape, plain.dtype) != (thing.shape, thing.dtype):
            raise UnusableState("a saved array has the wrong shape")
        thing[...] = plain
    elif not isinstance(plain, list) or len(plain) != len(getattr(thing, "saved", thing)):
        raise UnusableState("the saved state has the wrong parts")
    elif isinstance(thing, tuple):
        for part, saved in zip(thing, plain, strict=True):
            restore(part, saved)
    else:
        for name, saved in zip(thing.saved, plain, strict=True):
            if isinstance(part := getattr(thing, name), np.ndarray | tuple) or hasattr(part, "saved"):
                restore(part, saved)
            else:
                setattr(thing, name, _build(get_type_hints(type(thing)).get(name), saved))
