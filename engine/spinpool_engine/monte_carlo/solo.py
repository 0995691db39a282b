"""Ensembles whose chains are swept one at a time, and the choice between them and 64 at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from spinpool.model.arrays import Floats, Indices
from spinpool.model.caching import cached_property
from spinpool_engine.analysis.graph import Graph, per_graph
from spinpool_engine.couplings import Matrix
from spinpool_engine.kernels.block import LANES
from spinpool_engine.kernels.dense import LARGEST_FIELD, Biases, Walkers, run_dense
from spinpool_engine.kernels.panels import FINE, ROW, SUMMED, ZERO, Panels, fill_panels
from spinpool_engine.kernels.solo import STATE_WORDS, run_sparse
from spinpool_engine.monte_carlo.effort import Effort
from spinpool_engine.monte_carlo.ensemble import (
    LARGEST_SUM,
    VectorEnsemble,
    Window,
    block_work,
    ordered_wiring_of,
    wiring_of,
)
from spinpool_engine.run import aligned
from spinpool_engine.slices import Span
from spinpool_engine.task import Task

# The most that rounding the weights may move a log-odds, as a share of an ensemble's `largest_sum`.
_ROUNDING = 1e-7
MOST_SOLO_CHAINS = 6  # on a sparse graph
_FEWEST_SOLO_UPDATES = 2**15  # of a chain; fewer take a millisecond in any case
_FEWEST_NEIGHBOURS, _LARGEST_LAYER, _MOST_ENTRIES = 24, 2**15, 2**26


def _lane_cycles(task: Task) -> float:
    """For an update in a full block. This and the next are fitted to AVX2."""
    return 1.8 + task.couplings.count / max(task.size, 1) / 6


def _dense_cycles(task: Task, layers: list[Indices]) -> float:
    """The stronger the fields, the fewer spins change. Within one layer, each flip waits for the last."""
    pull = task.coupling_sums.mean() * math.sqrt(task.size / (2 * task.couplings.count))
    changing = max(0.5 / math.hypot(1, 1.5 * task.beta * pull), 0.15)
    sources = len(layers[0]) * len(layers[-1]) * len(layers) / task.size
    return 5 + changing * ((10 if len(layers) > 1 else 52) + sources / 10.5)


class _Layout(NamedTuple):
    layers: list[Indices]
    cells: Indices  # each edge's place in the flattened matrix, or in its upper half


def _layout_in(order: Indices, graph: Graph) -> _Layout:
    a, b = np.argsort(order)[graph.edges.T]
    first, second = np.minimum(a, b), np.maximum(a, b)
    if (split := first.max() + 1) > second.min():
        return _Layout([order], first * graph.size + second)
    return _Layout(np.split(order, [split]), first * (graph.size - split) + second - split)


_by_colour = per_graph(lambda graph: _layout_in(wiring_of(graph).order, graph))
_by_number = per_graph(lambda graph: _layout_in(ordered_wiring_of(graph).order, graph))


def _layout_of(task: Task) -> _Layout:
    return (_by_number if task.keeps_order else _by_colour)(task.graph)


def _layers(task: Task) -> list[Indices]:
    return (task.couplings.matrix or _layout_of(task)).layers


def _matrix(task: Task) -> Matrix:
    if task.couplings.matrix:
        return task.couplings.matrix
    layers, cells = _layout_of(task)
    values = np.zeros((len(task.J), len(layers[0]), len(layers[-1])))
    for matrix, J in zip(values, task.J, strict=True):
        matrix.ravel()[cells] = J
    return Matrix(values if len(layers) > 1 else values + values.mT, 1.0, layers)


def _step(task: Task, peaks: Floats | float) -> Floats:
    """In log2 odds: the finest that lets a spin's weights fit 14 bits, and every field 30."""
    finest = np.maximum(2 * peaks / (ZERO - 1), task.largest_field / LARGEST_FIELD)
    return np.maximum(task.to_bits * finest, 1e-20)


class SparseEnsemble(VectorEnsemble):
    """For a few chains that are only ever swept."""

    @property
    def sweep_work(self) -> int:
        return block_work(self.task) * self.task.rows * self.effort.chains // MOST_SOLO_CHAINS

    def _run_blocks(self, thread: int, blocks: Span, sweeps: Span, window: Window) -> None:
        run_sparse(self.wiring, self.task.terms, self.chains, self._streams(sweeps), blocks, sweeps, window)


class DenseEnsemble(VectorEnsemble):
    """Once it is given moves, which act on 64 chains at a time, so do its sweeps."""

    always_redraws = True  # that flips fewer spins than Metropolis's rule, and flips are what cost

    def __init__(self, task: Task, effort: Effort, is_plain: bool, **settings: Any) -> None:
        if is_plain and task.couplings.matrix:
            self.order = np.arange(task.size)  # it will never need a graph
        super().__init__(task, effort, **settings)
        self._walkers: dict[int, Walkers] = {}
        matrix = _matrix(task)
        sizes = np.array([len(layer) for layer in matrix.layers])
        tiles = -(-sizes // LANES)
        is_spin = np.concatenate(
            [np.arange(LANES * count) < size for count, size in zip(tiles, sizes, strict=True)]
        )
        is_spin = is_spin.reshape(-1, LANES)
        variables, scales = (
            np.full(is_spin.shape, task.size, np.uint32),
            np.ones((len(matrix.values), *is_spin.shape), np.float32),
        )
        variables[is_spin], scales[:, is_spin] = np.concatenate(matrix.layers), 1 / _step(task, matrix.peaks)
        starts = np.r_[0, ROW * (sizes[::-1] + 1).repeat(tiles).cumsum()]
        coarse, fine = aligned((2, len(scales), starts[-1]), np.uint32)
        slack = np.empty(scales.shape, np.int32)
        self._panels = Panels(np.r_[0, tiles.cumsum()], sizes, starts, coarse, fine, scales, slack)
        fill_panels(self._panels, matrix.values, 2 * matrix.factor * task.to_bits)
        places = np.append(np.argsort(self.order), task.size).astype(np.uint32)[variables]
        self._biases = Biases(
            task.h, task.h_rows, task.couplings.totals, task.J_rows, task.to_bits, variables, places
        )

    @property
    def sweep_work(self) -> int:
        if self.is_assisted:
            return super().sweep_work
        chains = min(self.task.rows * self.effort.chains, LANES)
        return int(chains * self.task.size * self._cycles)

    @cached_property
    def _cycles(self) -> float:
        return _dense_cycles(self.task, _layers(self.task))

    def _new_walkers(self) -> Walkers:
        layers, tiles = len(self._panels.layer_sizes), len(self._panels.starts) - 1
        ring = 2 << int(self._panels.layer_sizes.max() + SUMMED).bit_length()
        return Walkers(
            words=np.empty((tiles, LANES), np.uint64),
            biases=aligned((tiles, LANES, LANES), np.float64),
            fields=aligned((tiles, LANES, LANES), np.int32),
            logs=np.empty((layers, LANES, 2, ring), np.uint32),
            heads=np.empty((layers, LANES, 2), np.int64),
            cursors=np.empty((tiles, LANES, 2), np.int64),
            generators=aligned((LANES, STATE_WORDS), np.uint64),
            chains=np.empty(LANES, np.uint64),
            matrices=np.empty(LANES, np.uint64),
            allowances=aligned((LANES,), np.float32),
            scales=np.empty(LANES, np.float32),
        )

    def _run_blocks(self, thread: int, blocks: Span, sweeps: Span, window: Window) -> None:
        if self.is_assisted:
            return super()._run_blocks(thread, blocks, sweeps, window)
        if thread not in self._walkers:
            self._walkers[thread] = self._new_walkers()
        state = self._panels, self._biases, self._walkers[thread], self.chains, self._streams(sweeps)
        return run_dense(*state, self.always_redraws, blocks, sweeps, window)


def _suits_dense(task: Task, chains: int, sweeps: int | None, largest_sum: float) -> bool:
    if task.couplings.count <= _FEWEST_NEIGHBOURS * task.size:
        return False
    layers = _layers(task)
    longest, entries = max(map(len, layers)), task.couplings.sets * len(layers[0]) * len(layers[-1])
    rounding = longest * _step(task, task.couplings.largest) * math.log(2) / (2 * FINE)
    if longest > _LARGEST_LAYER or entries > _MOST_ENTRIES or rounding > _ROUNDING * largest_sum:
        return False
    idle = LANES / min(task.rows * chains, LANES)
    # In a short run, turning a matrix into edges would take longer than the sweeps.
    wiring = 1000 / (task.rows * chains * sweeps) if sweeps and task.couplings.matrix else 0
    return _dense_cycles(task, layers) < _lane_cycles(task) * (idle + wiring)


def cheapest_ensemble(
    task: Task,
    effort: Effort,
    fewest: Effort,
    sweeps: int | None,
    snapshots: int,
    largest_sum: float = LARGEST_SUM,
) -> VectorEnsemble:
    """`effort` fills lanes that would be idle, and `fewest` does not. `sweeps` is None for a run that may go
    on to use scouts and moves."""
    if _suits_dense(task, fewest.chains, sweeps, largest_sum):
        return DenseEnsemble(task, fewest, sweeps is not None, snapshots=snapshots, largest_sum=largest_sum)
    is_solo = (
        task.rows * fewest.chains <= MOST_SOLO_CHAINS and task.size * (sweeps or 0) >= _FEWEST_SOLO_UPDATES
    )
    if is_solo and task.beta * task.largest_field < 1e4 * largest_sum:  # its float64 fields must not drift
        return SparseEnsemble(task, fewest)
    return VectorEnsemble(task, effort, snapshots=snapshots, largest_sum=largest_sum)
