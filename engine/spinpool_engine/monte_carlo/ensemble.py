"""A job's Markov chains: where each one sits, how they start, and how they are run in slices."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spinpool.model.arrays import Floats, Indices, Spins
from spinpool.model.caching import cached_property
from spinpool_engine import threads
from spinpool_engine.analysis.graph import Graph, per_graph
from spinpool_engine.kernels.adjacency import adjacency_of
from spinpool_engine.kernels.block import (
    BY_TABLE,
    BY_TWO_TABLES,
    CHAIN_OF_LANE,
    GROUP,
    LANES,
    LONGEST_RUN,
    PRECISELY,
    WORDS,
    Terms,
    Wiring,
    Workspace,
    wire,
)
from spinpool_engine.kernels.chains import Chains, collect_reads, run_chains, seed_chains
from spinpool_engine.kernels.clusters import Bonds, flip_clusters
from spinpool_engine.kernels.counting import LARGEST_COUNT, Counts
from spinpool_engine.kernels.moves import Moves
from spinpool_engine.kernels.solo import Streams
from spinpool_engine.kernels.sweep import LARGEST_POWER
from spinpool_engine.monte_carlo.counting import NOT_WHOLE, counts_of, unit_of
from spinpool_engine.monte_carlo.effort import Effort
from spinpool_engine.options import SweepOptions
from spinpool_engine.run import aligned
from spinpool_engine.slices import Slices, Span, spans
from spinpool_engine.state import arrays_in
from spinpool_engine.task import Task

_SWEEPS_PER_VISIT = 32  # enough to hide the loading of a block's terms
_CLUSTER_TIME, _GAIN_BY_COUNTING = 3, 3  # beside a plain sweep
_SWEEPS_PER_CLUSTER = 4
_MOST_LANE_EDGES = 50_000
_COPIED_BYTES = 2**22  # in a slice
LARGEST_SUM = 1e4


class Window(NamedTuple):
    """`snapshots` snapshots, `spacing` sweeps apart, after `start` sweeps."""

    start: int
    spacing: int = 1
    snapshots: int = 0

    @property
    def sweeps(self) -> int:
        return self.start + self.spacing * self.snapshots


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def block_work(task: Task) -> int:
    return LANES * (task.size + task.couplings.count // 4 + 4)


def plain_block_work(task: Task) -> int:
    return block_work(task) // (_GAIN_BY_COUNTING if unit_of(task) else 1)


def as_spins(lanes: np.ndarray) -> Spins:
    """-1 and +1, from a block's 0 and 255."""
    return (lanes & 2).view(np.int8) - 1


class Ensemble(ABC):
    """`effort.chains` chains for each row, packed into blocks, and started at random."""

    updates_per_slice: int
    entry_multiple = 8  # of lanes, for entries that share random numbers to sit alike in their blocks
    stride = 1  # slices end only at multiples of this many sweeps
    moves: Moves | None = None
    move_time = 0.0  # beside a plain sweep
    clusters: Bonds | None = None
    saved: tuple[str, ...] = ("sweeps", "_arrays")  # all that `run` changes

    def __init__(
        self,
        task: Task,
        effort: Effort,
        *,
        temperatures: int = 1,
        snapshots: int = 0,
        row_multiple: int = 1,
    ) -> None:
        """A row's chains take up a multiple of `row_multiple` lanes."""
        self.task, self.sweeps, self._row_multiple = task, 0, row_multiple
        self._lay_out(effort, temperatures, snapshots, task.keys)

    def _lay_out(self, effort: Effort, temperatures: int, snapshots: int, keys: np.ndarray) -> None:
        task, self.effort = self.task, effort
        row_lanes = _round_up(effort.chains, self._row_multiple)
        entries, within = np.divmod(np.arange(task.rows), task.distinct_keys)
        self.row_starts = (
            entries * _round_up(task.distinct_keys * row_lanes, self.entry_multiple) + within * row_lanes
        )
        lanes = _round_up(int(self.row_starts[-1]) + effort.chains, LANES)
        Effort(1, effort.reads_per_chain).check_room(lanes, task.size, temperatures)

        blocks, places = lanes // LANES, np.arange(lanes).reshape(-1, LANES)
        rows = self.row_starts.searchsorted(places, "right") - 1
        self.indices = places - self.row_starts[rows]  # of each lane's chain in its row; idle lanes count on
        spins = aligned((blocks, temperatures, task.size + 1, LANES), np.uint8)
        self.chains = Chains(
            rows=rows,
            spins=spins,
            beta_scale=np.ones((blocks, temperatures, LANES)),
            cooling=np.ones((blocks, LANES)),
            generators=seed_chains(keys, rows, self.indices, spins),
            ups=aligned((blocks, task.size, LANES), np.uint8),
            energies=np.empty((blocks, snapshots, temperatures, LANES)),
            latest=np.empty((blocks, temperatures, LANES)),
            kept=aligned((blocks, effort.reads_per_chain - 1, task.size, LANES), np.uint8),
            partners=np.empty((0, task.size), np.int64),
            levels=np.array([temperatures - 1]),
            renewal=1,
            spares_moves=False,
        )

    @cached_property
    def wiring(self) -> Wiring:
        return (ordered_wiring_of if self.task.keeps_order else wiring_of)(self.task.graph)

    @cached_property
    def order(self) -> Indices:
        """The variable at each place of a block."""
        return self.wiring.order

    @property
    def is_assisted(self) -> bool:
        return bool(self.move_time or self.clusters)

    @property
    def sweep_work(self) -> int:
        """Of one block at one temperature, in updates."""
        return block_work(self.task)

    @property
    def work_per_sweep(self) -> int:
        """Of all blocks at all temperatures, with their moves."""
        blocks, temperatures = self.chains.spins.shape[:2]
        return (
            blocks
            * temperatures
            * int(self.sweep_work * (1 + self.move_time + _CLUSTER_TIME * bool(self.clusters)))
        )

    @property
    def search_work(self) -> int:
        """Of one pass over one state, in bonds visited."""
        return len(self.wiring.neighbours) + 8 * self.task.size + 1

    def places(self, count: int) -> tuple[Indices, Indices]:
        """The block and the byte of the first `count` chains of each row."""
        return np.divmod(self.row_starts[:, None] + np.arange(count), LANES)

    def by_lane(self, of_rows: Floats) -> Floats:
        return of_rows[self.chains.rows[:, CHAIN_OF_LANE]]

    def set_ladders(self, ladders: Floats) -> None:
        """`[temperatures, rows]`, as fractions of beta."""
        self.chains.beta_scale[...] = self.by_lane(ladders.T).transpose(0, 2, 1)

    def energies(self) -> Floats:
        """Beta times the energy at the last window's snapshots: `[rows, chains, snapshots, temperatures]`."""
        blocks, lanes = self.places(self.effort.chains)
        return self.chains.energies[blocks, :, :, lanes]

    def start_from_given_states(self) -> None:
        plan, task = self.task.plan, self.task
        assert isinstance(plan.options, SweepOptions)
        if (states := plan.options.initial_states) is not None:
            columns = plan.variables[self.order]
            ups = np.uint8(255) * (states[..., columns] > 0)
            ups = np.broadcast_to(ups, (*plan.problem.batch_shape, task.reads, task.size))
            blocks, lanes = self.places(task.reads)
            self.chains.spins[blocks, -1, :-1, lanes] = ups.reshape(task.rows, task.reads, task.size)

    @property
    def given_chains(self) -> int:
        """How many of each row's first chains start from the caller's states."""
        options = self.task.plan.options
        return (
            self.task.reads if isinstance(options, SweepOptions) and options.initial_states is not None else 0
        )

    def watch(self, partners: Indices) -> None:
        """From the next round on, also count how often each spin is unlike its partners."""
        if len(self.chains.partners):
            return
        blocks, counts, _ = self.chains.ups.shape
        ups = aligned((blocks, counts + partners.size, LANES), np.uint8)
        self.chains = self.chains._replace(ups=ups, partners=partners)

    def read_at(self, levels: Indices, renewal: int) -> None:
        """Before any round, name the temperatures that give reads, and how often the hottest is marked."""
        (blocks, earlier, *_), counts = self.chains.kept.shape, len(levels) * self.task.size
        ups, kept = (
            aligned((blocks, counts, LANES), np.uint8),
            aligned((blocks, earlier, counts, LANES), np.uint8),
        )
        self.chains = self.chains._replace(ups=ups, kept=kept, levels=levels, renewal=renewal)

    def start_from(self, other: "Ensemble", rows: Indices, level: int, count: int) -> None:
        """At every temperature, start the last `count` chains as those of some rows of another ensemble."""
        count = min(count, other.effort.chains)
        blocks, lanes = (places[rows, -count:] for places in other.places(other.effort.chains))
        states = other.chains.spins[blocks, level, :, lanes]
        blocks, lanes = (places[:, -count:] for places in self.places(self.effort.chains))
        self.chains.spins[blocks, :, :, lanes] = states[:, :, None]

    def regroup(self, effort: Effort, sources: Indices) -> Slices[None]:
        """Between rounds, change to other chains, each a copy of one of `sources[rows, effort.chains]`."""
        old, (blocks, lanes) = self.chains, np.divmod(self.row_starts, LANES)
        ladders = old.beta_scale[blocks, :, np.argsort(CHAIN_OF_LANE)[lanes]].T
        places = self.row_starts[:, None] + sources
        self._lay_out(effort, len(ladders), old.energies.shape[1], self.task.keys + np.uint64(self.sweeps))
        self.set_ladders(ladders)
        self.read_at(old.levels, old.renewal)
        self.watch(old.partners)
        self.chains = self.chains._replace(spares_moves=old.spares_moves)
        blocks, lanes = np.divmod(places[self.chains.rows, self.indices % effort.chains], LANES)
        for first, end in spans(len(blocks), _COPIED_BYTES // old.spins[0].size):
            yield
            for name in ("spins", "ups", "energies"):  # the next round is planned from the last one's
                copies = getattr(old, name)[blocks[first:end], ..., lanes[first:end]]
                getattr(self.chains, name)[first:end] = np.moveaxis(copies, 1, -1)

    def take_moves(self, moves: Moves, time: float = 0.0) -> None:
        """They take `time` times as long as a sweep. With none, they are offered sparingly."""
        self.moves, self.move_time, self.chains = moves, time, self.chains._replace(spares_moves=not time)

    def reads(self, level: int = -1) -> Spins:
        """`level` counts among those that are read."""
        bits = np.empty((self.task.rows, self.task.reads, self.task.size), np.int8)
        collect_reads(
            self.chains,
            self.order,
            self.row_starts,
            self.effort.chains,
            level % len(self.chains.levels),
            bits,
        )
        return bits

    def run(self, window: Window) -> Slices[None]:
        """All chains go forward together, so that stopping between slices leaves none far behind."""
        blocks = len(self.chains.spins)
        block_sweeps = max(self.updates_per_slice * blocks // self.work_per_sweep, 1)
        # A time limit cannot cut a pass over the blocks short.
        visit = 1 if self.task.plan.options.time_limit else _SWEEPS_PER_VISIT
        chunk = max(block_sweeps // blocks, min(block_sweeps, visit))
        chunk = _round_up(chunk, self.stride)

        def take_pieces(pieces: Iterator[Span], sweeps: Span, thread: int) -> None:
            for piece in pieces:
                self._run_blocks(thread, piece, sweeps, window)

        at_once = self.task.threads * max(block_sweeps // min(chunk, window.sweeps or 1), 1)
        for number, first, end in self.task.replay.passes(-(-window.sweeps // chunk), blocks, at_once, self):
            yield
            length = min(chunk, window.sweeps - number * chunk)
            sweeps = number * chunk, number * chunk + length
            worth_sharing = 32 * length * (end - first) >= block_sweeps
            count = min(self.task.threads, end - first) if worth_sharing else 1
            # Threads take small pieces as they come free, since cores are seldom equally fast.
            step = (end - first) // (1 if count == 1 else 8 * count)
            pieces = iter([(first + low, first + high) for low, high in spans(end - first, step)])
            threads.run_together(partial(take_pieces, pieces, sweeps), count)
            self.sweeps += length * (end == blocks)

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return arrays_in(self.chains)

    def _streams(self, sweeps: Span) -> Streams:
        """For kernels that give each chain its own random numbers for each sweep."""
        return self.task.keys, self.indices, self.effort.chains, self.sweeps - sweeps[0]

    @abstractmethod
    def _run_blocks(self, thread: int, blocks: Span, sweeps: Span, window: Window) -> None: ...


@per_graph
def wiring_of(graph: Graph) -> Wiring:
    return wire(adjacency_of(graph.degrees, graph.edges), False)


@per_graph
def ordered_wiring_of(graph: Graph) -> Wiring:
    return wire(adjacency_of(graph.degrees, graph.edges), True)


class VectorEnsemble(Ensemble):
    updates_per_slice, largest_count = 2**28, LARGEST_COUNT

    def __init__(
        self,
        task: Task,
        effort: Effort,
        *,
        temperatures: int = 1,
        snapshots: int = 0,
        largest_sum: float = LARGEST_SUM,
    ) -> None:
        """No sum that float32 must round, by 1 part in 1e7, is let exceed `largest_sum`."""
        self._largest, self._largest_sum = task.to_bits * task.largest_field, largest_sum
        self._spaces: dict[int, Workspace] = {}
        differ, is_small = task.couplings.sets > 1, task.couplings.count <= _MOST_LANE_EDGES
        self._mixes_couplings = differ and is_small and self._largest <= largest_sum
        super().__init__(
            task,
            effort,
            temperatures=temperatures,
            snapshots=snapshots,
            row_multiple=LANES if differ and not self._mixes_couplings else 1,
        )

    @cached_property
    def _terms(self) -> Terms:
        task, precise = self.task, self._largest > self._largest_sum
        step = 2.0 ** (math.frexp(self._largest)[1] - 23)
        in_steps = precise and step * task.graph.degrees.max() / GROUP < self._largest_sum
        summing = BY_TWO_TABLES if in_steps else PRECISELY if precise else BY_TABLE
        return Terms(task.h, task.h_rows, task.J, task.J_rows, task.to_bits, summing, step)

    @cached_property
    def _counts(self) -> Counts:
        return counts_of(self.task, self.wiring, self.largest_count)

    @property
    def sweep_work(self) -> int:
        return super().sweep_work // (_GAIN_BY_COUNTING if self._counts.unit and not self.is_assisted else 1)

    def change_fields(self, h: Floats) -> None:
        """Between runs, overwrite its task's with some that are no larger."""
        self.task.h[...], self._counts = h, NOT_WHOLE  # the other kernels read them anew at each call

    def add_temperatures(self, beta_scale: Floats, sources: Indices, levels: Indices) -> None:
        """Change to the ladders `beta_scale[temperatures, rows]`, each from the states of a source."""
        blocks, snapshots = self.chains.energies.shape[:2]
        spins = aligned((blocks, len(sources), *self.chains.spins.shape[2:]), np.uint8)
        self.chains = self.chains._replace(
            spins=np.take(self.chains.spins, sources, axis=1, out=spins),
            levels=levels,
            latest=np.empty((blocks, len(sources), LANES)),
            beta_scale=np.empty((blocks, len(sources), LANES)),
            energies=np.empty((blocks, snapshots, len(sources), LANES)),
        )
        self.set_ladders(beta_scale)

    def _new_workspace(self) -> Workspace:
        size, edges, summing = self.task.size, len(self.task.graph.edges), self._terms.summing
        return Workspace(
            h=np.empty(size, np.float32),
            lane_h=aligned((size * (len(self.task.h) > 1), LANES), np.float32),
            precise_h=aligned((size * (summing != BY_TABLE), LANES), np.float64),
            tables=aligned((len(self.wiring.edges), 8), np.float32),
            remainders=aligned((len(self.wiring.edges) * (summing == BY_TWO_TABLES), 8), np.float32),
            lane_J=aligned((edges * self._mixes_couplings, LANES), np.float32),
            precise_J=np.empty(edges * (summing == PRECISELY)),
            fields=aligned((LONGEST_RUN, LANES), np.float32),
            before=aligned((LONGEST_RUN, WORDS), np.uint32),
            loaded=np.array([-1]),
        )

    def _workspace(self, thread: int) -> Workspace:
        if thread not in self._spaces:
            self._spaces[thread] = self._new_workspace()
        return self._spaces[thread]

    def _run_blocks(self, thread: int, blocks: Span, sweeps: Span, window: Window) -> None:
        chains, earlier = self.chains, self.sweeps - sweeps[0]
        setting = (
            self.wiring,
            self._terms,
            self._workspace(thread),
            self._counts._replace(chances=np.empty((3, LARGEST_COUNT + 1), np.int8)),
            chains,
            self.moves,
            earlier,
            self._largest < LARGEST_POWER,
        )
        if not self.clusters:
            run_chains(*setting, blocks, sweeps, window)
            return
        due = range(_round_up(sweeps[0], _SWEEPS_PER_CLUSTER), sweeps[1], _SWEEPS_PER_CLUSTER)
        for block in range(*blocks):
            lanes = chains.spins[block, 0].view(np.uint64), chains.rows[block], self.indices[block]
            for span in pairwise(sorted({*sweeps, *due})):
                if span[0] in due:
                    flip_clusters(self.clusters, *lanes, self.task.keys, earlier + span[0])
                run_chains(*setting, (block, block + 1), span, window)
