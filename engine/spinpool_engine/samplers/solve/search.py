"""The search of one row: what can be settled exactly is, and a portfolio of methods takes the rest."""

import math

import numpy as np

from spinpool.model.arrays import Spins
from spinpool_engine import threads
from spinpool_engine.kernels import LANES
from spinpool_engine.samplers.solve.annealing import Annealing
from spinpool_engine.samplers.solve.constraints import Constraint, constraints_of
from spinpool_engine.samplers.solve.core import Core
from spinpool_engine.samplers.solve.elite import Elite, Finds, merged
from spinpool_engine.samplers.solve.method import Method
from spinpool_engine.samplers.solve.portfolio import Portfolio
from spinpool_engine.samplers.solve.terrain import Terrain
from spinpool_engine.samplers.solve.walks import Kicking, Swapping, TabuSearch
from spinpool_engine.slices import Slices

_AMPLE_SWEEPS = 1200  # in the whole time; with fewer, one chain that has them all may beat a block
_TRIAL_SHARE = 0.1  # of the time; a method that needs more to show what it can do is left out
_MOST_KICKED_BONDS = 2**20
_MOST_PORTFOLIOS = 8
_KEPT_SPINS = 2**24  # in an elite


def _methods(terrain: Terrain, constraints: list[Constraint], seconds: float, number: int) -> list[Method]:
    keys = iter(np.random.SFC64([int(terrain.task.keys[0]), number]).random_raw(5))
    others: list[Method] = [TabuSearch(terrain, next(keys)), block := Annealing(terrain, next(keys), LANES)]
    methods: list[Method] = [Swapping(terrain, next(keys), constraints)] if constraints else []
    if seconds < _AMPLE_SWEEPS * block.sweep_seconds and not terrain.is_dense:
        methods.append(Annealing(terrain, next(keys), 1))
    if terrain.size * terrain.degree <= _MOST_KICKED_BONDS:
        others.append(Kicking(terrain, next(keys)))
    # With little time on a sparse graph, annealing seldom loses, but it needs all of that time.
    share = _TRIAL_SHARE / 3 if methods and not (constraints or terrain.is_dense) else _TRIAL_SHARE
    methods += [method for method in others if method.shortest_run < share * seconds]
    methods = methods or others[:1]
    return methods


class Search:
    """Another thread may read its properties at any moment."""

    def __init__(self, terrain: Terrain) -> None:
        self._core, self._task = Core(terrain), terrain.task
        self.constraints: list[Constraint] = []
        self._portfolios: list[Portfolio] = []
        self._is_settled = False

    def slices(self, deadline: float, share: float, seconds: float) -> Slices[None]:
        """It takes a `share` of the time to `deadline`, on the job's timer, or else `seconds` of work."""
        core, task = self._core, self._task
        is_timed = deadline < math.inf
        started = task.replay.recall(task.timer.used)
        seconds = max(share * (deadline - started), 1e-9) if is_timed else seconds
        self.constraints = constraints_of(core.whole)
        yield
        yield from core.settle(seconds if is_timed else None)
        terrain, self._is_settled = core.terrain, not core.terrain.size
        if self._is_settled:
            return
        constraints = (
            self.constraints if terrain is core.whole or not self.constraints else constraints_of(terrain)
        )
        # Only where the clock decides the outcome anyway may the number of threads do so.
        count = int(task.replay.recall(min(task.threads, _MOST_PORTFOLIOS))) if is_timed else 1
        methods = [_methods(terrain, constraints, seconds, number) for number in range(count)]
        yield
        seconds -= (task.replay.recall(task.timer.used) - started) * is_timed
        kept = min(task.reads, max(_KEPT_SPINS // terrain.size, 1))
        portfolios = [Portfolio(terrain, own, Elite(terrain, kept), seconds, is_timed) for own in methods]
        self._portfolios = portfolios
        for _ in task.replay.each(range(2**62), *portfolios):
            if all(portfolio.is_over for portfolio in portfolios) or self.is_optimal:
                return
            threads.run_together(lambda number: portfolios[number].advance(), count)
            yield

    @property
    def leader(self) -> Portfolio | None:
        return min(self._portfolios, key=lambda portfolio: portfolio.elite.lowest, default=None)

    @property
    def lowest(self) -> float:
        """Infinite until there is a state to show."""
        leader = self.leader
        return self._core.constant + (leader.elite.lowest if leader else 0 if self._is_settled else math.inf)

    @property
    def is_optimal(self) -> bool:
        return self._is_settled or any(portfolio.is_proven for portfolio in self._portfolios)

    @property
    def searched_spins(self) -> int:
        return self._core.terrain.size

    def states(self) -> Spins:
        """A state for each read, the lowest first. If too few are known, the last is repeated."""
        reads, terrain = self._task.reads, self._core.terrain
        states = np.empty((1, 0), np.int8)
        if finds := [portfolio.elite.finds for portfolio in self._portfolios]:
            known = Finds.joined(finds).best(len(finds) * reads)
            states = (merged(terrain, known).best(reads) if len(finds) > 1 else known).states
        return self._core.expand(states)[np.arange(reads).clip(0, len(states) - 1)]
