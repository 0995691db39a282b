"""The methods that move one state at a time: tabu search, swaps and kicks."""

import math
from abc import abstractmethod

import numpy as np

from spinpool.model.arrays import Spins
from spinpool_engine.kernels import steering, swaps, tabu
from spinpool_engine.kernels.mean_field import state_of
from spinpool_engine.samplers.solve.constraints import Constraint, layered
from spinpool_engine.samplers.solve.elite import Finds
from spinpool_engine.samplers.solve.method import Method
from spinpool_engine.samplers.solve.terrain import Terrain
from spinpool_engine.state import arrays_in

_PATIENCE_A_SPIN, _LEAST_PATIENCE = 3, 1000  # steps
_SECONDS_A_VISIT = 1.2e-9  # of a kick to a bond


class TabuSearch(Method):
    name, saved = "tabu search", ("_arrays",)

    def __init__(self, terrain: Terrain, key: np.uint64) -> None:
        super().__init__(terrain, key)
        size, tiles = terrain.size, -(-terrain.size // tabu.TILE)
        self._tiles = tiles * (not terrain.is_dense and terrain.degree < tiles / 2)
        scan = 1.0 * tiles + 15 * terrain.degree if self._tiles else 0.17 * size
        self._step_seconds = terrain.flip_seconds + 1e-9 * (25 + scan)
        self.shortest_run = 6 * size * (self._step_seconds + terrain.flip_seconds)
        tie = 1e-6 * terrain.total / size / math.sqrt(1 + terrain.degree)
        self._tabu = tabu.new_tabu(
            size, self._stream, _PATIENCE_A_SPIN * size + _LEAST_PATIENCE, tie, terrain.tolerance
        )

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return arrays_in(self._tabu)

    def begin(self) -> None:
        self._tabu.energies[tabu.LOWEST] = np.inf

    def step(self, start: float, end: float, seconds: float) -> float:
        steps = math.ceil(seconds / self._step_seconds)
        tabu.run_tabu(self._terrain.compact_land, self._tabu, steps, self._tiles)
        return seconds + 1e-5

    @property
    def best(self) -> tuple[float, Spins]:
        walk = self._tabu
        if walk.energies[tabu.NOW] < walk.energies[tabu.LOWEST]:  # it is still on its way down
            return walk.energies[tabu.NOW], walk.spins[: self._terrain.size].astype(np.int8)
        return walk.energies[tabu.LOWEST], walk.population[-1]

    def finish(self) -> tuple[Finds, float]:
        return Finds.of_one(self._terrain, self.best[1]), self._terrain.size * self._terrain.flip_seconds


class _Steered(Method):
    saved: tuple[str, ...] = ("_walker",)
    _rates: tuple[float, float]  # of uphill moves, at the start and the end of a run

    def __init__(self, terrain: Terrain, key: np.uint64) -> None:
        super().__init__(terrain, key)
        best = np.full(terrain.size, -1, np.int8)
        values = np.array(
            [terrain.energy(best), np.inf, terrain.total / terrain.size / (1 + terrain.degree), 0]
        )
        self._walker = steering.Walker(state_of(terrain.land, best), best, values, self._stream)

    @abstractmethod
    def _walk(self, seconds: float, rate: float) -> float: ...

    def begin(self) -> None:
        self._walker.values[steering.LOWEST] = np.inf

    def step(self, start: float, end: float, seconds: float) -> float:
        hot, cold = self._rates
        return self._walk(seconds, hot * (cold / hot) ** ((start + end) / 2)) + 1e-5

    @property
    def best(self) -> tuple[float, Spins]:
        return self._walker.values[steering.LOWEST], self._walker.best

    def finish(self) -> tuple[Finds, float]:
        values = self._walker.values
        temperature, values[steering.TEMPERATURE] = values[steering.TEMPERATURE], self._terrain.tolerance
        seconds = self._walk(self.ending, 0.0)
        values[steering.TEMPERATURE] = temperature
        return Finds.of_one(self._terrain, self._walker.best), seconds


class Swapping(_Steered):
    name, saved = "swaps", ("_walker", "_groups")

    def __init__(self, terrain: Terrain, key: np.uint64, constraints: list[Constraint]) -> None:
        super().__init__(terrain, key)
        self._groups = layered(constraints, terrain.size)
        self._try_seconds = 1e-9 * (30 if terrain.is_dense else 50) * (1 + bool(self._groups.crossings.size))
        self.ending = 4 * terrain.size * self._try_seconds
        self.shortest_run, self._rates = 6 * self.ending, (0.1, 0.3 / terrain.size)

    def _walk(self, seconds: float, rate: float) -> float:
        terrain = self._terrain
        tries = math.ceil(seconds / (self._try_seconds + 6 * rate * terrain.flip_seconds))
        flips = swaps.run_swaps(terrain.land, self._groups, self._walker, tries, rate)
        return tries * self._try_seconds + flips * terrain.flip_seconds


class Kicking(_Steered):
    """Kicks keep constraints of any form, such as a knapsack's with its slack bits."""

    name, _rates = "kicks", (0.2, 0.015)

    def __init__(self, terrain: Terrain, key: np.uint64) -> None:
        super().__init__(terrain, key)
        self.ending = 10 * terrain.size * (8 + terrain.degree) * _SECONDS_A_VISIT
        self.shortest_run = 20 * self.ending

    def _walk(self, seconds: float, rate: float) -> float:
        steering.run_kicks(
            self._terrain.land_with_bonds, self._walker, math.ceil(seconds / _SECONDS_A_VISIT), rate
        )
        return seconds
