"""Markov chains that go on from one job to the next, on whichever samplers have chains."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from spinpool.learn.sampling import Sampler, next_seed
from spinpool.model.errors import InvalidRequest
from spinpool.model.result import Result

_BRIEF_SWEEPS = 40


def follows_boltzmann(result: Result) -> bool:
    """Whether the samples follow the Boltzmann distribution at beta 1, which a device's need not."""
    return getattr(result, "guarantee", None) in ("exact", "mcmc") and result.beta == 1


class Chains:
    """Sends a loop's jobs, each a few sweeps long. An exact sampler or a QPU gives fresh samples instead.

    Attributes:
        settings: What the jobs so far have shown about the pool. Give it to the next `Chains` of the loop.
    """

    def __init__(
        self, rng: np.random.Generator, pool: Sampler, settings: Mapping[str, Any] = {}, vartype: str = "SPIN"
    ) -> None:
        self._rng, self._pool, self._vartype, self.settings = rng, pool, vartype, dict(settings)

    def sample(self, terms: tuple[Any, ...], sweeps: int, states: Any = None, **more: Any) -> Result:
        """`pool.sample(*terms, **more)`, as `sweeps` sweeps from `states`, or else from random ones."""
        more = {"vartype": self._vartype, "seed": next_seed(self._rng), "options": {}, **more}
        # Every sampler with chains takes the first of these, so an error there means that it has none.
        chains = {"max_sweeps": None, "num_sweeps": sweeps, "initial_states": states}
        if not self.settings.get("has_chains", True):
            return cast(Result, self._pool.sample(*terms, **more))
        if "sampler" in self.settings:
            more["sampler"] = self.settings["sampler"]
        options: dict[str, Any] = more["options"] | chains | self.settings.get("options", {})
        try:
            result = cast(Result, self._pool.sample(*terms, **more | {"options": options}))
        except InvalidRequest as error:
            if error.field != "options.max_sweeps":
                raise
            self.settings["has_chains"] = False
            return cast(Result, self._pool.sample(*terms, **more))
        # Left to choose, the pool may spend seconds on exact draws where a few sweeps will do.
        if getattr(result, "settings", {}).get("sampler") == "auto" and result.sampler == "exact":
            self.settings["sampler"] = "gibbs"
        if getattr(result, "diagnostics", {}).get("engine") == "exact":
            self.settings["options"] = {"engine": "gibbs"}
        return result

    def advance(self, terms: tuple[Any, ...], states: np.ndarray, sweeps: int, **options: Any) -> Result:
        """One read for each of `states[..., reads, N]`."""
        return self.sample(terms, sweeps, states, num_reads=states.shape[-2], options=options)


class BriefSampler:
    """The pool, for seeded calls where a run that proved its convergence would cost more than it is worth."""

    def __init__(self, pool: Sampler) -> None:
        self._chains = Chains(np.random.default_rng(0), pool)

    def sample(self, *terms: Any, **settings: Any) -> Result:
        return self._chains.sample(terms, _BRIEF_SWEEPS, **settings)
