"""What every sampler is: a run that goes forward in short slices."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from spinpool.contract.arrays import Floats, Spins
from spinpool_worker.samplers.task import Task


@dataclass
class Draws:
    """A sampler's output, by flat row, before offsets and the caller's vartype are put back."""

    bits: Spins  # [rows, reads, size]; 1 for spin up, else 0
    log_z: Floats | None = None
    diagnostics: dict[str, Any] = field(default_factory=dict)


class Run(ABC):
    """One job on one sampler. Where slices end must not change the result."""

    def __init__(self, task: Task) -> None:
        self.task = task

    @abstractmethod
    def slices(self) -> Iterator[None]:
        """Do the work, yielding every few tens of milliseconds while some is left."""

    @abstractmethod
    def draws(self) -> Draws: ...

    @cached_property
    def remaining(self) -> Iterator[None]:
        return self.slices()


def spans(count: int, step: int) -> Iterator[tuple[int, int]]:
    """`range(count)` as (first, end) pieces of at most `step`, and at least one, each."""
    step = max(step, 1)
    return ((first, min(first + step, count)) for first in range(0, count, step))
