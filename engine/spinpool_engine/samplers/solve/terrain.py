"""One problem, in the forms that the searches need."""

from dataclasses import replace

import numpy as np

from spinpool.model.arrays import Floats, Indices, Spins
from spinpool.model.caching import cached_property
from spinpool_engine.analysis.graph import Graph
from spinpool_engine.analysis.width import MAX_WIDTH
from spinpool_engine.couplings import Couplings, sum_into
from spinpool_engine.energies import energies_of
from spinpool_engine.kernels.adjacency import adjacency_of
from spinpool_engine.kernels.landscape import Landscape, energy_of_spins, fill_with_minima
from spinpool_engine.slices import finish
from spinpool_engine.task import Task

_TOLERANCE = 1e-13  # as a share of the sum of all terms' sizes
_DENSE_SHARE, _LARGE_MATRIX, _LARGEST_MATRIX = 1 / 8, 1000, 2**13
_FIRST_ROW = np.zeros(1, np.int64)


class Terrain:
    """`task` has one row."""

    def __init__(self, task: Task) -> None:
        self.task, self.size, self.h = task, task.size, task.h[0].copy()
        self.degree = 2 * task.couplings.count / max(self.size, 1)
        self.is_dense = self.degree > _DENSE_SHARE * self.size and self.size <= _LARGEST_MATRIX
        self.is_wide = self.is_dense and self.degree > 2 * MAX_WIDTH  # too wide for an exact sampler
        self.total = float(np.abs(self.h).sum() + task.couplings.pulls.sum() / 2)
        self.tolerance, self.is_symmetric = _TOLERANCE * self.total, not self.h.any()

    @classmethod
    def of_row(cls, task: Task, row: int) -> "Terrain":
        couplings = task.couplings
        if couplings.sets > 1 or task.rows > 1:
            couplings = Couplings(task.graph, task.J[task.J_rows[row]][None], _FIRST_ROW)
        own = {"h": task.h[task.h_rows[row]][None], "keys": task.keys[row : row + 1], "couplings": couplings}
        return cls(
            replace(task, h_rows=_FIRST_ROW, offsets=np.zeros(1), distinct_keys=1, wants_moments=False, **own)
        )

    def part(self, spins: Indices, h: Floats, edges: Indices, J: Floats) -> "Terrain":
        """Of some spins, which no edge with a coupling joins to the others."""
        numbers = np.full(len(h), -1)
        numbers[spins] = np.arange(len(spins))
        kept = np.flatnonzero((numbers[edges[:, 0]] >= 0) & (J != 0))
        graph = Graph(len(spins), numbers[edges[kept]])
        J = J[kept] if graph.slots is None else sum_into(J[kept], graph.slots[:, None], len(graph.edges))
        return Terrain(replace(self.task, h=h[spins][None], couplings=Couplings(graph, J[None], _FIRST_ROW)))

    def _matrix(self) -> Floats:
        if (given := self.task.couplings.matrix) and len(given.layers) == 1:
            return given.values[0] if given.factor == 1 else given.values[0] * given.factor
        matrix, (a, b) = np.zeros((self.size, self.size)), self.task.graph.edges.T
        matrix[a, b] = matrix[b, a] = self.task.J[0]
        return matrix

    @cached_property
    def land(self) -> Landscape:
        none = np.empty(0, np.uint32)
        if self.is_dense:
            starts = np.zeros(self.size + 1, np.uint32)
            return Landscape(self.h, starts, none, self.h[:0], self.h[:0], _FIRST_ROW[:0], self._matrix())
        return self._bonds

    @cached_property
    def compact_land(self) -> Landscape:
        """A matrix that outgrows the cache is read faster in float32, which whole numbers often fit."""
        if (matrix := self.land.matrix) is None or self.size < _LARGE_MATRIX or self.total > 1e38:
            return self.land
        narrow = matrix.astype(np.float32)
        return self.land._replace(matrix=narrow) if np.array_equal(matrix, narrow) else self.land

    @cached_property
    def land_with_bonds(self) -> Landscape:
        return self._bonds._replace(
            matrix=self.land.matrix, strongest=self._largest_of(np.abs(self._bonds.J))
        )

    def _largest_of(self, of_bonds: Floats) -> Floats:
        return np.where(
            self.task.graph.degrees, np.maximum.reduceat(np.r_[of_bonds, 0], self._bonds.starts[:-1]), 0
        )

    @cached_property
    def _bonds(self) -> Landscape:
        near = adjacency_of(self.task.graph.degrees, self.task.graph.edges)
        starts, neighbours = near.starts.view(np.uint32), near.neighbours.view(np.uint32)
        return Landscape(
            self.h, starts, neighbours, self.task.J[0][near.edges], self.h[:0], _FIRST_ROW[:0], None
        )

    @property
    def flip_seconds(self) -> float:
        """To change one spin and its neighbours' fields. Estimates like this one stand in for a clock."""
        return 1e-9 * (
            5 + (0.25 * self.size * (1 + (self.size > 600)) if self.is_dense else 1.2 * self.degree)
        )

    @cached_property
    def strongest(self) -> Floats:
        """Each spin's largest coupling, with its sign, or 0."""
        return self._largest_of(self.land.J) if self.land.matrix is None else self.land.matrix.max(axis=1)

    def energy(self, spins: Spins) -> float:
        return energy_of_spins(self.land, spins)

    def energies(self, states: Spins) -> Floats:
        if self.land.matrix is not None:
            values = states.astype(np.float64)
            return values @ self.h + np.vecdot(values @ self.land.matrix, values) / 2
        terms = self.task.h, _FIRST_ROW, self.task.graph.edges, self.task.J, _FIRST_ROW
        return finish(energies_of(states[None], "SPIN", terms, 1))[0]

    def local_minima(self, count: int) -> Spins:
        states = np.empty((count, self.size), np.int8)
        fill_with_minima(self.land, self.task.keys[0], states)
        return states
