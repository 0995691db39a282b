"""Keeps Monte Carlo cheap during training: a fixed number of sweeps, checked from time to time."""

import warnings
from typing import Any, NamedTuple

from spinpool.learn.sampling import Samples

CHECK_EVERY = 50  # steps
# Showing convergence takes a run of some sixty autocorrelation times. Reaching it takes far fewer.
_SHARE_OF_CHECKED_RUN = 4


class Effort(NamedTuple):
    """What the last check found. It stays empty on samplers that do not sweep."""

    sampler: str | None = None
    sweeps: int | None = None

    def settings(self, step: int) -> dict[str, Any]:
        """A check runs with the sampler's defaults, which converge or raise `NotConverged`."""
        if self.sweeps is None or step % CHECK_EVERY == 0:
            return {}
        return {"sampler": self.sampler, "options": {"num_sweeps": self.sweeps}}

    def after(self, step: int, result: Samples) -> "Effort":
        if step % CHECK_EVERY:
            return self
        diagnostics = getattr(result, "diagnostics", {})
        if "converged" not in diagnostics:
            return Effort()
        if diagnostics["converged"] is False:  # possible only where the caller set the effort
            warnings.warn(f"at step {step} the sampler did not mix; give it more sweeps", stacklevel=3)
        return Effort(
            getattr(result, "sampler", None), max(diagnostics["num_sweeps"] // _SHARE_OF_CHECKED_RUN, 1)
        )
