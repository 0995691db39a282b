"""Looks for a problem's lowest energy."""

import math
from typing import NamedTuple

from numpy.typing import ArrayLike

from spinpool.model.arguments import problem_terms
from spinpool.model.arrays import Spins
from spinpool.model.errors import InvalidRequest
from spinpool.model.problem import Problem, Vartype
from spinpool.model.result import Result, constraints_met, is_feasible
from spinpool.model.sampling import Sampling

_READS = 16


class Solution(NamedTuple):
    energy: float
    sample: Spins
    is_optimal: bool  # proven, to 1e-8 of the sum of all the biases' sizes
    result: Result  # the lowest states that were found, and how the search went

    @property
    def is_feasible(self) -> bool | None:
        """Whether it meets the constraints that were found among the problem's terms; None if none were."""
        return is_feasible(self.result.diagnostics)

    @property
    def was_stopped(self) -> bool:
        """By Ctrl-C."""
        return self.result.diagnostics["stopped"]

    def __str__(self) -> str:
        proof = "It is proven optimal." if self.is_optimal else "It is not proven optimal."
        ending = "The search was stopped early." if self.was_stopped else ""
        parts = proof, constraints_met(self.result.diagnostics), ending
        return f"The lowest energy found is {self.energy:.10g}. {' '.join(filter(None, parts))}"

    def __repr__(self) -> str:
        return f"<Solution: {self}>"


def solve(
    pool: Sampling,
    h: ArrayLike,
    edges: ArrayLike = (),
    J: ArrayLike = (),
    *,
    vartype: Vartype = "SPIN",
    offset: float = 0.0,
    seed: int | None = None,
    time_limit: float | None = None,
    effort: float = 1.0,
    label: str | None = None,
) -> Solution:
    """Look for the lowest energy of one problem, which is given as it is to `pool.sample`.

    It settles what it can exactly, and shares the time among annealing, tabu search and moves that keep
    constraints. Ctrl-C ends the search, and returns the best so far.

    Args:
        pool: A `Client` or an `Engine`.
        seed: With no `time_limit`, it fixes the outcome.
        time_limit: Seconds to search. Only a proof ends the search sooner.
        effort: With no `time_limit`, times the usual most work, of some ten seconds. The search ends sooner
            if its runs keep finding the same energy.
        label: Names its job on a pool.

    Returns:
        The lowest `energy` found, its `sample`, whether that `is_optimal` by proof, and whether it
        `is_feasible`.

    Raises:
        InvalidRequest: An argument is wrong, or the problem is a batch.

    Example:
        >>> solve(spinpool.Engine(), [0, 0], J=[[-1, 3], [0, -2]], vartype="BINARY").energy
        -2.0
    """
    if Problem.parse(problem_terms(h, edges, J, vartype, offset)["problem"]).batch_shape:
        raise InvalidRequest("solve takes one problem, not a batch")
    if not 0 < effort < math.inf:
        raise InvalidRequest(f"must be a finite number above 0, not {effort}", field="effort")
    options = {"time_limit": time_limit, "effort": effort}
    result = pool.sample(
        h,
        edges,
        J,
        vartype=vartype,
        offset=offset,
        sampler="solve",
        num_reads=_READS,
        seed=seed,
        label=label,
        options=options,
    )
    return Solution(float(result.energies[0]), result.samples[0], result.diagnostics["is_optimal"], result)
