"""A batch of Ising or QUBO problems on one graph."""

import math
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from spinpool.model import limits
from spinpool.model.arrays import Edges, Scalars, Vectors, require
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.strict import StrictModel

Vartype = Literal["SPIN", "BINARY"]


def check_size(count: int, limit: int, what: str, field: str) -> None:
    if count > limit:
        raise TooLarge(f"{count:,} {what} is over the limit of {limit:,}; split the job", field=field)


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
    """`E(s) = offset + sum_i h[i] s[i] + sum_k J[k] s[edges[k][0]] s[edges[k][1]]`.

    Up to two leading axes of `h`, `J` and `offset` broadcast into a batch.
    """

    vartype: Vartype = Field(default="SPIN", description="`SPIN` is -1/+1, `BINARY` is 0/1.")
    h: Vectors = Field(description="Linear biases, `[..., N]`.")
    edges: Edges = Field(
        default_factory=lambda: np.zeros((0, 2), np.int64),
        description="Pairs of variables, `[E, 2]`. Repeated and reversed pairs add up.",
    )
    J: Vectors = Field(default_factory=lambda: np.zeros(0), description="Couplings, `[..., E]`.")
    offset: Scalars = Field(default_factory=lambda: np.zeros(()), description="A constant, 0 by default.")

    @property
    def num_variables(self) -> int:
        return self.h.shape[-1]

    @cached_property
    def batch_shape(self) -> tuple[int, ...]:
        return broadcast_batch({"h": self.h.shape[:-1], "J": self.J.shape[:-1], "offset": self.offset.shape})

    @property
    def num_rows(self) -> int:
        return math.prod(self.batch_shape)

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        for name in ("h", "J"):
            if getattr(self, name).ndim == 0:
                raise InvalidRequest("must be a list, not one number", field=name)
        size, edges = self.num_variables, self.edges
        check_size(size, limits.MAX_VARIABLES, "variables", "h")
        check_size(len(edges), limits.MAX_EDGES, "edges", "edges")
        if self.J.shape[-1] != len(edges):
            cause = f"needs one coupling per edge: {self.J.shape[-1]} given for {len(edges)} edges"
            raise InvalidRequest(cause, field="J")
        in_range = (edges >= 0) & (edges < size)
        require(in_range, edges, f"is out of range: must index one of the {size} variables of h", "edges")
        check_size(self.num_rows * size, limits.MAX_BATCH_FIELDS, "rows x variables", "h")
        return self
