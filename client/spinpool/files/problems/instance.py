"""A problem from a file, with the file's own names for its variables."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from spinpool.model.arrays import Floats, Indices
from spinpool.model.errors import InvalidRequest
from spinpool.model.problem import Problem, Vartype

Format = Literal[
    "maxcut",
    "biqmac",
    "qubist",
    "orlib",
    "qbsolv",
    "dimacs",
    "ising",
    "matrix",
    "mtx",
    "lp",
    "bqpjson",
    "uai",
    "dimod",
]


@dataclass(frozen=True, eq=False)
class Instance:
    r"""A problem that `read` found in a file. Sample it with `pool.sample(**instance.terms)`.

    Attributes:
        format: The name of the file's format.
        labels: The file's own name for each variable. Column `i` of the samples is `labels[i]`.
        h: The field on each variable, with shape `[N]`.
        edges: The pairs of coupled variables, as positions in `labels`, with shape `[E, 2]`.
        J: The coupling on each edge, with shape `[E]`.
        vartype: `"SPIN"` or `"BINARY"`.
        offset: A constant that is added to every energy.
        is_negated: True if the file's objective is to be maximised. The energy is then minus that objective.

    Examples:
        >>> from pathlib import Path
        >>> import spinpool
        >>> _ = Path("triangle.mc").write_text("3 3\n1 2 1\n2 3 2\n1 3 4\n")  # a max-cut problem
        >>> problem = spinpool.read("triangle.mc")
        >>> best = spinpool.solve(spinpool.Engine(), **problem.terms)
        >>> print(list(problem.labels), problem.cut(best.energy))
        [1, 2, 3] 6.0
    """

    format: str
    labels: Sequence[Hashable]
    h: Floats
    edges: Indices
    J: Floats
    vartype: Vartype = "SPIN"
    offset: float = 0.0
    is_negated: bool = False

    @property
    def terms(self) -> dict[str, Any]:
        """`h`, `edges`, `J`, `vartype` and `offset`, as keywords for `sample` or `solve`."""
        return {"h": self.h, "edges": self.edges, "J": self.J, "vartype": self.vartype, "offset": self.offset}

    def checked(self) -> Self:
        """Return this instance, or raise `InvalidRequest` if it is not a valid problem."""
        Problem.parse(self.terms)
        return self

    @property
    def is_maxcut(self) -> bool:
        """Whether the file was read as a max-cut problem."""
        return self.format in ("maxcut", "dimacs")

    def scaled(self, scale: float, offset: float) -> Self:
        """Return a copy whose objective is `scale * (objective + offset)`."""
        offset = self.offset + (-offset if self.is_negated else offset)
        return replace(self, h=scale * self.h, J=scale * self.J, offset=scale * offset)

    def negated(self) -> Self:
        """Return a copy with every term negated. Raises `InvalidRequest` for a max-cut problem."""
        if self.is_maxcut:
            raise InvalidRequest("a max-cut file's lowest energy is its largest cut already; drop --maximize")
        return replace(self, h=-self.h, J=-self.J, offset=-self.offset, is_negated=not self.is_negated)

    def cut(self, energies: Any) -> Any:
        """Convert energies of a max-cut problem to cuts.

        Args:
            energies: One energy, or an array of them.

        Returns:
            For each energy, the total weight of the edges whose two spins differ.
        """
        return (self.J.sum() + self.offset - np.asarray(energies)) / 2

    def to_bqm(self) -> Any:
        """Return the problem as a `dimod.BinaryQuadraticModel` with the file's labels. It needs dimod."""
        import dimod

        loops = self.edges[:, 0] == self.edges[:, 1]  # only max-cut has any, and there they are constants
        quadratic, offset = (*self.edges[~loops].T, self.J[~loops]), self.offset + self.J[loops].sum()
        return dimod.BQM.from_numpy_vectors(
            self.h, quadratic, offset, self.vartype, variable_order=list(self.labels)
        )
