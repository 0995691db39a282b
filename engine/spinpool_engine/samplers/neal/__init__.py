"""D-Wave's neal."""

from spinpool_engine.monte_carlo.effort import Method

METHOD = Method("neal", "Use `auto`", default_updates=2**31, has_free_lanes=False)
SAMPLER = METHOD.sampler("D-Wave's neal, with Gibbs updates at `beta`.", f"{__name__}.run:NealRun")
