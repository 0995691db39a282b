"""Settles exactly all that it can of a problem. What is left, the core, has to be searched."""

from dataclasses import replace

import numpy as np

from spinpool.model.arrays import Indices, Spins
from spinpool_engine.analysis.graph import roots_of
from spinpool_engine.kernels.adjacency import mark_forest
from spinpool_engine.kernels.reduction import ROUNDING, Removals, put_back, remove_spins
from spinpool_engine.samplers import exact
from spinpool_engine.samplers.solve.terrain import Terrain
from spinpool_engine.slices import Slices

_COLDEST = 1e12  # beta times the sum of all the biases
_PROOF_GAP = 1e-8  # of that sum
_EXACT_READS = 4
_SMALL_PART, _MOST_PARTS = 16, 16
_EXACT_SHARE = 0.5  # of a time limit


def _components(terrain: Terrain) -> list[Indices]:
    """The small ones as one, and the others too if they are many."""
    edges, leaders = terrain.task.graph.edges, np.arange(terrain.size)
    mark_forest(edges, np.arange(len(edges)), leaders, np.empty(len(edges), bool))
    leaders = roots_of(leaders)
    is_large = np.bincount(leaders)[leaders] > _SMALL_PART
    kinds = np.where(is_large, leaders * (len(np.unique(leaders[is_large])) <= _MOST_PARTS), -1)
    return [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]


class Core:
    def __init__(self, whole: Terrain) -> None:
        self.whole = self.terrain = whole
        self.spins, self.constant = np.arange(whole.size), 0.0  # the whole's number for each of the core's
        self._settled = np.ones(whole.size, np.int8)
        self._removals: Removals | None = None

    def _keep(self, spins: Indices, *terms: np.ndarray) -> None:
        self.spins, self.terrain = self.spins[spins], self.terrain.part(spins, *terms)

    def _remove_spins(self) -> None:
        task, (pulls,) = self.whole.task, self.whole.task.couplings.pulls
        h = np.where(np.abs(self.whole.h) > ROUNDING * pulls, self.whole.h, 0)
        if self.whole.is_wide and (matrix := self.whole.land.matrix) is not None:
            peaks = np.max([np.abs(h), self.whole.strongest, -matrix.min(axis=1)], axis=0)
            if (2 * peaks < pulls + np.abs(h)).all():  # as is usual, and far quicker to see
                return
        edges, J = task.graph.edges.copy(), task.J[0].copy()
        removals, constant = remove_spins(h, edges, J)
        if len(removals.spins):
            self._removals, self.constant = removals, constant
            self._keep(np.delete(self.spins, removals.spins), h, edges, J)

    def _lowest(self, part: Terrain, seconds: float | None) -> Slices[Spins | None]:
        """If it can be proven. No state's weight is above Z, so a cold ln Z bounds the energy from below."""
        options = part.task.plan.options.model_copy(update={"time_limit": seconds, "log_z": False})
        plan, beta = replace(part.task.plan, options=options), _COLDEST / max(part.total, 1e-80)
        task = replace(part.task, plan=plan, beta=beta, reads=_EXACT_READS)
        if not (yield from exact.suits(task)):
            return None
        run = exact.SAMPLER.run(task)
        yield from run.slices()
        draws = run.draws()
        assert draws.log_z is not None
        spins, bound = (
            min(2 * draws.bits[0] - 1, key=part.energy),
            run.task.offsets[0] - draws.log_z[0] / beta,
        )
        return spins if part.energy(spins) - bound <= _PROOF_GAP * part.total else None

    def settle(self, seconds: float | None) -> Slices[None]:
        self._remove_spins()
        yield
        rest = self.terrain
        if rest.is_wide or not rest.size:
            return
        terms, parts, left = (rest.h, rest.task.graph.edges, rest.task.J[0]), _components(rest), []
        for spins in parts:
            part = rest.part(spins, *terms) if len(parts) > 1 else rest
            lowest = yield from self._lowest(part, seconds and _EXACT_SHARE * seconds / len(parts))
            if lowest is None:
                left.append(spins)
            else:
                self._settled[self.spins[spins]], self.constant = lowest, self.constant + part.energy(lowest)
        if len(left) < len(parts):
            self._keep(np.sort(np.concatenate([parts[0][:0], *left])), *terms)

    def expand(self, states: Spins) -> Spins:
        """The whole's states, for some of the core's."""
        whole = np.tile(self._settled, (len(states), 1))
        whole[:, self.spins] = states
        if self._removals:
            put_back(self._removals, whole)
        return whole
