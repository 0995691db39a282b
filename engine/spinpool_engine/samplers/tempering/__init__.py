"""Parallel tempering."""

from spinpool_engine.monte_carlo.effort import Method

METHOD = Method(
    "tempering",
    "lower beta, use `solve` if you only need low energies",
    default_updates=2**36,
    has_ladders=True,
)
SAMPLER = METHOD.sampler(
    "Parallel tempering: Monte Carlo at several temperatures at once, for problems that are cold or have "
    "many basins. It also estimates ln Z.",
    f"{__name__}.run:TemperingRun",
)
