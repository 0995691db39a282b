"""Packs a batch's rows side by side on the chip, and splits its reads to fit the device's limits."""

import json
import math
import secrets
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import dimod
import numpy as np

from spinpool.model.arrays import Indices
from spinpool.model.errors import InvalidRequest, JobFailed
from spinpool_engine.run import Draws, Run
from spinpool_engine.samplers.qpu import QpuOptions
from spinpool_engine.slices import Slices, spans
from spinpool_engine.task import Task
from spinpool_worker.qpu import device, tiles
from spinpool_worker.qpu.native import NativeRun
from spinpool_worker.qpu.submissions import GraphChanged, Order, obtain
from spinpool_worker.qpu.temperature import effective_beta, programmed

_SAFE_SHARE = 0.9  # of the longest run allowed, since its length is only estimated


def start(task: Task) -> Run:
    assert isinstance(task.plan.options, QpuOptions)
    return NativeRun(task) if task.plan.options.native else QpuRun(task)


class QpuRun(Run):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        options = task.plan.options
        assert isinstance(options, QpuOptions) and task.journal and device.current
        self._options, self._journal, self._device = options, task.journal, device.current
        self._programmed, self._diagnostics = programmed(task, self._device, options.out_of_range)
        self._timing = options.model_dump(include={"annealing_time", "anneal_schedule"}, exclude_none=True)
        self._check_timing()
        self._bits = np.empty((task.rows, task.reads, task.size), np.int8)
        self._seconds, self._submissions, self._breaks = 0.0, 0, 0

    def _check_timing(self) -> None:
        low, high = self._device.properties["annealing_time_range"]
        if not low <= self._timing.get("annealing_time", low) <= high:
            raise InvalidRequest(
                f"must be from {low} to {high} on this device", field="options.annealing_time"
            )
        if schedule := self._options.anneal_schedule:
            try:
                self._device.check_schedule(schedule)
            except (ValueError, RuntimeError) as error:
                raise InvalidRequest(str(error), field="options.anneal_schedule") from None

    def _most_reads(self, qubits: int) -> int:
        properties = self._device.properties
        estimate = partial(self._device.solver.estimate_qpu_access_time, qubits, **self._timing)
        each = estimate(num_reads=2) - estimate(num_reads=1)
        fit = (_SAFE_SHARE * properties["problem_run_duration_range"][1] - estimate(num_reads=1)) // each + 1
        return max(int(min(fit, properties["num_reads_range"][1])), 1)

    def _choose_layout(self) -> Slices[str]:
        found = yield from tiles.stored_tiles(self._device, self.task.graph, self._journal)
        pinned = self._options.tile
        if pinned is not None and pinned >= len(found):
            raise InvalidRequest(
                f"must be under {len(found)}, this graph's number of tiles", field="options.tile"
            )
        numbers = list(range(min(len(found), self.task.distinct_keys))) if pinned is None else [pinned]
        qubits = sum(len(chain) for number in numbers for chain in found[number])
        return json.dumps(
            {
                "label": f"spinpool-{secrets.token_hex(8)}",
                "graph_id": self._device.solver.graph_id,
                "numbers": numbers,
                "tiles": [found[number] for number in numbers],
                "reads": self._most_reads(qubits),
            }
        )

    def _signs(self, row: int, gauge: int) -> Indices:
        """A spin reversal. Rows that share random numbers share it."""
        if not self._options.num_spin_reversal_transforms:
            return np.ones(self.task.size, np.int64)
        return np.random.default_rng([self.task.keys[row], gauge]).choice([-1, 1], self.task.size)

    def _build(self, layout: dict[str, Any], rows: range, gauge: int) -> dimod.BQM:
        if layout["graph_id"] != self._device.solver.graph_id:
            raise GraphChanged
        task, bqm = self._programmed, dimod.BQM("SPIN")
        strength = self._options.chain_strength * -self._device.properties["j_range"][0]
        for row, chains in zip(rows, layout["tiles"], strict=False):
            signs = self._signs(row, gauge)
            h, J = (
                task.h[task.h_rows[row]] * signs,
                task.J[task.J_rows[row]] * signs[task.graph.edges].prod(axis=1),
            )
            tiles.program(bqm, self._device, chains, task.graph, h, J, strength)
        return bqm

    def _parts(self, layout: dict[str, Any]) -> Iterator[tuple[range, int, slice]]:
        """The rows, the gauge and the reads of each submission. Paired rows get the same tile."""
        task = self.task
        per_gauge = math.ceil(task.reads / max(self._options.num_spin_reversal_transforms, 1))
        for entry in range(0, task.rows, task.distinct_keys):
            for first, end in spans(task.distinct_keys, len(layout["tiles"])):
                for gauge, (start, stop) in enumerate(spans(task.reads, per_gauge)):
                    for low, high in spans(stop - start, layout["reads"]):
                        yield range(entry + first, entry + end), gauge, slice(start + low, start + high)

    def _sample(self, layout: dict[str, Any]) -> Slices[None]:
        parts, qubits_before = (
            list(self._parts(layout)),
            np.cumsum([sum(map(len, tile)) for tile in layout["tiles"]]),
        )

        @cache
        def cost(rows: int, reads: int) -> float:
            return self._device.seconds_for(qubits_before[rows - 1], self._timing | {"num_reads": reads})

        costs = [cost(len(rows), reads.stop - reads.start) for rows, _, reads in parts]
        costs_to_end = np.cumsum(costs[::-1])[::-1]
        for number, (rows, gauge, reads) in enumerate(parts):
            yield  # a job that has been cancelled or taken over must spend no more
            parameters = self._timing | {"num_reads": reads.stop - reads.start}
            build, label = partial(self._build, layout, rows, gauge), f"{layout['label']}-{number}"
            order = Order(label, build, parameters, costs[number], costs_to_end[number])
            qubits, timing = yield from obtain(self._device, self._journal, order)
            self._seconds, self._submissions = (
                self._seconds + timing["qpu_access_time"] / 1e6,
                self._submissions + 1,
            )
            for row, chains in zip(rows, layout["tiles"], strict=False):
                rng = np.random.default_rng([self.task.keys[row], gauge, reads.start + 1])
                spins, breaks = tiles.read_out(rng, qubits, chains)
                self._bits[row, reads] = spins * self._signs(row, gauge) > 0
                self._breaks += breaks
        of_rows = np.array(layout["numbers"])[
            np.arange(self.task.rows) % self.task.distinct_keys % len(layout["tiles"])
        ]
        self._diagnostics |= {
            "graph_id": layout["graph_id"],
            "tiles": of_rows.reshape(self.task.plan.problem.batch_shape).tolist(),
            "longest_chain": max(len(chain) for chains in layout["tiles"] for chain in chains),
        }

    def slices(self) -> Slices[None]:
        if not self.task.size:
            return
        # The layout is noted, so that a worker that takes the job over reads the answers as they were asked.
        for name in ("layout", "layout after a change"):
            noted = self._journal.note(name) or self._journal.note(name, (yield from self._choose_layout()))
            try:
                yield from self._sample(json.loads(noted))
                return
            except GraphChanged:
                if self._submissions:
                    break
        raise JobFailed("the QPU's working graph changed during the job; submit it again for a new embedding")

    def can_stop_early(self) -> bool:
        raise JobFailed("the QPU did not answer within `time_limit`")

    def draws(self) -> Draws:
        measured = {
            "solver": self._device.solver.name,
            "device_beta": self._device.beta,
            "effective_beta": effective_beta(self.task, self._bits),
            "chain_break_fraction": self._breaks / max(self._bits.size, 1),
            "submissions": self._submissions,
        }
        return Draws(
            self._bits, diagnostics=self._diagnostics | measured, timing={"qpu_access_time": self._seconds}
        )
