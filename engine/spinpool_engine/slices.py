"""Work that pauses often, so that turns, time limits and Ctrl-C hold."""

import time
from collections.abc import Generator, Iterator
from concurrent.futures import wait
from typing import Any, TypeVar

from spinpool_engine.threads import start

Value = TypeVar("Value")
Span = tuple[int, int]
# It yields every few tens of milliseconds, and returns its value at the end.
Slices = Generator[Any, None, Value]

LONG_STEPS = object()  # yielded to say that from here on, one step may take far longer than a slice should
_TURN_SECONDS, _LONGEST_WAIT = 0.02, 0.1


def spans(count: int, step: int) -> Iterator[Span]:
    """`range(count)` as (first, end) pieces of at most `step`, and at least one, each."""
    step = max(step, 1)
    return ((first, min(first + step, count)) for first in range(0, count, step))


def _take_turn(slices: Slices[Value]) -> list[Value]:
    """Their value, if they end in this turn."""
    deadline = time.monotonic() + _TURN_SECONDS
    try:
        while time.monotonic() < deadline:
            next(slices)
    except StopIteration as end:
        return [end.value]
    return []


def punctually(slices: Slices[Value]) -> Slices[Value]:
    """The same work, with no long wait between yields.

    Long steps run on another thread while this one yields, so they must let go of the GIL. If the work is
    dropped, the step in hand is its last.
    """
    try:
        while next(slices) is not LONG_STEPS:
            yield
    except StopIteration as end:
        return end.value
    while True:
        turn = start(_take_turn, slices)
        while not wait([turn], _LONGEST_WAIT).done:
            yield
        if ended := turn.result():
            return ended[0]
        yield


def finish(slices: Slices[Value]) -> Value:
    try:
        while True:
            next(slices)
    except StopIteration as end:
        return end.value
