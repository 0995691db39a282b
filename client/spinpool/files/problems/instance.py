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
    """`pool.sample(**instance.terms)` samples it. Column i of the samples is the file's `labels[i]`."""

    format: str
    labels: Sequence[Hashable]
    h: Floats
    edges: Indices
    J: Floats
    vartype: Vartype = "SPIN"
    offset: float = 0.0
    is_negated: bool = False  # so that its lowest energy is minus the file's maximum

    @property
    def terms(self) -> dict[str, Any]:
        return {"h": self.h, "edges": self.edges, "J": self.J, "vartype": self.vartype, "offset": self.offset}

    def checked(self) -> Self:
        Problem.parse(self.terms)
        return self

    @property
    def is_maxcut(self) -> bool:
        return self.format in ("maxcut", "dimacs")

    def scaled(self, scale: float, offset: float) -> Self:
        """With `scale * (objective + offset)` for the file's objective."""
        offset = self.offset + (-offset if self.is_negated else offset)
        return replace(self, h=scale * self.h, J=scale * self.J, offset=scale * offset)

    def negated(self) -> Self:
        if self.is_maxcut:
            raise InvalidRequest("a max-cut file's lowest energy is its largest cut already; drop --maximize")
        return replace(self, h=-self.h, J=-self.J, offset=-self.offset, is_negated=not self.is_negated)

    def cut(self, energies: Any) -> Any:
        """For max-cut: the weight of the edges between the two sides."""
        return (self.J.sum() + self.offset - np.asarray(energies)) / 2

    def to_bqm(self) -> Any:
        """As a `dimod.BinaryQuadraticModel`."""
        import dimod

        loops = self.edges[:, 0] == self.edges[:, 1]  # only max-cut has any, and there they are constants
        quadratic, offset = (*self.edges[~loops].T, self.J[~loops]), self.offset + self.J[loops].sum()
        return dimod.BQM.from_numpy_vectors(
            self.h, quadratic, offset, self.vartype, variable_order=list(self.labels)
        )
