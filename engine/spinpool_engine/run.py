"""What every sampler is: a run that goes forward in short slices."""

import ctypes
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from spinpool.model.arrays import Floats, Spins
from spinpool.model.errors import JobFailed
from spinpool.model.progress import Progress
from spinpool_engine.slices import Slices

if TYPE_CHECKING:
    from spinpool_engine.samplers.spec import Sampler
    from spinpool_engine.task import Task


@dataclass
class Draws:
    """A sampler's output, by flat row and in spins, before the caller's form is put back."""

    bits: Spins  # [rows, reads, size]; 1 for spin up, else 0
    log_z: Floats | None = None
    log_z_error: Floats | None = None
    moments: tuple[Floats, Floats] | None = None  # the means of each spin and of each edge's product
    diagnostics: dict[str, Any] = field(default_factory=dict)
    timing: dict[str, float] = field(default_factory=dict)
    sampler: "Sampler | None" = None  # if not the one that was asked for


class Run(ABC):
    """One job on one sampler. Where slices end must not change the result."""

    def __init__(self, task: "Task") -> None:
        self.task = task  # a run may put an equal one in its place, whose offsets then complete its ln Z

    @abstractmethod
    def slices(self) -> Slices[None]:
        """Do the work, yielding every few tens of milliseconds while some is left."""

    @abstractmethod
    def draws(self) -> Draws: ...

    def progress(self) -> Progress:
        """Another thread may ask, at any moment."""
        return Progress(method=self.task.plan.sampler.name)

    @property
    def has_best(self) -> bool:
        """Whether `draws` could give a best so far, even from another thread or in the middle of a step."""
        return False

    def can_stop_early(self) -> bool:
        """Asked once the time limit has passed. False means that a little more work is needed first."""
        raise JobFailed(
            "exact sampling did not end within `time_limit`; allow more time, or use the sampler `gibbs`"
        )


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An unfilled array that starts on a cache line, so that no vector straddles two."""
    raw = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -ctypes.addressof(ctypes.c_char.from_buffer(raw.data)) % 64)
