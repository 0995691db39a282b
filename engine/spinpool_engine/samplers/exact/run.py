"""Exact draws, ln Z and marginals: by transfer matrix on Chimera, else by elimination."""

import math
from itertools import product

import numpy as np

from spinpool.model.caching import cached_property
from spinpool.model.progress import Progress
from spinpool_engine import threads
from spinpool_engine.analysis.chimera import Chimera
from spinpool_engine.analysis.exact_cost import ExactMethod, find_method
from spinpool_engine.analysis.width import TooWide
from spinpool_engine.kernels import transfer
from spinpool_engine.kernels.elimination import solve_rows
from spinpool_engine.run import Draws, Run, aligned
from spinpool_engine.samplers.exact import refusal
from spinpool_engine.samplers.exact.recomputing import Output, Recomputer
from spinpool_engine.slices import LONG_STEPS, Slices, Span, spans
from spinpool_engine.task import Task

_ENTRIES_PER_SLICE = 2**22
_ENTRIES_PER_SPIN_DRAWN = 4
_LARGEST_SHARED_JOB = 2**24  # entries; each thread has tables of its own


class _Solver:
    """The tables of one thread, and how it fills the job's output with them."""

    def __init__(self, task: Task, method: ExactMethod, out: Output) -> None:
        self._task, self._out, self._buckets = task, out, method.buckets
        self._chimera = None if task.wants_moments else method.chimera

    @cached_property
    def _space(self) -> tuple[np.ndarray, np.ndarray]:
        return np.empty(self._buckets.entries), np.empty(self._buckets.table_starts[-1])

    @cached_property
    def _tables(self) -> transfer.Tables:
        assert self._chimera is not None
        rows = len(self._chimera.qubits)
        front = (rows, transfer.SIDE, transfer.PITCH)
        small = ((transfer.SUMS,), (rows, 4, 16, 4, 2), (rows, 4, 4, 2), (rows, 2, transfer.SIDE))
        return transfer.Tables(*(aligned(shape, np.float64) for shape in (front, front, *small)))

    def solve(self, rows: Span, reads: Span) -> None:
        if self._chimera is None:
            self._by_elimination(rows, reads)
            return
        for row in range(*rows):
            if not self._by_transfer(self._chimera, row, reads):
                self._by_elimination((row, row + 1), reads)

    def _by_elimination(self, rows: Span, reads: Span) -> None:
        task = self._task
        solve_rows(self._buckets, task.terms, task.keys, rows, reads, self._space, self._out)

    def _by_transfer(self, chimera: Chimera, row: int, reads: Span) -> bool:
        task, (bits, log_z, _, _) = self._task, self._out
        # The place -1 picks the appended 0, so a missing qubit is a free spin that doubles Z.
        h = np.append(-task.beta * task.h[task.h_rows[row]], 0.0)
        J = np.append(-task.beta * task.J[task.J_rows[row]], 0.0)
        cells = transfer.Cells(h[chimera.qubits], J[chimera.inside], J[chimera.down], J[chimera.across])
        if math.isnan(total := transfer.sum_rows(cells, self._tables)):
            return False
        loose, missing = h[chimera.loose], chimera.qubits.size - (task.size - len(chimera.loose))
        log_z[row] = total - missing * math.log(2) + np.logaddexp(loose, -loose).sum()
        samples = bits[row, reads[0] : reads[1]]
        transfer.draw_rows(self._tables, chimera, loose, task.keys[row], reads[0], samples)
        return True


class ExactRun(Run):
    def __init__(self, task: Task) -> None:
        super().__init__(task.with_clipped_fields())
        self._bits, self._log_z = (
            np.empty((task.rows, task.reads, task.size), np.int8),
            np.full(task.rows, np.nan),
        )
        self._recomputer: Recomputer | None = None
        asked = task.rows * task.wants_moments
        self._moments = np.empty((asked, task.size)), np.empty((asked, len(task.graph.edges)))

    def _solve(self, solvers: list[_Solver], per_row: int, out: Output) -> Slices[None]:
        """A piece builds its rows' tables anew, so its reads are made to outweigh that."""
        task = self.task
        per_read = _ENTRIES_PER_SPIN_DRAWN * task.size + 1
        reads = min(task.reads, max(_ENTRIES_PER_SLICE, per_row) // per_read)
        together = max(_ENTRIES_PER_SLICE // (per_row + reads * per_read), 1)
        for first, end in task.replay.spans(task.rows, together * len(solvers), out):
            if first:
                yield
            rows = ((first + low, first + high) for low, high in spans(end - first, together))
            pieces = product(rows, spans(task.reads, reads))
            yield from threads.in_batches(lambda k, piece: solvers[k].solve(*piece), pieces, len(solvers))

    def slices(self) -> Slices[None]:
        if isinstance(method := (yield from find_method(self.task.graph)), TooWide):
            raise refusal(self.task.plan, method)
        if method.buckets.entries > _ENTRIES_PER_SLICE:  # a row's tables are built in one go
            yield LONG_STEPS
        out = self._bits, self._log_z, *self._moments
        if method.recomputes:
            self._recomputer = Recomputer(self.task, method.buckets, method.segments, out)
            for row in self.task.replay.each(range(self.task.rows), out):
                yield from self._recomputer.solve(row)
            return
        count = self.task.threads if method.buckets.entries <= _LARGEST_SHARED_JOB else 1
        solvers = [_Solver(self.task, method, out) for _ in range(count)]
        yield from self._solve(solvers, method.entries_per_row or 1, out)

    def progress(self) -> Progress:
        share = self._recomputer.share if self._recomputer else float(np.isfinite(self._log_z).mean())
        return Progress(method="exact", share=share)

    def draws(self) -> Draws:
        return Draws(self._bits, self._log_z, moments=self._moments if self.task.wants_moments else None)
