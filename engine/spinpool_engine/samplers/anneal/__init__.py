"""Simulated annealing."""

from spinpool_engine.monte_carlo.effort import CHAIN_LIMITS, Effort
from spinpool_engine.samplers.anneal.options import AnnealOptions
from spinpool_engine.samplers.spec import Sampler, lazily

SAMPLER = Sampler(
    "anneal",
    "heuristic",
    "Simulated annealing, which looks for low energies. It ignores `beta`, and gives no Boltzmann samples.",
    lazily(f"{__name__}.scheduled:start"),
    AnnealOptions,
    lambda plan: Effort(plan.request.num_reads).check(plan),
    CHAIN_LIMITS,
)
