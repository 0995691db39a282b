"""Loops that leave records of their state as they go, and that skip what earlier records cover.

A record replaces its loop's last one, and those of the loops inside. Any record may be missing: its work is
then done again, with the same outcome.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

from spinpool_engine.kernels.jit import clock
from spinpool_engine.replay import Replay
from spinpool_engine.state import Plain, UnusableState, capture, restore
from spinpool_engine.task import Timer

# A loop's number among its siblings, after its parent's path and position. Paths sort in running order.
Path = tuple[int, ...]

_SHORT_JOB_SECONDS = 1.0  # it saves nothing
_SHORT_LOOP_SECONDS = 0.25  # it is simply run again
# Records start close together, so that a job gets on even where workers die every few seconds.
_SHARE_OF_AGE, _LONGEST_GAP_SECONDS = 0.25, 10.0
# For each second of work, the state that may be saved in the course of a loop, and once at its end.
_BYTES_A_SECOND, _LAST_BYTES_A_SECOND = 2**23, 2**25
_BULKY_BYTES = 2**21  # more than can be saved within a slice


def is_within(path: Path, loop: Path) -> bool:
    return path[: len(loop)] == loop


class Records(Protocol):
    """Where they are kept."""

    summary: Plain  # the last that was written, or None

    @property
    def paths(self) -> Iterable[Path]: ...

    def weigh(self, record: Plain) -> int:
        """The work of writing it, in bytes."""

    def read(self, path: Path) -> Plain:
        """Raises `UnusableState`."""

    def write(self, path: Path, record: Plain, summary: Plain, seconds: float) -> bool:
        """Whether it could be. It spares `seconds` of work, and replaces the records within its path."""


@dataclass(eq=False)
class _Loop:
    path: Path
    saved_at: float  # or begun
    next_look: float
    position: int = 0
    inner_loops: int = 0  # at this position


class Recorder(Replay):
    """`age` gives the seconds that this worker has spent on the job."""

    def __init__(
        self, records: Records, age: Callable[[], float], on_catching_up: Callable[[], None]
    ) -> None:
        self._records, self._age, self._on_catching_up = records, age, on_catching_up
        self._ahead = sorted(records.paths, reverse=True)
        self.has_resumed = bool(self._ahead)
        used, numbers, is_bulky = records.summary if self.has_resumed else (0, [], False)
        self._used, self.is_bulky = float(used), bool(is_bulky)  # bulky records need a thread
        self._numbers: dict[Path, float] = {tuple(path): number for path, number in numbers}
        self._loops = [_Loop((), -math.inf, math.inf)]
        self._timer: Timer | None = None
        self._must_save: bool | None = None
        self.caught_up_at = math.inf if self._ahead else 0.0

    @property
    def is_catching_up(self) -> bool:
        return bool(self._ahead)

    @property
    def _may_save(self) -> bool:
        """Past its time limit a job takes short cuts, which a replay would not follow."""
        is_late = self._timer is None or self._timer.is_up
        return self._age() >= _SHORT_JOB_SECONDS and not (self._ahead or is_late)

    def save_soon(self) -> bool:
        """Ask for a record at the next chance, from any thread. True once there is none to wait for."""
        if self._must_save is None:
            self._must_save = self._may_save
        return not self._must_save

    def follow(self, timer: Timer) -> None:
        if self._timer is None:
            self._timer, timer.used = timer, self._used

    def recall(self, number: float) -> float:
        return self._numbers.setdefault(self._next_path(), number)

    def passes(self, times: int, count: int, step: int, *state: object) -> Iterator[tuple[int, int, int]]:
        now, depth, total = self._age(), len(self._loops), times * count
        loop = _Loop(self._next_path(), now, now + _SHORT_LOOP_SECONDS)
        self._loops.append(loop)
        try:
            if self._ahead:
                self._load(loop, [times, count], state)
            while loop.position < total:
                number, first = divmod(loop.position, count)
                end = min(first + max(step, 1), count)
                yield number, first, end
                loop.position, loop.inner_loops = loop.position + end - first, 0
                if self._must_save or loop.position == total or self._age() >= loop.next_look:
                    self._save_if_due(loop, [times, count], state)
        finally:
            if self._loops[depth : depth + 1] == [loop]:  # a loop that was left may be closed late
                del self._loops[depth:]

    def _next_path(self) -> Path:
        outer = self._loops[-1]
        outer.inner_loops += 1
        return (*outer.path, outer.position, outer.inner_loops)

    def _load(self, loop: _Loop, extent: list[int], state: tuple[object, ...]) -> None:
        if loop.path < self._ahead[-1]:
            return
        saved_extent, loop.position, plain = self._records.read(self._ahead[-1])
        if (loop.path, extent) != (self._ahead.pop(), saved_extent):
            raise UnusableState("the job is no longer taking the steps that were saved")
        restore(state, plain)
        loop.saved_at = self._age()
        if not self._ahead:
            self.caught_up_at = clock()
            self._on_catching_up()

    def _least_gap(self, loop: _Loop, is_over: bool, size: int) -> float:
        """The work that makes a record worth its cost."""
        usual = max(min(_SHARE_OF_AGE * self._age(), _LONGEST_GAP_SECONDS), size / _BYTES_A_SECOND)
        outer = self._loops[-2]
        if is_over and self._age() - outer.saved_at >= usual:  # or a record of the outer loop will do
            return max(_SHORT_LOOP_SECONDS, size / _LAST_BYTES_A_SECOND)
        return usual

    def _save_if_due(self, loop: _Loop, extent: list[int], state: tuple[object, ...]) -> None:
        now, is_asked = self._age(), self._must_save
        if (unsaved := now - loop.saved_at) < _SHORT_LOOP_SECONDS and not is_asked:
            return
        plain, is_over = capture(state), loop.position == math.prod(extent)
        size = self._records.weigh(plain)
        self.is_bulky |= size > _BULKY_BYTES
        gap = self._least_gap(loop, is_over, size)
        if self._may_save and (is_asked or unsaved >= gap):
            if self._write(loop.path, [extent, loop.position, plain], unsaved):
                loop.saved_at = self._age()
            else:
                gap = 2 * max(unsaved, gap)
        loop.next_look = max(loop.saved_at + gap, now + _SHORT_LOOP_SECONDS)
        if is_asked:
            self._must_save = False

    def _write(self, path: Path, record: Plain, seconds: float) -> bool:
        assert self._timer
        numbers = {at: number for at, number in self._numbers.items() if not is_within(at, path)}
        summary = [self._timer.used, capture(list(numbers.items())), self.is_bulky]
        if is_written := self._records.write(path, record, summary, seconds):
            self._numbers = numbers
        return is_written
