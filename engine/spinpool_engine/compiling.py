"""For when numba compiles in the caller's process: a notice, and a Ctrl-C and a fork that work."""

import logging
import os
import signal
import threading
import time
from functools import cache
from typing import Any

from numba.core import event
from numba.core.compiler_lock import global_compiler_lock as lock

_NOTICE_SECONDS = 15
_FIRST_NOTICE = (
    "spinpool: compiling the code that this call needs. "
    "This can take a minute or two, and later calls reuse it."
)
_LATER_NOTICE = "spinpool: compiling more code."


class _Notice(event.Listener):
    """Given again during a long spell, so that no call seems to hang."""

    due = 0.0

    def on_start(self, compiling: event.Event) -> None:
        now, module = time.monotonic(), compiling.data["dispatcher"].py_func.__module__
        if now >= self.due and module.startswith("spinpool"):
            logging.getLogger("spinpool.compiling").warning(_LATER_NOTICE if self.due else _FIRST_NOTICE)
            self.due = now + _NOTICE_SECONDS

    def on_end(self, compiling: event.Event) -> None:
        pass


class _DeferredInterrupt(event.Listener):
    """LLVM calls back into Python, where a KeyboardInterrupt would be dropped. So it is put off."""

    def __init__(self) -> None:
        self._depth, self._is_pending = 0, False
        self._handler: Any = None

    def _note(self, *_: object) -> None:
        self._is_pending = True

    def _deliver(self) -> None:
        if self._is_pending:
            self._is_pending = False
            self._handler(signal.SIGINT, None)

    def on_start(self, started: event.Event) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        if started.kind == "numba:run_pass":
            self._deliver()
            return
        self._depth += 1
        if self._depth == 1 and callable(signal.getsignal(signal.SIGINT)):
            self._handler = signal.signal(signal.SIGINT, self._note)

    def on_end(self, ended: event.Event) -> None:
        if threading.current_thread() is threading.main_thread() and ended.kind != "numba:run_pass":
            self._depth -= 1
            if not self._depth and signal.getsignal(signal.SIGINT) == self._note:
                signal.signal(signal.SIGINT, self._handler)
                self._deliver()


@cache
def watch_compiling() -> None:
    event.register("numba:compile", _Notice())
    interrupt = _DeferredInterrupt()
    for kind in ("numba:compiler_lock", "numba:run_pass"):
        event.register(kind, interrupt)
    if hasattr(os, "register_at_fork"):  # or a child could inherit the lock from a thread that it lacks
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
