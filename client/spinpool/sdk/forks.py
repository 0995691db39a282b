"""What a forked process must not share with its parent."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")

_count = 0


def _note_fork() -> None:
    global _count
    _count += 1


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(before=_note_fork)


def fork_count() -> int:
    """A fork raises it in both processes."""
    return _count


class PerProcess(Generic[Value]):
    """A value that each process makes for itself.

    A child keeps its parent's and never touches it: its locks may be held, and even freeing a connection
    could take that out of the parent's event loop.
    """

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make, self._values = make, {os.getpid(): make()}

    def get(self) -> Value:
        if (process := os.getpid()) not in self._values:
            self._values.setdefault(process, self._make())  # of two threads that race, the first wins
        return self._values[process]
