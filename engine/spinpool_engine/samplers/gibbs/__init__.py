"""Gibbs sampling."""

from spinpool_engine.monte_carlo.effort import Method

METHOD = Method("gibbs", "Use `tempering` or `auto`", default_updates=2**36)
SAMPLER = METHOD.sampler("Vectorised Gibbs sampling on any graph.", f"{__name__}.run:GibbsRun")
