"""Parallel tempering from infinite temperature down, which also gives ln Z."""

import math
from typing import Any

import numpy as np

from spinpool.model.arrays import Floats
from spinpool_engine.monte_carlo.effort import MAX_CHAIN_BYTES
from spinpool_engine.monte_carlo.ensemble import Ensemble, VectorEnsemble
from spinpool_engine.monte_carlo.rounds import MonteCarloRun
from spinpool_engine.run import Draws
from spinpool_engine.samplers.tempering import METHOD
from spinpool_engine.samplers.tempering.ladder import fill_gaps, find_ladders
from spinpool_engine.slices import Slices

# Swaps can make the coldest chain look lively while the states that it is handed never change valley.
# So most of its states must also have come all the way down within the round.
_RENEWED_SHARE = 0.9
_SWEEPS_TO_JUDGE_A_LADDER = 256
# An estimate of ln Z may fall short of a lower bound by so many standard errors, and this share of itself.
_LEEWAY, _ROUNDING = 6.0, 1e-5


def _bridge(energies: Floats, ladders: Floats) -> tuple[Floats, Floats]:
    """Each row's ln(Z at beta / Z at 0) and its standard error, which comes from independent ladders.

    Neighbouring temperatures are each reweighted to their midpoint.
    """
    total, influence = np.zeros(len(energies)), np.zeros(energies.shape[:2])
    for hot, half_gap in enumerate(np.diff(ladders, axis=0)[:, :, None, None] / 2):
        for sign, level in ((1, hot), (-1, hot + 1)):
            exponents = -sign * half_gap * energies[..., level]
            peak = exponents.max(axis=(1, 2), keepdims=True)
            by_ladder = np.exp(exponents - peak).mean(axis=2)
            mean = by_ladder.mean(axis=1, keepdims=True)
            total += sign * (np.log(mean[:, 0]) + peak[:, 0, 0])
            influence += sign * by_ladder / mean
    return total, influence.std(axis=1, ddof=1) / math.sqrt(energies.shape[1])


class TemperingRun(MonteCarloRun):
    method = METHOD
    _estimate: tuple[Floats, Floats] | None = None
    _is_too_low = False

    def make_ensemble(self) -> Slices[Ensemble]:
        self._ladders = yield from find_ladders(self.task)
        count = len(self._ladders)
        ensemble = VectorEnsemble(self.task, self.effort, temperatures=count, snapshots=self.window.snapshots)
        ensemble.set_ladders(self._ladders)
        self._bounds = yield from self.search.lower_bounds()
        return ensemble

    def prepare_round(self, ensemble: Ensemble, is_assisted: bool) -> Slices[None]:
        assert isinstance(ensemble, VectorEnsemble)
        if ensemble.sweeps >= _SWEEPS_TO_JUDGE_A_LADDER:
            room = (
                MAX_CHAIN_BYTES
                * len(self._ladders)
                // (ensemble.chains.spins.nbytes + ensemble.chains.energies.nbytes)
            )
            ladders, sources = fill_gaps(self._ladders, ensemble.energies().mean(axis=(1, 2)).T, room)
            if len(ladders) > len(self._ladders):
                self._ladders = ladders
                ensemble.add_temperatures(ladders, sources)
        yield from super().prepare_round(ensemble, is_assisted)
        if is_assisted:
            self._bounds = np.maximum(self._bounds, (yield from self.search.lower_bounds()))

    def run_round(self, ensemble: Ensemble) -> Slices[dict[str, Any]]:
        ensemble.chains.spins[:, :, -1] = 0
        verdict = yield from super().run_round(ensemble)
        blocks, lanes = ensemble.places(self.effort.chains)
        renewed = ensemble.chains.spins[blocks, -1, -1, lanes] > 0
        # A row has too few ladders to be held to the share, but none may be far below it.
        if verdict["converged"] and (renewed.mean() < _RENEWED_SHARE or renewed.mean(axis=1).min() < 0.5):
            verdict["converged"] = False
        if self.window.snapshots:
            log_ratio, error = _bridge(ensemble.energies(), self._ladders)
            self._estimate = log_z, error = self.task.size * math.log(2) + log_ratio, error
            too_low = log_z + _LEEWAY * error + _ROUNDING * (1 + np.abs(log_z)) < self._bounds
            self._is_too_low = bool(too_low.any())
            if self._is_too_low:
                self.alarms |= too_low
                verdict |= {"converged": False, "unconverged_rows": int(self.alarms.sum())}
        return verdict | {"renewed": float(renewed.mean()), "temperatures": len(self._ladders)}

    def describe_failure(self) -> str:
        if self._is_too_low:
            return "its estimate of ln Z is below a lower bound, so it has missed a basin"
        renewed = f"{self.verdict['renewed']:.0%} of its states came down from the hottest temperature"
        return f"{super().describe_failure()}, and {renewed}"

    def draws(self) -> Draws:
        draws = super().draws()
        if self._estimate:
            draws.log_z, draws.log_z_error = self._estimate
        return draws
