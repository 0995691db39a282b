"""Gibbs sampling from random starts, 64 chains to a vector."""

from spinpool_engine.monte_carlo.ensemble import Ensemble, VectorEnsemble
from spinpool_engine.monte_carlo.rounds import MonteCarloRun
from spinpool_engine.samplers.gibbs import METHOD
from spinpool_engine.slices import Slices


class GibbsRun(MonteCarloRun):
    method, may_flip_clusters = METHOD, True

    def make_ensemble(self) -> Slices[Ensemble]:
        yield from ()
        return VectorEnsemble(self.task, self.effort, snapshots=self.window.snapshots)
