"""Keeps Monte Carlo cheap during training: a fixed number of sweeps, checked from time to time."""

import warnings
from collections.abc import Mapping
from typing import Any

from spinpool.learn.sampling import Sampler, Samples

CHECK_EVERY = 50  # steps
# Showing convergence takes a run of some sixty autocorrelation times. Reaching it takes far fewer.
_SHARE_OF_CHECKED_RUN = 4

# For each graph, the settings that its last check led to. They are empty on samplers that do not sweep.
Effort = Mapping[str, dict[str, Any]]


class Paced:
    """The pool, for one step. A check runs with the sampler's defaults, which converge or raise."""

    def __init__(self, pool: Sampler, effort: Effort, step: int) -> None:
        self._pool, self._step = pool, step
        self.effort = dict(effort) if step % CHECK_EVERY else {}

    def sample(self, h: Any, edges: Any, J: Any, *args: Any, **settings: Any) -> Samples:
        graph = f"{h.shape[-1]} units, {len(edges)} edges"
        result = self._pool.sample(h, edges, J, *args, **settings | self.effort.get(graph, {}))
        if graph not in self.effort:
            self.effort[graph] = self._after_check(result)
        return result

    def _after_check(self, result: Samples) -> dict[str, Any]:
        diagnostics = getattr(result, "diagnostics", {})
        if "converged" not in diagnostics:
            return {}
        if diagnostics["converged"] is False:  # possible only where the caller set the effort
            warnings.warn(f"at step {self._step} the sampler did not mix; give it more sweeps", stacklevel=5)
        sweeps = max(diagnostics["num_sweeps"] // _SHARE_OF_CHECKED_RUN, 1)
        return {"sampler": getattr(result, "sampler", None), "options": {"num_sweeps": sweeps}}
