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
    """The best state that `solve` found. Printing it gives a summary in plain words.

    Attributes:
        energy: The lowest energy that was found, including the offset.
        sample: The state with that energy, as int8 with shape `[N]`.
        is_optimal: True if it is proven that no state has a lower energy, to within 1e-8 times the summed
            sizes of the fields and couplings. False only means that there is no proof.
        result: The 16 lowest distinct states that the search kept, lowest first. The last is repeated if
            there are fewer. Its `diagnostics` say how the search went.

    Examples:
        >>> import spinpool
        >>> best = spinpool.solve(spinpool.Engine(), h=[1, 0], edges=[[0, 1]], J=[-1])
        >>> print(best)
        The lowest energy found is -2. It is proven optimal.
    """

    energy: float
    sample: Spins
    is_optimal: bool
    result: Result

    @property
    def is_feasible(self) -> bool | None:
        """Whether the state meets the constraints that `solve` recognised in the penalties.

        It is None if no constraints were recognised. `solve` can only guess them from the terms, so check the
        rules that matter to you on `sample` itself.
        """
        return is_feasible(self.result.diagnostics)

    @property
    def was_stopped(self) -> bool:
        """Whether the search was ended early, for example by Ctrl-C."""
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
    h: ArrayLike | None = None,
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
    """Look for the state with the lowest energy of one Ising problem or QUBO.

    It first solves exactly whatever parts of the problem it can. It searches the rest by simulated annealing,
    by tabu search and by moves that keep constraints, and gives more time to the methods that do best. Ctrl-C
    ends the search and returns the best state so far.

    Args:
        pool: An `Engine` or a `Client`.
        h: The field on each variable, with shape `[N]`. With a matrix or a networkx graph, you may leave it
            out if there are no fields.
        edges: The pairs of coupled variables, numbered from 0, with shape `[E, 2]`; or a networkx graph.
        J: The coupling on each edge, with shape `[E]`. If you leave out `edges`, it is a matrix `[N, N]` that
            adds `s @ J @ s` to the energy.
        vartype: `"SPIN"` for variables that are -1 or +1, or `"BINARY"` for 0 or 1.
        offset: A constant that is added to every energy.
        seed: Fixes the outcome, unless you give a `time_limit`.
        time_limit: How many seconds to search for. The search ends sooner only if it proves a state optimal.
        effort: Without a `time_limit`, the search does up to about ten seconds of work, multiplied by this
            number. It ends sooner if it keeps finding the same energy.
        label: Your own name for the job on a pool.

    Returns:
        The lowest `energy` that was found, and its state as `sample`.

    Raises:
        InvalidRequest: An argument is wrong, or the problem is a batch.

    Examples:
        >>> import spinpool
        >>> Q = [[-1, 3], [0, -2]]
        >>> best = spinpool.solve(spinpool.Engine(), J=Q, vartype="BINARY")
        >>> best.energy, best.sample.tolist(), best.is_optimal
        (-2.0, [0, 1], True)
    """
    if not hasattr(pool, "sample"):
        raise InvalidRequest(
            "must be an Engine or a Client, as in solve(spinpool.Engine(), J=Q)", field="pool"
        )
    if Problem.parse(problem_terms(h, edges, J, vartype, offset)["problem"]).batch_shape:
        raise InvalidRequest(
            "solve takes one problem, not a batch, so h must have one axis and J at most two. "
            "Give a QUBO's matrix by name, as J=Q"
        )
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
