"""How kernels are compiled and cached.

There is no fast-math: every processor must round alike, or a seed would not fix the samples.
"""

import hashlib
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# numba notices a change to a kernel's own file only, not to the helpers that it inlines.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_CACHE_ROOT = Path(numba.config.CACHE_DIR or platformdirs.user_cache_path("spinpool") / "kernels")
_CACHE_DIR = str(_CACHE_ROOT / hashlib.sha256(_SOURCES).hexdigest()[:16])


class _Compiling(event.Listener):
    """The time in which any thread holds or awaits numba's lock."""

    def __init__(self) -> None:
        self.holders: list[None] = []
        self.seconds = self.began = 0.0

    def on_start(self, _: event.Event) -> None:
        self.began = self.began if self.holders else time.monotonic()
        self.holders.append(None)

    def on_end(self, _: event.Event) -> None:
        now = time.monotonic()
        self.seconds, self.began = self.seconds + now - self.began, now
        self.holders.pop()


_COMPILING = _Compiling()
event.register("numba:compiler_lock", _COMPILING)
_CLOSURES: Counter[tuple[str, str]] = Counter()


def clock() -> float:
    """Seconds, which stand still while a kernel is compiled or loaded."""
    return (_COMPILING.began if _COMPILING.holders else time.monotonic()) - _COMPILING.seconds


def _named_apart(function: Function) -> Function:
    """numba tells closures apart only by a count of what its process has compiled. Kernels that two processes
    had cached could then share a symbol, and one would silently call the other's helper."""
    if function.__closure__:
        _CLOSURES[name := (function.__module__, function.__qualname__)] += 1
        function.__qualname__ += f"_{_CLOSURES[name]}"
    return function


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL."""
    shared, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_DIR
    try:
        return numba.njit(function, nogil=True, cache=True, error_model="numpy", no_cfunc_wrapper=True)
    finally:
        numba.config.CACHE_DIR = shared


def leaf(function: Function) -> Function:
    """Compile a helper that stays a function, keeps its registers to itself, and allocates nothing."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(_named_apart(function), error_model="numpy", **options)


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return numba.njit(
        _named_apart(function),
        forceinline=True,
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
