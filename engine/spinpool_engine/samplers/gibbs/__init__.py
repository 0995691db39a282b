"""Gibbs sampling."""

from spinpool_engine.monte_carlo.effort import Method

METHOD = Method("gibbs", "use the sampler `auto` or `tempering`", default_updates=2**36)
SAMPLER = METHOD.sampler(
    "Monte Carlo at one temperature, on any graph (Gibbs sampling).", f"{__name__}.run:GibbsRun"
)
