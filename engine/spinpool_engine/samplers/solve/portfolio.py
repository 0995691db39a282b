"""Shares the time among methods, by how soon each has reached how low an energy.

A method's runs double in length, unless they only find again what is known: then more of them do better.
One that needs n times as long as another to get as low has about an n-th of the time.
"""

import math

from spinpool_engine.kernels.jit import clock
from spinpool_engine.samplers.solve.elite import Elite, Finds
from spinpool_engine.samplers.solve.method import Method
from spinpool_engine.samplers.solve.terrain import Terrain

_SHORTEST_RUN, _LEAST_STEP, _LONGEST_STEP, _FEWEST_STEPS = 5e-4, 1e-6, 0.01, 12
_MOST_HANDICAP, _MOST_HANDICAP_IN_A_TIE = 24, 4
_PACES = 0.05, 3.0  # the clock stands still while another thread compiles
_WATCHED_RUN = 0.5  # a longer one shows its best as it goes
_GAINS_AHEAD = 1.5  # as many times the last
_GROWTH, _SLOW_GROWTH, _RUN_OVERHEAD = 2, 2**0.25, 2e-4
_LAST_RUN = 6  # a method that still gains takes all that is left, if that is under so many of its runs
# With no time limit it ends once so many runs agree, so many times as late as the first, and this far in.
_AGREEING_RUNS, _CONFIRMING, _LEAST_SHARE = 6, 8, 0.01


class _Record:
    """Of one method."""

    saved = ("method", "length", "spent", "pace", "times", "lows", "is_gaining")

    def __init__(self, method: Method) -> None:
        self.method, self.length = method, max(method.shortest_run, _SHORTEST_RUN)  # of its next run
        self.spent, self.pace, self.is_gaining = 0.0, 1.0, True  # the pace is its estimates over the clock
        self.times: list[float] = []  # that it had spent at each new low
        self.lows: list[float] = []

    @property
    def lowest(self) -> float:
        return self.lows[-1] if self.lows else math.inf

    def outlook(self, seconds: float) -> float:
        """The energy to expect of one run so long, if gains go on shrinking as an anneal's do."""
        gain = self.lows[-2] - self.lowest if self.is_gaining and len(self.lows) > 1 else 0
        return self.lowest - _GAINS_AHEAD * gain * (1 - min(self.length / _GROWTH / seconds, 1) ** 0.5)

    def time_to(self, energy: float) -> float:
        return next(
            (time for time, low in zip(self.times, self.lows, strict=True) if low <= energy), math.inf
        )


class Portfolio:
    """Its seconds are the clock's if `is_timed`, and else estimates, so that a seed fixes the outcome."""

    saved = (
        "_records",
        "elite",
        "used",
        "_started",
        "_length",
        "_running",
        "_found_at",
        "_lowest",
        "_agreeing",
        "_finder",
    )

    def __init__(
        self, terrain: Terrain, methods: list[Method], elite: Elite, seconds: float, is_timed: bool
    ) -> None:
        self._terrain, self._records, self.elite = terrain, tuple(map(_Record, methods)), elite
        self.seconds, self._is_timed = max(seconds, min(record.length for record in self._records)), is_timed
        self.used = self._started = self._length = self._found_at = 0.0  # with no run in hand, no length
        self._running = self._finder = self._agreeing = 0
        self._lowest = math.inf  # of the runs that have ended

    @property
    def method(self) -> Method:
        return self._records[self._running].method

    @property
    def finder(self) -> Method:
        return self._records[self._finder].method

    @property
    def share(self) -> float:
        return min(self.used / self.seconds, 1)

    @property
    def is_proven(self) -> bool:
        """Whether every term is at its lowest."""
        return self.elite.lowest <= self._terrain.tolerance - self._terrain.total

    @property
    def is_over(self) -> bool:
        is_confirmed = self.used >= max(_CONFIRMING * self._found_at, _LEAST_SHARE * self.seconds)
        is_settled = not self._is_timed and is_confirmed and self._agreeing >= _AGREEING_RUNS
        is_spent = self.used >= self.seconds and self.elite.lowest < math.inf
        return not self._length and (is_spent or is_settled or self.is_proven)

    def _handicap(self, own: _Record) -> float:
        others, tolerance = [other for other in self._records if other is not own], self._terrain.tolerance
        level = own.lowest + tolerance
        theirs = min((other.time_to(level) for other in others), default=math.inf)
        if not own.lows or theirs == math.inf:
            return 1
        if any(other.lowest < own.lowest - tolerance for other in others):
            return min(max(2 * own.spent / theirs, 1), _MOST_HANDICAP)
        return min(max(own.time_to(level) / theirs, 1), _MOST_HANDICAP_IN_A_TIE)

    def _next_run(self, left: float) -> tuple[_Record, float]:
        fitting = [record for record in self._records if record.method.shortest_run <= left]
        fitting = fitting or [min(self._records, key=lambda record: record.method.shortest_run)]
        handicaps = {record: self._handicap(record) for record in fitting}
        record = min(fitting, key=lambda record: (record.spent + record.length) * handicaps[record])
        leader = min(fitting, key=lambda record: (record.outlook(left), handicaps[record], -record.spent))
        runs = _LAST_RUN if leader.is_gaining and record is leader else 1.5
        if leader.lows and left < runs * leader.length * (4 if len(self._records) == 1 else 1):
            return leader, left
        record = leader if leader.lows and left < 3 * record.length else record
        return record, record.length

    def _spend(self, estimate: float, began: float) -> float:
        seconds = max(clock() - began, _LEAST_STEP) if self._is_timed else estimate
        self.used += seconds
        return seconds

    def _begin(self) -> None:
        record, length = self._next_run(max(self.seconds - self.used, _SHORTEST_RUN))
        self._running, began = self._records.index(record), clock()
        record.method.begin()
        self._spend(0, began)
        self._started = self.used
        self._length = max(min(length, self.seconds - self.used), record.method.shortest_run, _SHORTEST_RUN)

    def _end(self, record: _Record) -> float:
        finds, seconds = record.method.finish()
        before, lowest, tolerance = self._lowest, float(finds.energies.min()), self._terrain.tolerance
        record.is_gaining = lowest < record.lowest - tolerance
        if record.is_gaining:
            record.times.append(record.spent + seconds)
            record.lows.append(lowest)
        agrees = abs(lowest - before) <= tolerance
        record.length, self._length = record.length * (_SLOW_GROWTH if agrees else _GROWTH), 0.0
        self.elite.take(finds)
        self._agreeing, self._lowest = self._agreeing + agrees, self.elite.lowest
        if self.elite.lowest < before - tolerance:
            self._found_at, self._agreeing, self._finder = self.used, 0, self._running
        return seconds + _RUN_OVERHEAD

    def _go_on(self, record: _Record, done: float, length: float) -> float:
        seconds = min(length / _FEWEST_STEPS, _LONGEST_STEP)
        estimate = record.method.step(done / length, (done + seconds) / length, seconds * record.pace)
        energy, spins = record.method.best
        if length > _WATCHED_RUN and energy < self.elite.lowest - self._terrain.tolerance:
            self.elite.take(Finds.of_one(self._terrain, spins))
        return estimate

    def _step(self) -> None:
        if not self._length:
            self._begin()
        record, done, began = self._records[self._running], self.used - self._started, clock()
        length = max(self._length - record.method.ending / record.pace, self._length / 2)
        estimate = self._go_on(record, done, length) if done < length else self._end(record)
        seconds = self._spend(estimate, began)
        record.spent += seconds
        pace = min(max(estimate / seconds, record.pace / 2, _PACES[0]), 2 * record.pace, _PACES[1])
        record.pace = record.pace**0.7 * pace**0.3

    def advance(self) -> None:
        """For a slice."""
        end = self.used + _LONGEST_STEP
        while self.used < end and not self.is_over:
            self._step()
