"""Packs a batch's rows side by side on the chip, and splits its reads to fit the device's limits."""

import itertools
import math
import secrets
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import dimod
import numpy as np
from pydantic import BaseModel
from requests import RequestException

from spinpool.model.arrays import Floats, Indices, Spins
from spinpool.model.errors import InvalidRequest, JobFailed
from spinpool_engine.run import Draws, Run
from spinpool_engine.samplers.qpu import QpuOptions
from spinpool_engine.samplers.qpu.ranges import check_annealing_time, check_terms
from spinpool_engine.slices import Slices, spans
from spinpool_engine.task import Task
from spinpool_worker.qpu import device, temperature, tiles
from spinpool_worker.qpu.native import NativeRun
from spinpool_worker.qpu.pattern import Pattern, Tile, qubits_of
from spinpool_worker.qpu.submissions import GraphChanged, Order, Submissions

_SAFE_SHARE = 0.9  # of the longest run allowed, since its length is only estimated
_LAYOUT_NOTES = ("layout", "layout after a change", "layout after two changes")


class _Layout(BaseModel):
    """It is noted, so that a worker that takes the job over reads the answers as they were asked."""

    label: str
    graph_id: str | None
    numbers: list[int]
    tiles: list[Tile]
    reads: int  # the most in one submission
    beta: float | None = None  # the device's; older notes lack it
    beta_source: str = "setting"


class _Part(NamedTuple):
    """One submission. Its rows take the layout's first tiles."""

    rows: range
    gauge: int
    reads: range

    def split(self, layout: _Layout) -> Iterator["_Part"]:
        for first, end in spans(len(self.rows), len(layout.tiles)):
            for low, high in spans(len(self.reads), layout.reads):
                yield _Part(self.rows[first:end], self.gauge, self.reads[low:high])


def start(task: Task) -> Run:
    assert isinstance(task.plan.options, QpuOptions)
    return NativeRun(task) if task.plan.options.native else QpuRun(task)


class QpuRun(Run):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        options = task.plan.options
        assert isinstance(options, QpuOptions) and task.journal and device.current and temperature.thermometer
        self._options, self._journal, self._device = options, task.journal, device.current
        self._thermometer, self._submissions = (
            temperature.thermometer,
            Submissions(self._device, self._journal),
        )
        betas = self._thermometer.read()
        self._beta, self._beta_source = betas.at(options.anneal).beta, betas.source(options.anneal)
        self._bits = np.empty((task.rows, task.reads, task.size), np.int8)
        self._tiles_of_rows = np.zeros(task.rows, np.int64)
        self._seconds, self._breaks = 0.0, 0
        self._diagnostics: dict[str, Any] = {}

    def _check(self) -> None:
        check_annealing_time(self._options, self._device.properties)
        if self._options.out_of_range == "refuse":
            check_terms(self.task.plan, self._device.properties, self._beta)
        if schedule := self._options.anneal_schedule:
            try:
                self._device.check_schedule(schedule)
            except (ValueError, RuntimeError) as error:
                raise InvalidRequest(str(error), field="options.anneal_schedule") from None

    def _most_reads(self, qubits: int) -> int:
        properties = self._device.properties
        estimate = partial(self._device.solver.estimate_qpu_access_time, qubits, **self._options.anneal)
        each = estimate(num_reads=2) - estimate(num_reads=1)
        fit = (_SAFE_SHARE * properties["problem_run_duration_range"][1] - estimate(num_reads=1)) // each + 1
        return max(int(min(fit, properties["num_reads_range"][1])), 1)

    def _choose_layout(self) -> Slices[str]:
        self._check()
        found = yield from tiles.stored_tiles(self._device, self.task.graph, self._journal)
        pinned = self._options.tile
        if pinned is not None and pinned >= len(found):
            raise InvalidRequest(
                f"must be under {len(found)}, the number of places (tiles) where this graph fits on the QPU",
                field="options.tile",
            )
        numbers = list(range(min(len(found), self.task.distinct_keys))) if pinned is None else [pinned]
        return _Layout(
            label=f"spinpool-{secrets.token_hex(8)}",
            graph_id=self._device.solver.graph_id,
            numbers=numbers,
            tiles=[found[number] for number in numbers],
            reads=self._most_reads(len(numbers) * len(qubits_of(found[0]))),
            beta=self._beta,
            beta_source=self._beta_source,
        ).model_dump_json()

    def _signs(self, row: int, gauge: int) -> Indices:
        """A spin reversal. Rows that share random numbers share it."""
        if not self._options.num_spin_reversal_transforms:
            return np.ones(self.task.size, np.int64)
        return np.random.default_rng([self.task.keys[row], gauge]).choice([-1, 1], self.task.size)

    def _pattern(self, layout: _Layout) -> Pattern | None:
        """None if the layout can no longer be used."""
        if layout.graph_id != self._device.solver.graph_id:
            return None
        pattern = tiles.pattern_of(self._device, self.task.graph, layout.tiles)
        return pattern if all(map(pattern.fits, layout.tiles)) else None

    def _terms(self, pattern: Pattern, part: _Part) -> tuple[Floats, Floats]:
        task, signs = self._programmed, np.array([self._signs(row, part.gauge) for row in part.rows])
        h, J = task.h[task.h_rows[part.rows]], task.J[task.J_rows[part.rows]]
        strength = self._options.chain_strength * -self._device.properties["j_range"][0]
        return pattern.spread(h * signs, J * signs[:, task.graph.edges].prod(axis=2), strength)

    def _build(self, layout: _Layout, pattern: Pattern | None, part: _Part) -> dimod.BQM:
        if not pattern:
            raise GraphChanged
        (h, J), used = self._terms(pattern, part), layout.tiles[: len(part.rows)]
        pairs = (pattern.pairs + h.shape[1] * np.arange(len(h))[:, None, None]).reshape(-1, 2)
        qubits = [qubit for tile in used for qubit in qubits_of(tile)]
        return dimod.BQM.from_numpy_vectors(
            h.ravel(), (*pairs.T, J.ravel()), 0, "SPIN", variable_order=qubits
        )

    def _learn(self, layout: _Layout, pattern: Pattern, part: _Part, qubits: Spins) -> None:
        """Chains freeze earlier than lone qubits do, so they say nothing of the device's beta."""
        h, J = self._terms(pattern, part)
        labels = np.array([qubits_of(tile) for tile in layout.tiles[: len(h)]])
        spins = qubits[: max(temperature.MOST_TERMS // (h.size + J.size), 1), labels].astype(float)
        aligned = temperature.alignments(spins, h, pattern.pairs, J)
        self._thermometer.learn(self._options.anneal, aligned[..., pattern.chain_lengths == 1])

    def _keep(self, layout: _Layout, part: _Part, qubits: Spins) -> None:
        for row, number, tile in zip(part.rows, layout.numbers, layout.tiles, strict=False):
            rng = np.random.default_rng([self.task.keys[row], part.gauge, part.reads.start + 1])
            spins, breaks = tiles.read_out(rng, qubits, tile)
            self._bits[row, part.reads.start : part.reads.stop] = spins * self._signs(row, part.gauge) > 0
            self._breaks, self._tiles_of_rows[row] = self._breaks + breaks, number

    def _first_parts(self, tiles_in_use: int) -> Iterator[_Part]:
        """Paired rows get the same tile."""
        task = self.task
        per_gauge = math.ceil(task.reads / max(self._options.num_spin_reversal_transforms, 1))
        for entry, (first, end), (gauge, reads) in itertools.product(
            range(0, task.rows, task.distinct_keys),
            spans(task.distinct_keys, tiles_in_use),
            enumerate(spans(task.reads, per_gauge)),
        ):
            yield _Part(range(entry + first, entry + end), gauge, range(*reads))

    def _sample(self, layout: _Layout, parts: list[_Part]) -> Slices[list[_Part]]:
        """Returns the parts that are left, if the working graph changes."""
        qubits_before, anneal = (
            np.cumsum([len(qubits_of(tile)) for tile in layout.tiles]),
            self._options.anneal,
        )

        @cache
        def cost(rows: int, reads: int) -> float:
            return self._device.seconds_for(qubits_before[rows - 1], anneal | {"num_reads": reads})

        if layout.graph_id != self._device.solver.graph_id:
            with suppress(RequestException):
                self._device.refresh()  # another worker may have seen the new graph first
        pattern, costs = self._pattern(layout), [cost(len(part.rows), len(part.reads)) for part in parts]
        costs_to_end = np.cumsum(costs[::-1])[::-1]
        for number, part in enumerate(parts):
            yield  # a job that has been cancelled or taken over must spend no more
            order = Order(
                f"{layout.label}-{number}",
                layout.graph_id,
                partial(self._build, layout, pattern, part),
                anneal | {"num_reads": len(part.reads)},
                costs[number],
                costs_to_end[number],
            )
            try:
                qubits, timing = yield from self._submissions.obtain(order)
            except GraphChanged:
                return parts[number:]
            self._seconds += timing["qpu_access_time"] / 1e6
            self._keep(layout, part, qubits)
            if pattern:
                self._learn(layout, pattern, part, qubits)
            longest = max(len(chain) for tile in layout.tiles for chain in tile)
            graphs = self._diagnostics.setdefault("graph_ids", [])
            graphs += [layout.graph_id] * (layout.graph_id not in graphs)
            self._diagnostics["longest_chain"] = max(longest, self._diagnostics.get("longest_chain", 0))
        return []

    def slices(self) -> Slices[None]:
        parts: list[_Part] = []
        for name in _LAYOUT_NOTES if self.task.size else ():
            noted = self._journal.note(name) or self._journal.note(name, (yield from self._choose_layout()))
            layout = _Layout.model_validate_json(noted)
            if layout.beta:
                self._beta, self._beta_source = layout.beta, layout.beta_source
            self._programmed, changes = temperature.programmed(
                self.task, self._device.properties, self._beta, self._options.out_of_range
            )
            self._diagnostics |= changes | {"graph_id": layout.graph_id}
            whole = parts or self._first_parts(len(layout.tiles))
            parts = yield from self._sample(layout, [piece for part in whole for piece in part.split(layout)])
            if not parts:
                break
        if parts:
            raise JobFailed("the QPU's working graph keeps changing; submit the job again later")

    def can_stop_early(self) -> bool:
        self._submissions.stop_unless_paid()
        return False

    def draws(self) -> Draws:
        measured = {
            "solver": self._device.solver.name,
            "tiles": self._tiles_of_rows.reshape(self.task.plan.problem.batch_shape).tolist(),
            "device_beta": self._beta,
            "device_beta_source": self._beta_source,
            "effective_beta": temperature.effective_beta(self.task, self._bits),
            "chain_break_fraction": self._breaks / max(self._bits.size, 1),
            "submissions": len(self._submissions.paid),
            "problem_ids": self._submissions.paid[:100],
        }
        return Draws(
            self._bits, diagnostics=self._diagnostics | measured, timing={"qpu_access_time": self._seconds}
        )
