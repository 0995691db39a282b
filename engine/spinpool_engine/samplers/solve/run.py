"""The rows of a batch are searched one after another, and share the time."""

import math

import numpy as np

from spinpool.model.progress import Progress
from spinpool_engine.run import Draws, Run
from spinpool_engine.samplers.solve import SolveOptions
from spinpool_engine.samplers.solve.search import Search
from spinpool_engine.samplers.solve.terrain import Terrain
from spinpool_engine.slices import Slices
from spinpool_engine.task import Task

_USUAL_SECONDS = 10.0
_MOST_LISTED, _LONGEST_LIST = 5, 50  # broken constraints, and the variables of each


class SolveRun(Run):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._bits = np.empty((task.rows, task.reads, task.size), np.int8)
        self._facts = np.zeros((task.rows, 3), np.int64)  # whether it is proven, constraints found and broken
        self._row, self._is_complete = 0, False
        self._search: Search | None = None

    def _record(self, row: int, search: Search) -> list[np.ndarray]:
        """Returns the variables of each constraint that is broken."""
        states = search.states()
        broken = [
            constraint.variables for constraint in search.constraints if not constraint.is_met(states[0])
        ]
        self._bits[row], self._facts[row] = (
            states > 0,
            (search.is_optimal, len(search.constraints), len(broken)),
        )
        return broken

    def _solve(self, row: int, deadline: float) -> Slices[Search]:
        task, options = self.task, self.task.plan.options
        assert isinstance(options, SolveOptions)
        self._search = None
        self._row, self._search = row, Search(Terrain.of_row(task, row))
        yield from self._search.slices(
            deadline, 1 / (task.rows - row), _USUAL_SECONDS * options.effort / task.rows
        )
        return self._search

    def slices(self) -> Slices[None]:
        yield  # imports, and reading the problem, must not use up a short limit
        timer, last = self.task.timer, self.task.rows - 1
        deadline = self.task.replay.recall(timer.used) + timer.limit
        for row in self.task.replay.each(range(last), self._bits, self._facts):
            self._record(row, (yield from self._solve(row, deadline)))
        yield from self._solve(last, deadline)
        self._is_complete = True

    def progress(self) -> Progress:
        task, search = self.task, self._search
        if not search or not (leader := search.leader):
            return Progress(method="solve", share=self._row / task.rows)
        energy = search.lowest + task.offsets[self._row]
        return Progress(
            method=f"solve by {leader.method.name}",
            share=(self._row + leader.share) / task.rows,
            lowest_energy=energy if energy < math.inf else None,
        )

    def can_stop_early(self) -> bool:
        """Its searches keep to the time limit by themselves."""
        return False

    @property
    def has_best(self) -> bool:
        return self._row == self.task.rows - 1 and self._search is not None and self._search.lowest < math.inf

    def draws(self) -> Draws:
        search, task = self._search, self.task
        assert search
        broken, (proofs, found, unmet) = self._record(self._row, search), self._facts.sum(axis=0).tolist()
        diagnostics = {
            "is_optimal": proofs == task.rows,
            "constraints": found,
            "broken_constraints": unmet,
            "timed_out": self._is_complete and proofs < task.rows and task.timer.limit < math.inf,
            "stopped": not self._is_complete,
        }
        if task.rows == 1:
            diagnostics |= {
                "searched_variables": search.searched_spins,
                "found_by": leader.finder.name if (leader := search.leader) else "exact",
                "broken": [
                    task.plan.variables[own[:_LONGEST_LIST]].tolist() for own in broken[:_MOST_LISTED]
                ],
            }
        return Draws(self._bits, diagnostics=diagnostics)
