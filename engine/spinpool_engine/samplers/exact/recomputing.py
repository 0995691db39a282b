"""Elimination in less memory than its tables need, by making most of them more than once.

Draws go through the steps backwards, and tables can only be made forwards. So the tables that are waiting
at a few steps are saved, and each segment is made again from the last such checkpoint before it.
"""

import numpy as np

from spinpool_engine.analysis.segments import Segments, waiting_at
from spinpool_engine.kernels.buckets import Buckets
from spinpool_engine.kernels.elimination import draw, eliminate, find_moments
from spinpool_engine.slices import Slices, spans
from spinpool_engine.task import Task

_DRAWN_PER_SLICE = 2**20

Output = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # samples, ln Z, means and correlations


class Recomputer:
    def __init__(self, task: Task, buckets: Buckets, segments: Segments, out: Output) -> None:
        self._task, self._buckets, self._segments, self._out = task, buckets, segments, out
        self._odds, self._tables = np.empty(segments.entries), np.empty(buckets.table_starts[-1])
        self._chances = np.empty(len(self._tables) * task.wants_moments)
        self._log_zs = np.zeros(len(segments.starts) - 1)
        self._finished_segments = 0

    @property
    def share(self) -> float:
        return self._finished_segments / (self._task.rows * len(self._log_zs))

    def solve(self, row: int) -> Slices[None]:
        self._finished_segments = row * len(self._log_zs)
        yield from self._go_back(row, 0, len(self._log_zs), self._segments.checkpoints)
        self._out[1][row] = self._log_zs.sum()

    def _steps(self, segment: int) -> tuple[int, int]:
        return self._segments.starts[segment], self._segments.starts[segment + 1]

    def _go_back(self, row: int, first: int, end: int, checkpoints: int) -> Slices[None]:
        """Through a range of segments. The tables are as the first of them needs them."""
        places = waiting_at(self._buckets, self._segments.starts[first]) if end - first > 1 else []
        saved = [self._tables[place].copy() for place in places]
        while end - first > 1:
            middle = first + -(-(end - first) // checkpoints) if checkpoints > 1 else end - 1
            for segment in range(first, middle):
                yield from self._eliminate(row, segment)
            yield from self._go_back(row, middle, end, checkpoints - 1)
            end = middle
            for place, table in zip(places, saved, strict=True):
                self._tables[place] = table
        yield from self._eliminate(row, first)
        yield from self._draw(row, self._steps(first))
        self._finished_segments += 1

    def _eliminate(self, row: int, segment: int) -> Slices[None]:
        h, h_rows, J, J_rows, beta = self._task.terms
        terms = -beta * h[h_rows[row]], -beta * J[J_rows[row]]
        self._log_zs[segment] = eliminate(
            self._buckets, *terms, self._steps(segment), self._odds, self._tables
        )
        yield

    def _draw(self, row: int, steps: tuple[int, int]) -> Slices[None]:
        task, (samples, _, means, correlations) = self._task, self._out
        for first, end in spans(task.reads, _DRAWN_PER_SLICE // task.size):
            draw(self._buckets, steps, self._odds, task.keys[row], first, samples[row, first:end])
            yield
        if task.wants_moments:
            find_moments(self._buckets, steps, self._odds, self._chances, means[row], correlations[row])
