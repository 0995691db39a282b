"""Keeps Monte Carlo cheap during training: a fixed number of sweeps, while a check vouches for it."""

import warnings
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from spinpool.learn.sampling import Sampler, Samples, is_named
from spinpool.model.arrays import Floats, Indices

CHECK_EVERY = 50  # steps
# Showing convergence takes a run of some sixty autocorrelation times. Reaching it takes far fewer.
_SHARE_OF_CHECKED_RUN = 4
_LONGEST_PROBE = 4096  # sweeps
_GROWTH, _SLACK = 1.1, 0.2  # couplings that outgrow their check by this factor and this much get a new one

# For each graph that needs Monte Carlo, the `strength` of its couplings at its last check, and any settings
# that this led to. States and their checkpoints hold it as `effort`.
Tuning = Mapping[str, dict[str, Any]]
UNTUNED: Tuning = MappingProxyType({})


def _at_units(values: Floats, edges: Indices, size: int) -> np.ndarray:
    return np.bincount(edges.ravel(), values.repeat(2), size)


def _strongest(J: Floats, edges: Indices, size: int) -> tuple[Floats, float]:
    """The batch's strongest row of couplings, and the most that they add up to at one unit."""
    rows = J.reshape(-1, len(edges)) if len(edges) else np.zeros((1, 0))
    row = rows[np.abs(rows).sum(axis=1).argmax()]
    return row, float(_at_units(np.abs(row), edges, size).max(initial=0))


def _plain_sweeps(result: Samples) -> int:
    """How many it took to converge; 0 if it took more than sweeps, which a fixed run would lack."""
    found = getattr(result, "diagnostics", {})
    is_plain = found.get("adaptive") and not found["assisted"] and found.get("engine") != "tempering"
    return found["num_sweeps"] if is_plain and found["converged"] else 0


class TunedSampler:
    """The pool, for one step on 0/1 units. A check is a default run, which converges or raises."""

    def __init__(self, pool: Sampler, effort: Tuning, step: int) -> None:
        self._pool, self._step, self.is_named = pool, step, is_named(pool)
        self.effort = dict(effort) if step % CHECK_EVERY else {}

    def sample(self, h: Any, edges: Any, J: Any, *args: Any, **settings: Any) -> Samples:
        size, graph = h.shape[-1], f"{h.shape[-1]} units, {len(edges)} edges"
        if tuned := dict(self.effort.get(graph, {})):
            limit = _GROWTH * tuned.pop("strength", -np.inf) + _SLACK  # a checkpoint may have none
            if _strongest(J, edges, size)[1] <= limit:
                return self._pool.sample(h, edges, J, *args, **settings | tuned)

        result = self._pool.sample(h, edges, J, *args, **settings)
        if "converged" not in (diagnostics := getattr(result, "diagnostics", {})):  # it has no sweeps to tune
            self.effort.pop(graph, None)
            return result
        if diagnostics["converged"] is False:  # only if the caller allowed it
            warnings.warn(
                f"in step {self._step} the chains did not converge; give the sampler more sweeps",
                stacklevel=4,
            )
        row, strength = _strongest(J, edges, size)
        self.effort[graph] = {"strength": strength} | self._tune(result, size, edges, row, settings)
        return result

    def _tune(
        self, result: Any, size: int, edges: Indices, J: Floats, settings: dict[str, Any]
    ) -> dict[str, Any]:
        """Later steps have other fields, so the couplings are also tried with the hardest: those that favour
        neither value of any unit."""
        if not (sweeps := _plain_sweeps(result)):
            return {}
        options: dict[str, Any] = {"best_effort": True, "max_sweeps": max(_LONGEST_PROBE, sweeps)}
        if result.diagnostics.get("engine") == "gibbs":
            options["engine"] = "gibbs"  # for one row, the emulator might sample exactly
        probe = settings | {"sampler": result.sampler, "options": options, "num_reads": 1}
        if not (
            hardest := _plain_sweeps(self._pool.sample(-_at_units(J, edges, size) / 2, edges, J, **probe))
        ):
            return {}
        fixed = {"num_sweeps": max(sweeps, hardest) // _SHARE_OF_CHECKED_RUN, "max_sweeps": None}
        return {"sampler": result.sampler, "options": fixed}
