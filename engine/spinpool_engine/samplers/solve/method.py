"""What every way of searching does: runs of any length, in steps of a few milliseconds."""

from abc import ABC, abstractmethod

import numpy as np

from spinpool.model.arrays import Spins
from spinpool_engine.samplers.solve.elite import Finds
from spinpool_engine.samplers.solve.terrain import Terrain


class Method(ABC):
    name: str
    saved: tuple[str, ...]
    # In seconds: the shortest run that is worth making, and the part of any run that `finish` takes.
    shortest_run = ending = 0.0

    def __init__(self, terrain: Terrain, key: np.uint64) -> None:
        self._terrain, self._stream = terrain, np.array([key, 0], np.uint64)

    @abstractmethod
    def begin(self) -> None:
        """Start a run. Any set-up is done here, so that it takes none of the run's time."""

    @abstractmethod
    def step(self, start: float, end: float, seconds: float) -> float:
        """Go from one share of a run to another, in about `seconds`. Returns an estimate of those taken."""

    @property
    @abstractmethod
    def best(self) -> tuple[float, Spins]:
        """Of the run in hand, so far. The energy may be infinite."""

    @abstractmethod
    def finish(self) -> tuple[Finds, float]:
        """End a run, with what it found and the seconds that this took."""
