"""A batch of Ising or QUBO problems on one graph, whose couplings are sparse, dense or bipartite."""

import math
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from spinpool.model import limits
from spinpool.model.arrays import Couplings, Edges, Floats, Matrices, Scalars, Vectors, require
from spinpool.model.caching import cached_property
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.matrices import nonzero_terms, split_layer
from spinpool.model.strict import StrictModel

Vartype = Literal["SPIN", "BINARY"]


def check_size(count: int, limit: int, what: str, field: str, advice: str = "split the job") -> None:
    if count > limit:
        raise TooLarge(f"{count:,} {what} is over the limit of {limit:,}; {advice}", field=field)


def broadcast_batch(leading: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    """The batch shape that the leading axes of several named arrays broadcast to."""
    batch: tuple[int, ...] = ()
    for name, shape in leading.items():
        if len(shape) > limits.MAX_BATCH_AXES:
            cause = f"has {len(shape)} batch axes; at most {limits.MAX_BATCH_AXES} are allowed"
            raise InvalidRequest(cause, field=name)
        if 0 in shape:
            raise InvalidRequest(f"has no rows: its batch axes are {shape}", field=name)
        try:
            batch = np.broadcast_shapes(batch, shape) if batch and shape else batch or shape
        except ValueError:
            shapes = ", ".join(f"{other} {axes}" for other, axes in leading.items() if axes)
            raise InvalidRequest(f"batch axes do not broadcast: {shapes}", field=name) from None
        check_size(math.prod(batch), limits.MAX_ROWS, "rows", name)
    return batch


class Problem(StrictModel):
    """`E(s) = offset + h.s + couplings`, where the couplings take one of three forms.

    Sparse, with `edges` and `J`: `sum_k J[k] s[edges[k][0]] s[edges[k][1]]`. Dense, with a matrix `J` and no
    edges: `s'Js`. Bipartite, with `W` alone: `s[:V]' W s[V:]`. Up to two leading axes of `h`, `J`, `W` and
    `offset` broadcast into a batch.
    """

    vartype: Vartype = Field(default="SPIN", description="`SPIN` is -1/+1, `BINARY` is 0/1.")
    h: Vectors = Field(description="The field on each of the N variables, `[..., N]`.")
    edges: Edges = Field(
        default_factory=lambda: np.zeros((0, 2), np.int64),
        description="Pairs of variables, `[E, 2]`. Repeated and reversed pairs add up.",
    )
    J: Couplings = Field(
        default_factory=lambda: np.zeros(0),
        description="The coupling on each edge, `[..., E]`; or, with no edges, a matrix `[..., N, N]`.",
    )
    W: Matrices | None = Field(
        default=None, description="`[..., V, N - V]`: couples the first V variables to the others."
    )
    offset: Scalars = Field(
        default_factory=lambda: np.zeros(()),
        description="A constant that is added to every energy. The default is 0.",
    )

    @property
    def num_variables(self) -> int:
        return self.h.shape[-1]

    @property
    def form(self) -> Literal["sparse", "dense", "bipartite"]:
        if self.W is not None:
            return "bipartite"
        return "dense" if self.J.ndim > 1 and self.J.shape[-1] and not len(self.edges) else "sparse"

    @property
    def couplings(self) -> Floats:
        return self.J if self.W is None else self.W

    @property
    def coupling_axes(self) -> tuple[int, ...]:
        return self.couplings.shape[: -1 if self.form == "sparse" else -2]

    @cached_property
    def batch_shape(self) -> tuple[int, ...]:
        name = "J" if self.W is None else "W"
        return broadcast_batch(
            {"h": self.h.shape[:-1], name: self.coupling_axes, "offset": self.offset.shape}
        )

    @property
    def num_rows(self) -> int:
        return math.prod(self.batch_shape)

    @property
    def sparse(self) -> "Problem":
        """The same problem with edges. A matrix gives the pairs i < j that it couples, row by row."""
        return self if self.form == "sparse" else self._with_edges

    @cached_property
    def _with_edges(self) -> "Problem":
        h, offset = self.h, self.offset
        if self.W is not None:
            edges, J = nonzero_terms(self.W)
            edges[:, 1] += self.W.shape[-2]
        else:
            diagonal, edges, J = split_layer(self.J, self.num_variables)
            h, offset = self.with_diagonal(diagonal)
        return Problem.model_construct(vartype=self.vartype, h=h, edges=edges, J=J, offset=offset)

    def with_diagonal(self, diagonal: Floats) -> tuple[Floats, Floats]:
        """`h` and `offset`, with a matrix's diagonal added to the one that it belongs to."""
        broadcast_batch({"h": self.h.shape[:-1], "J": diagonal.shape[:-1], "offset": self.offset.shape})
        if self.vartype == "BINARY":
            return self.h + diagonal, self.offset
        return self.h, np.asarray(self.offset + diagonal.sum(axis=-1))

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        for name, owner in {"h": "variable", "J": "edge"}.items():
            if getattr(self, name).ndim == 0:
                raise InvalidRequest(f"must be a list, not one number; give one for each {owner}", field=name)
        check_size(self.num_variables, limits.MAX_VARIABLES, "variables", "h")
        if self.W is not None:
            self._check_bipartite(self.W)
        elif self.form == "dense":
            self._check_dense()
        else:
            self._check_sparse()
        check_size(self.num_rows * self.num_variables, limits.MAX_BATCH_FIELDS, "rows x variables", "h")
        return self

    def _check_sparse(self) -> None:
        size, edges = self.num_variables, self.edges
        check_size(len(edges), limits.MAX_EDGES, "edges", "edges")
        if self.J.shape[-1] != len(edges):
            cause = f"needs one coupling per edge: {self.J.shape[-1]} given for {len(edges)} edges"
            raise InvalidRequest(cause, field="J")
        if len(edges) and edges.view(np.uint64).max() >= size:  # a negative index reads as a huge one
            in_range = (edges >= 0) & (edges < size)
            rule = f"is out of range: must index one of the {size} variables of h"
            if self.h.ndim > 1:
                rule += f" (its shape {self.h.shape} makes it a batch; flatten it if it is one problem)"
            require(in_range, edges, rule, "edges")

    def _check_dense(self) -> None:
        size = self.num_variables
        if self.J.shape[-2:] != (size, size):
            cause = f"with no edges, must be a matrix that ends in shape {(size, size)}, not {self.J.shape}"
            raise InvalidRequest(cause, field="J")
        if size * (size - 1) // 2 > limits.MAX_EDGES:
            cause = f"a dense matrix of {size:,} variables stands for over {limits.MAX_EDGES:,} edges"
            raise TooLarge(f"{cause}; give edges, or a scipy.sparse matrix", field="J")

    def _check_bipartite(self, W: Floats) -> None:
        if len(self.edges) or self.J.size:
            raise InvalidRequest("takes the place of `edges` and `J`; give one or the other", field="W")
        if W.ndim < 2 or sum(W.shape[-2:]) != self.num_variables:
            cause = f"must be a matrix whose two sides add up to the {self.num_variables} variables of h"
            raise InvalidRequest(f"{cause}, not {W.shape}", field="W")
        if W.size > limits.MAX_EDGES:
            used = np.count_nonzero(W.any(axis=tuple(range(W.ndim - 2))))
            check_size(int(used), limits.MAX_EDGES, "edges", "W")
