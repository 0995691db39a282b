"""Searches a stuck job's landscape between rounds, for basins and for the moves that join them.

It looks at no chains but the guides. Moves made to measure for every chain could lead them all out of a
basin that they would seldom find again, and the diagnostics would then see nothing amiss.
"""

import itertools

import numpy as np

from spinpool.model.arrays import Floats, Indices
from spinpool.model.caching import cached_property
from spinpool_engine.kernels.kicks import GROWTH_PATIENCE, Kicks, Manner, collect_kicks, find_wells
from spinpool_engine.kernels.landscape import landscape_of
from spinpool_engine.kernels.mean_field import state_of
from spinpool_engine.kernels.moves import MOST_BASINS
from spinpool_engine.kernels.scouts import FIRST_SCOUTS, scout
from spinpool_engine.monte_carlo import moves
from spinpool_engine.monte_carlo.basins import Basin, Phase, deepest_first, distinct, pooled
from spinpool_engine.monte_carlo.effort import MAX_CHAIN_BYTES, SNAPSHOTS
from spinpool_engine.monte_carlo.ensemble import Ensemble, VectorEnsemble, wiring_of
from spinpool_engine.monte_carlo.moves import Findings, Group
from spinpool_engine.monte_carlo.partners import Partners, find_partners
from spinpool_engine.monte_carlo.scouts import Guides, guides_of, lead_guides
from spinpool_engine.slices import Slices
from spinpool_engine.task import Task

_SCOUTS_FOR_A_BOUND = 10
_KEPT_BASINS = 12  # from one round to the next
_ROUNDS_OF_KICKS = 4  # one round's can leave out some spins altogether
_PATIENCE = (3, 3, 8, 3, 32)  # of each walk's kicks in turn
_ROAMS = (False, False, True)
_WELL_KICKS = (Manner(3), Manner(3), Manner(32), Manner(4 * GROWTH_PATIENCE, grows=True))
_MOST_WELLS = 96  # from each state that is kicked
_LEAST_WORK, _MOST_WORK = 2**21, 2**27  # for all of a round's walks, in bonds visited
_UPDATES_PER_VISIT = 256  # gives the walks about a third of the time of a round's sweeps
_MOST_MEANS = 2**21  # in a list of basins, over all rows
_BYTES_PER_SPIN = 400  # about what a row keeps of its basins and moves

Pair = tuple[Basin, Basin]


class _RowSearch:
    """One search of one row. It pauses after each walk and each basin."""

    def __init__(self, task: Task, row: int, number: int) -> None:
        h, J = task.h[task.h_rows[row]], task.J[task.J_rows[row]]
        self.land = landscape_of(wiring_of(task.graph), h, J, task.beta)
        self._source = np.random.SFC64([int(task.keys[row]), number])
        self.room = max(_MOST_MEANS // max(task.size, 1), 4)

    def _key(self) -> np.uint64:
        return np.uint64(self._source.random_raw())

    def scouts(self, count: int) -> Slices[list[np.ndarray]]:
        found, key = np.empty((min(count, self.room), len(self.land.h)), np.int8), self._key()
        for first in range(0, len(found), 2):
            scout(self.land, key, first, found[first : first + 2])
            yield
        return list(found)

    def basins(self, states: list[np.ndarray]) -> Slices[list[Basin]]:
        found = []
        for spins in states:
            found.append(Basin.around(self.land, spins))
            yield
        return found

    def walk(
        self, starts: list[tuple[np.ndarray, float]], work: int
    ) -> Slices[tuple[list[Kicks], list[np.ndarray]]]:
        """From each state at its temperature. Returns the kicks, and where the walks ended."""
        kicks, ends = [], []
        for (spins, heat), patience, roams in zip(
            starts, itertools.cycle(_PATIENCE), itertools.cycle(_ROAMS)
        ):
            state = state_of(self.land, spins.astype(np.float64))
            kicks.append(
                collect_kicks(
                    self.land,
                    state,
                    self._key(),
                    Manner(patience, False, float(heat)),
                    roams,
                    work // len(starts),
                )
            )
            ends.append(state.spins)
            yield
        return kicks, ends

    def wells(self, base: Basin, manner: Manner, work: int) -> Slices[list[Pair]]:
        """The basins that one kick from `base` leads to, the farthest first."""
        budget = max(work // 8, min((64 if manner.grows else 8) * len(self.land.J), _MOST_WORK // 8))
        found = find_wells(self.land, state_of(self.land, base.signs), self._key(), manner, budget)
        kicks = np.split(found.members, found.lengths.cumsum())[:-1]
        wells = {np.sort(kick).tobytes(): kick for kick in kicks}
        pairs = []
        for well in sorted(wells.values(), key=len, reverse=True)[: min(_MOST_WELLS, self.room)]:
            pairs.append((base, base.across(self.land, well)))
            yield
        return pairs


class Search:
    saved = ("_deepest", "_phases", "_kicks", "_groups")
    _deepest: dict[int, list[Basin]]
    _phases: dict[int, list[Phase]]
    _kicks: dict[int, list[list[Kicks]]]
    _groups: dict[int, list[Group]]

    def __init__(self, task: Task) -> None:
        self._task, self._numbers = task, itertools.count()
        self._deepest, self._phases, self._kicks, self._groups = {}, {}, {}, {}

    @cached_property
    def partners(self) -> Partners:
        return find_partners(self._task, wiring_of(self._task.graph).order)

    @property
    def move_time(self) -> float:
        """That the moves found so far take, beside a plain sweep."""
        return sum(group.share for own in self._groups.values() for group in own) / self._task.rows

    def lower_bounds(self) -> Slices[Floats]:
        """Of each row's ln Z."""
        bounds, number = np.empty(self._task.rows), next(self._numbers)
        for row in self._task.replay.each(range(self._task.rows), bounds):
            search = _RowSearch(self._task, row, number)
            starts = [basin.means for basin in self._deepest.get(row, [])[:1]]
            basins = yield from search.basins(starts or (yield from search.scouts(_SCOUTS_FOR_A_BOUND)))
            bounds[row] = max(basin.bound for basin in basins)
        return bounds

    def has_room(self, ensemble: Ensemble) -> bool:
        """For the moves, and for each chain's counts of three kinds of partner."""
        return (
            self._task.size * (_BYTES_PER_SPIN * self._task.rows + 3 * ensemble.chains.rows.size)
            <= MAX_CHAIN_BYTES
        )

    def assist(self, ensemble: VectorEnsemble, rows: Indices, sweeps: int, have_helped: bool) -> Slices[None]:
        """Find moves for some rows' next round, with work in proportion to its `sweeps`."""
        number = next(self._numbers)
        chains, temperatures = ensemble.effort.chains, ensemble.chains.spins.shape[1]
        updates = sweeps * chains * temperatures * ensemble.search_work
        work = max(updates // _UPDATES_PER_VISIT, _LEAST_WORK // len(rows))
        for row in self._task.replay.each(rows.tolist(), self, ensemble.chains.spins):
            search = _RowSearch(self._task, row, number)
            yield from self._explore(
                row, search, guides_of(ensemble, row), min(work, _MOST_WORK // self._task.rows), have_helped
            )
            lead_guides(ensemble, row, [basin.signs for basin in self._deepest[row]])
        ensemble.take_moves(moves.pack(self._task.keys, self.partners.parents, self._groups), self.move_time)
        ensemble.watch(self.partners.table)  # a move that turns many spins together makes each look lively

    def _explore(
        self, row: int, search: _RowSearch, guides: Guides, work: int, have_helped: bool
    ) -> Slices[None]:
        ladders, beta_scale = guides.spins[: search.room], guides.beta_scale
        starts = [*ladders[:, -1], *(yield from search.scouts(FIRST_SCOUTS))]
        # Each temperature of a ladder needs moves that suit its own states.
        levels = np.linspace(len(beta_scale) - 1, len(beta_scale) // 3, len(ladders)).round().astype(int)
        warmer = [(ladders[k, at], 1 / beta_scale[at]) for k, at in enumerate(levels) if beta_scale[at]]
        kicks, ends = yield from search.walk([(spins, 1.0) for spins in starts] + warmer, work)

        occupied = yield from search.basins(starts)
        reached = yield from search.basins(ends[: len(starts) : 2])
        known = deepest_first(occupied + reached + self._deepest.get(row, []))
        pairs: list[Pair] = []
        for base, manner in zip((known[0], occupied[0]) * 2, _WELL_KICKS, strict=True):
            pairs += yield from search.wells(base, manner, work)
        room = max(search.room // self._task.rows, 2)
        deepest = distinct(deepest_first(known + [well for _, well in pairs]), min(_KEPT_BASINS, room))
        # A chain can jump only from a basin on the list, so it needs the shallow ones that hold chains.
        listed = distinct(deepest + occupied + known, min(MOST_BASINS, room))
        pairs += [(deepest[0], other) for other in listed[1:]]
        counts = guides.ups.astype(float).reshape(len(guides.ups), -1, self._task.size)
        seen = [Phase(own[0], own[1], SNAPSHOTS) for own in counts if len(own) > 1]
        self._deepest[row], self._phases[row] = deepest, pooled(self._phases.get(row, []) + seen, deepest[0])
        self._kicks[row] = [*self._kicks.get(row, []), kicks][-_ROUNDS_OF_KICKS:]
        found = Findings([*itertools.chain(*self._kicks[row])], pairs, listed, self._phases[row], have_helped)
        self._groups[row] = yield from moves.groups_of(search.land, found, self.partners, room)
