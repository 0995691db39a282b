"""Signs of life from a running job, and the line that shows them to someone who is waiting."""

import os
import shutil
import sys
import threading
import time
from typing import Self

from spinpool.model.documented import DocumentedModel

_QUIET_SECONDS = 2.0
_REDRAW_SECONDS, _BAR_LENGTH = 0.25, 20


class Progress(DocumentedModel):
    """How far a running job has got. A field that does not apply to its sampler is None.

    Attributes:
        method: The sampler that is at work, or the stage that comes before or after sampling.
        num_sweeps: How many sweeps each chain has made so far.
        r_hat: R-hat at the last check. It is near 1 when the chains agree.
        lowest_energy: The lowest energy that `solve` has found so far.
        share: The fraction of the work that is done, from 0 to 1. For a run that goes on until it converges,
            it is a guess.
    """

    method: str
    num_sweeps: int | None = None
    r_hat: float | None = None
    lowest_energy: float | None = None
    share: float | None = None

    def __str__(self) -> str:
        sweeps = f", {self.num_sweeps:,} sweeps" if self.num_sweeps else ""
        lowest = "" if self.lowest_energy is None else f", lowest energy {self.lowest_energy:.10g}"
        return self.method + sweeps + lowest + (f", R-hat {self.r_hat:.3g}" if self.r_hat else "")


def _has_audience() -> bool:
    """Not where another display has taken standard error over, or where threads would share the line."""
    if threading.current_thread() is not threading.main_thread():
        return False
    is_terminal = sys.stderr is sys.__stderr__ and os.isatty(2)
    return sys.stderr is not None and (is_terminal or "ipykernel" in type(sys.stderr).__module__)


class ProgressBar:
    """A line of standard error, in a terminal or a notebook. It waits two seconds, and is wiped after."""

    def __init__(self) -> None:
        self._started, self._length = time.monotonic(), 0
        self._due = self._started + _QUIET_SECONDS
        self.is_shown = _has_audience()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._length:
            self._write("")

    @property
    def is_due(self) -> bool:
        return self.is_shown and time.monotonic() >= self._due

    def draw(self, progress: Progress) -> None:
        now, filled = time.monotonic(), round((progress.share or 0) * _BAR_LENGTH)
        bar = "" if progress.share is None else f"[{'#' * filled:-<{_BAR_LENGTH}}] "
        self._due = now + _REDRAW_SECONDS
        self._write(
            f"spinpool: {bar}{now - self._started:.0f} s, {progress}"[
                : shutil.get_terminal_size().columns - 1
            ]
        )

    def _write(self, line: str) -> None:
        self._length = max(self._length, len(line))
        print(f"\r{line.ljust(self._length)}", end="" if line else "\r", file=sys.stderr, flush=True)
