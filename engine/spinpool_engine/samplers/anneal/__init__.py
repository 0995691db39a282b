"""Simulated annealing."""

from spinpool_engine.monte_carlo.effort import CHAIN_LIMITS, Effort
from spinpool_engine.options import SweepOptions
from spinpool_engine.samplers.spec import Sampler, lazily

SAMPLER = Sampler(
    "anneal",
    "heuristic",
    "A search for low energies; ignores `beta`.",
    lazily(f"{__name__}.run:AnnealRun"),
    SweepOptions,
    lambda plan: Effort(plan.request.num_reads).check(plan),
    CHAIN_LIMITS,
)
