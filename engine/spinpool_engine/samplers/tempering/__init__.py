"""Parallel tempering."""

from spinpool_engine.monte_carlo.effort import Method

METHOD = Method(
    "tempering", "Lower beta, use `anneal` if low energies will do", default_updates=2**36, has_ladders=True
)
SAMPLER = METHOD.sampler(
    "Parallel tempering for cold or many-moded problems. Estimates ln Z.", f"{__name__}.run:TemperingRun"
)
