"""The best states that a search has found."""

from typing import NamedTuple

import numpy as np

from spinpool.model.arrays import Floats, Spins
from spinpool_engine.kernels.recombination import recombine
from spinpool_engine.samplers.solve.terrain import Terrain


class Finds(NamedTuple):
    states: Spins
    energies: Floats

    @classmethod
    def of_one(cls, terrain: Terrain, spins: Spins) -> "Finds":
        return cls(spins[None].copy(), np.array([terrain.energy(spins)]))

    @classmethod
    def joined(cls, parts: list["Finds"]) -> "Finds":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def best(self, count: int) -> "Finds":
        """Distinct ones, the lowest first."""
        firsts: dict[bytes, int] = {}
        for k in np.argsort(self.energies, kind="stable").tolist():
            if len(firsts) == count or self.energies[k] == np.inf:
                break
            firsts.setdefault(self.states[k].tobytes(), k)
        return Finds(self.states[kept := list(firsts.values())], self.energies[kept])


def improve(terrain: Terrain, finds: Finds, donors: Spins, may_mirror: bool = True) -> None:
    """In place, give each state the parts of its donor that are no worse."""
    if not terrain.is_dense:
        recombine(terrain.land, *finds, donors, may_mirror and terrain.is_symmetric, terrain.tolerance)
        return
    energies = terrain.energies(donors)
    taken = np.flatnonzero(energies <= finds.energies[: len(donors)])
    finds.states[taken], finds.energies[taken] = donors[taken], energies[taken]


def merged(terrain: Terrain, finds: Finds) -> Finds:
    """With one more state, made of the best parts of them all."""
    if terrain.is_dense or len(finds.energies) < 2:
        return finds
    order = np.argsort(finds.energies, kind="stable")
    left = Finds(finds.states[order], finds.energies[order])
    # Pairs, then their winners: states of like quality have the most to give each other.
    while (half := (len(left.states) + 1) // 2) < len(left.states):
        left, donors = Finds(left.states[:half], left.energies[:half]), left.states[half:]
        improve(terrain, left, donors)
    return Finds.joined([Finds.of_one(terrain, left.states[0]), finds])


class Elite:
    """Distinct states, the lowest first. Another thread may read `finds` at any moment."""

    saved = ("finds",)

    def __init__(self, terrain: Terrain, count: int) -> None:
        self._terrain, self._count = terrain, count
        self.finds = Finds(np.ones((count, terrain.size), np.int8), np.full(count, np.inf))

    @property
    def lowest(self) -> float:
        return float(self.finds.energies[0])

    def take(self, new: Finds) -> None:
        child = merged(self._terrain, Finds.joined([self.finds.best(1), new.best(1)]))
        kept = Finds.joined([self.finds, new, child]).best(self._count)
        finds = Finds(np.ones_like(self.finds.states), np.full(self._count, np.inf))
        finds.states[: len(kept.states)], finds.energies[: len(kept.states)] = kept
        self.finds = finds
