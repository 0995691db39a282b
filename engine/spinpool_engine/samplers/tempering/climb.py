"""Chains that swap their states along one ladder."""

import math

import numpy as np

from spinpool.model.arrays import Floats, Indices
from spinpool_engine.monte_carlo.effort import MAX_CHAIN_BYTES
from spinpool_engine.monte_carlo.ensemble import Ensemble, VectorEnsemble
from spinpool_engine.monte_carlo.rounds import MonteCarloRun
from spinpool_engine.samplers.tempering import METHOD
from spinpool_engine.samplers.tempering.ladder import Ladder, fill_gaps
from spinpool_engine.slices import Slices

_SWEEPS_TO_JUDGE_A_LADDER = 256


class Climb(MonteCarloRun):
    method = METHOD
    ladder: Ladder | None = None
    source: tuple[Ensemble, Indices, int, int] | None = None  # of its first states, as `start_from` takes it
    time_for_moves = 0.0  # those of its source, as `take_moves` takes it

    def lay_out(self) -> Slices[None]:
        yield from ()

    def make_ensemble(self) -> Slices[Ensemble]:
        if self.ladder is None:
            yield from self.lay_out()
        assert self.ladder is not None
        count, snapshots = len(self.ladder.scales), self.window.snapshots
        ensemble = VectorEnsemble(self.task, self.effort, temperatures=count, snapshots=snapshots)
        ensemble.set_ladders(self.ladder.scales)
        ensemble.read_at(self.ladder.levels, self.ladder.renewal)
        if not self.source:
            return ensemble
        ensemble.start_from(*self.source)
        source, rows, *_ = self.source
        if moves := source.moves:  # without them, a basin that only they lead to could be lost unnoticed
            own = moves._replace(keys=moves.keys[rows], firsts=moves.firsts[rows], rates=moves.rates[rows])
            ensemble.take_moves(own, self.time_for_moves)
            ensemble.watch(self.search.partners.table)
        return ensemble

    def needs_assistance(self, ensemble: Ensemble) -> bool:
        return ensemble.sweeps >= _SWEEPS_TO_JUDGE_A_LADDER and super().needs_assistance(ensemble)

    def prepare_round(self, ensemble: Ensemble, is_assisted: bool) -> Slices[None]:
        assert isinstance(ensemble, VectorEnsemble) and self.ladder is not None
        if ensemble.sweeps >= _SWEEPS_TO_JUDGE_A_LADDER:
            count, chains = len(self.ladder.scales), ensemble.chains
            room = int(
                MAX_CHAIN_BYTES * count / (chains.spins.nbytes + chains.energies.nbytes) / self.widening
            )
            self.ladder, sources = fill_gaps(self.ladder, ensemble.energies().mean(axis=(1, 2)).T, room)
            if len(sources) > count:
                ensemble.add_temperatures(self.ladder.scales, sources, self.ladder.levels)
        yield from super().prepare_round(ensemble, is_assisted)

    def bridge(self, levels: Indices) -> tuple[Floats, Floats]:
        """`[levels, rows]`: ln(Z there / Z at the top), and its standard error, from independent ladders.

        Neighbouring temperatures are each reweighted to their midpoint.
        """
        assert self.ensemble is not None and self.ladder is not None
        energies = self.ensemble.energies()
        totals, influences = (
            np.zeros((energies.shape[-1], len(energies))),
            np.zeros((energies.shape[-1], *energies.shape[:2])),
        )
        for hot, half_gap in enumerate(np.diff(self.ladder.scales, axis=0)[:, :, None, None] / 2):
            for sign, level in ((1, hot), (-1, hot + 1)):
                exponents = -sign * half_gap * energies[..., level]
                peak = exponents.max(axis=(1, 2), keepdims=True)
                by_ladder = np.exp(exponents - peak).mean(axis=2)
                mean = by_ladder.mean(axis=1, keepdims=True)
                totals[hot + 1] += sign * (np.log(mean[:, 0]) + peak[:, 0, 0])
                influences[hot + 1] += sign * by_ladder / mean
        totals, influences = (values.cumsum(axis=0)[levels] for values in (totals, influences))
        return totals, influences.std(axis=2, ddof=1) / math.sqrt(energies.shape[1])

    @property
    def temperatures(self) -> int:
        return len(self.ladder.scales) if self.ladder else 0

    @property
    def updates_per_sweep(self) -> int:
        return self.effort.lanes(self.task.rows) * self.temperatures * (self.task.size + 1)
