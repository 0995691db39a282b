"""Gibbs sampling from random starts, 64 chains to a vector."""

from collections.abc import Generator

from spinpool_engine.monte_carlo.ensemble import Ensemble, VectorEnsemble
from spinpool_engine.monte_carlo.rounds import MonteCarloRun


class GibbsRun(MonteCarloRun):
    name, advice = "gibbs", "Use `tempering` or `auto`"

    def make_ensemble(self) -> Generator[None, None, Ensemble]:
        yield from ()
        return VectorEnsemble(self.task, self.effort, snapshots=self.window.snapshots)
