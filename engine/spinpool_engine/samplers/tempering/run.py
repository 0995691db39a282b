"""Parallel tempering, which also gives ln Z.

A state need only be warmed until single flips mix, and a short ladder gets it there and back far sooner.
So a run that chooses its own length has two ladders. The cold one starts at that temperature and gives the
samples. The hot one goes on from there to beta 0, and is needed only for ln Z.
"""

import math
from typing import Any

import numpy as np

from spinpool.model.arrays import Floats
from spinpool.model.progress import Progress
from spinpool_engine.monte_carlo.effort import DIAGNOSTIC_CHAINS, Effort
from spinpool_engine.monte_carlo.ensemble import Ensemble
from spinpool_engine.options import SweepOptions
from spinpool_engine.run import Draws
from spinpool_engine.samplers.tempering.climb import Climb
from spinpool_engine.samplers.tempering.ladder import Ladder, cold_ladder, find_ladders, find_tops, hot_ladder
from spinpool_engine.samplers.tempering.scan import Scan
from spinpool_engine.slices import Slices
from spinpool_engine.task import Task

# Swaps can make the coldest chain look lively while the states that it is handed never change valley.
# So most of its states must also have come all the way down within the round.
_RENEWED_SHARE = 0.9
_FEWEST_TRIPS, _USUAL_TRIPS = 3, 16  # a run's length: the least that can pass, and what a glass takes
_LEAST_GAIN = 1.1  # in the share of renewed states, over two rounds
_TRICKLE = 0.05  # of renewed states, which shows that the ladder has no gap
_FAR_REACH, _LEAST_KEPT = 0.6, 0.7  # as that share, and as the part of it that must not depend on moves
# An estimate of ln Z may fall short of a lower bound by so many standard errors, and this share of itself.
_LEEWAY, _ROUNDING = 6.0, 1e-5
_PENALTY = 4.0  # beta times a coupling that is more likely a constraint than part of a glass
_HOT_RUN = 3


class TemperingRun(Climb):
    _estimate: tuple[Floats, Floats] | None = None
    _hot_ladder: Ladder | None = None
    _hot: Climb | None = None
    _is_too_low = False
    _trial = 0  # where in `_reaches` the round is in which it tried to do without its moves
    _reaches: tuple[float, ...] = (0.0, 0.0)  # in each round, the share of all states that were renewed

    def __init__(self, task: Task) -> None:
        options = task.plan.options
        assert isinstance(options, SweepOptions)
        self._whole = task.with_clipped_fields()
        self.scan = Scan.of(self._whole, options.num_sweeps is None and options.initial_states is None)
        super().__init__(self.scan.coldest(self._whole))

    def lay_out(self) -> Slices[None]:
        rungs = yield from find_ladders(self.task)
        if self.options.num_sweeps:
            self.ladder = Ladder(rungs, np.array([len(rungs) - 1]), len(rungs) - 1)
            return
        tops = yield from find_tops(self.task, rungs)
        self.ladder, tops = cold_ladder(rungs, tops, self.scan.fractions)
        self._hot_ladder = hot_ladder(rungs, tops) if tops.any() else None
        self.effort.check_room(
            self.task.rows, self.task.size, max(self.temperatures, math.ceil(tops.max()) + 1)
        )
        if quick_beta := self.ladder.scales[0].min() * self.task.plan.largest_beta:
            quick = f"lower beta (the chains converge quickly up to beta {quick_beta:.2g})"
            self.advice = self.advice.replace("lower beta", quick)

    def make_ensemble(self) -> Slices[Ensemble]:
        ensemble = yield from super().make_ensemble()
        self._bounds = yield from self.search.lower_bounds()
        return ensemble

    def prepare_round(self, ensemble: Ensemble, is_assisted: bool) -> Slices[None]:
        if ensemble.moves and ensemble.move_time and self._awaits_renewal:
            # Moves seldom carry a glass's states down any sooner. The same round without them will tell.
            self._trial = len(self._reaches)
            ensemble.take_moves(ensemble.moves)
            return
        yield from super().prepare_round(ensemble, is_assisted)
        if is_assisted:
            self._bounds = np.maximum(self._bounds, (yield from self.search.lower_bounds()))

    def needs_assistance(self, ensemble: Ensemble) -> bool:
        """Moves cost several sweeps each, and do little for a glass, whose ladder just takes its time."""
        if self._trial:
            before, reach = self._reaches[-2:]
            least = _LEAST_KEPT if len(self._reaches) == self._trial + 1 else _LEAST_GAIN
            disagree = self.trend.is_frozen or (self.trend.excess > 1 and reach > _FAR_REACH)
            return self._is_too_low or disagree or reach < min(least * before, _RENEWED_SHARE)
        if self.task.beta * self.task.couplings.largest > _PENALTY:
            return self._is_too_low or super().needs_assistance(ensemble)
        trips, trend = ensemble.sweeps / self._trip, self.trend
        has_stalled = (
            self.verdict["renewed"] < _RENEWED_SHARE and self._reaches[-1] < _LEAST_GAIN * self._reaches[-3]
        )
        is_slow = ensemble.sweeps >= self.longest_unassisted_run and trend.is_stuck
        is_trapped = (trend.is_frozen and trips >= _FEWEST_TRIPS) or (has_stalled and trips >= _USUAL_TRIPS)
        return self._is_too_low or is_slow or is_trapped

    @property
    def _awaits_renewal(self) -> bool:
        """Whether its chains agree already, with rounds still to go before their states are renewed."""
        is_early = not self._trial and self._reaches[-1] < _FAR_REACH and self.verdict["renewed"] > _TRICKLE
        return is_early and self.trend.excess == 1 and not self._is_too_low

    @property
    def budget(self) -> float:
        """Twice the default, if its chains agree and one more round should renew enough of their states."""
        left = 1 - self.verdict.get("renewed", 0)
        is_nearly_done = self.trend.excess == 1 and left**2 <= 1 - _RENEWED_SHARE
        return super().budget * (2 if is_nearly_done and self.options.max_sweeps is None else 1)

    @property
    def share_needed(self) -> float:
        """The share of states that are left unrenewed falls exponentially."""
        left = max(1 - self.verdict["renewed"], 0.005)
        return max(super().share_needed, math.log((1 - _RENEWED_SHARE) / 2) / math.log(left))

    @property
    def _trip(self) -> float:
        assert self.ladder is not None
        return self.ladder.trip

    @property
    def fewest_sweeps(self) -> float:
        """States spread down a ladder no faster than by diffusion."""
        spreading = self.sweeps * (_RENEWED_SHARE / self._reaches[-1]) ** 2 / 2 if self._reaches[-1] else 0
        return max(_FEWEST_TRIPS * self._trip, spreading)

    @property
    def work_ahead(self) -> float:
        left = max(_USUAL_TRIPS * self._trip, 2 * self.fewest_sweeps) - self.sweeps
        if self.ensemble is None:
            return left * self.temperatures * self.plain_work
        return max(super().work_ahead, left * self.work_per_sweep)

    def _warm(self, cold: Ensemble, has_passed: bool) -> Slices[Climb]:
        """The hot ladder keeps pace with the cold one, and then runs until it passes too.

        Half of its chains start at random and half from the cold ladder, and they must agree at each rung.
        """
        # Moves may have led to basins that it has not seen.
        if self._hot is None or (has_passed and self._assisted_rounds):
            self._hot = hot = Climb(self.task.aside(_HOT_RUN, initial_states=None))
            chains = max(self.effort.chains // 2, DIAGNOSTIC_CHAINS)
            hot.effort, hot.ladder, hot.search = Effort(chains), self._hot_ladder, self.search
            hot.source = cold, np.arange(self.task.rows), 0, chains // 2
            hot.time_for_moves = self.search.move_time * bool(self._assisted_rounds)
        while self._hot.can_go_on and (has_passed or self._hot.sweeps < cold.sweeps):
            yield from self._hot.go_on()
        return self._hot

    def run_round(self, ensemble: Ensemble) -> Slices[dict[str, Any]]:
        ensemble.chains.spins[:, :, -1] = 0
        verdict = yield from super().run_round(ensemble)
        blocks, lanes = ensemble.places(ensemble.effort.chains)
        marks = ensemble.chains.spins[blocks, :, -1, lanes] > 0
        renewed, self._reaches = marks[..., -1], (*self._reaches, float(marks.mean()))
        # A row has too few ladders to be held to the share, but none may be far below it.
        if verdict["converged"] and (renewed.mean() < _RENEWED_SHARE or renewed.mean(axis=1).min() < 0.5):
            verdict["converged"] = False
        verdict |= {"renewed": float(renewed.mean()), "temperatures": self.temperatures}
        return (yield from self._with_log_z(ensemble, verdict)) if self.window.snapshots else verdict

    def _with_log_z(self, ensemble: Ensemble, verdict: dict[str, Any]) -> Slices[dict[str, Any]]:
        log_z, error = self.bridge(ensemble.chains.levels)
        if self._hot_ladder:
            hot = yield from self._warm(ensemble, bool(verdict["converged"]))
            hot_log_z, hot_error = hot.bridge(np.array([-1]))
            log_z, error = log_z + hot_log_z, np.hypot(error, hot_error)
            verdict["temperatures"] += hot.temperatures - 1
            if verdict["converged"] and not hot.verdict["converged"]:
                verdict, self.is_in_vain = verdict | hot.verdict | {"converged": False}, True
        self._estimate = log_z, error = self.task.size * math.log(2) + log_z, error
        too_low = log_z[-1] + _LEEWAY * error[-1] + _ROUNDING * (1 + np.abs(log_z[-1])) < self._bounds
        self._is_too_low = bool(too_low.any())
        if self._is_too_low:
            self.alarms |= too_low
            verdict |= {"converged": False, "unconverged_rows": int(self.alarms.sum())}
        verdict["unconverged_rows"] *= len(self.scan.rows)
        return verdict

    def progress(self) -> Progress:
        progress, renewed = super().progress(), self.verdict.get("renewed", 0) / _RENEWED_SHARE
        if not (self.options.num_sweeps or self.options.time_limit):
            progress.share = min(progress.share or 0, renewed)
        return progress

    def describe_failure(self) -> str:
        if self._is_too_low:
            return (
                "Its estimate of ln Z is below a lower bound, so it has missed a basin of low-energy states"
            )
        renewed = (
            f"{self.verdict['renewed']:.0%} of the coldest states have come from the hottest temperature"
        )
        return f"{super().describe_failure()}, and {renewed} ({_RENEWED_SHARE:.0%} are needed)"

    def draws(self) -> Draws:
        draws, ensemble = super().draws(), self.ensemble
        assert ensemble is not None
        hotter = [ensemble.reads(level) for level in range(len(self.scan.rows) - 1)]
        draws.bits = self.scan.spread(np.stack([*hotter, draws.bits]) if hotter else draws.bits[None])
        if self._estimate:
            draws.log_z, draws.log_z_error = map(self.scan.spread, self._estimate)
        self.task = self._whole
        return draws
