"""Boltzmann-machine parameters, and the QUBO problem that they stand for."""

import math
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from spinpool.model import limits
from spinpool.model.arrays import Floats, Matrices, Vectors, require
from spinpool.model.errors import InvalidRequest
from spinpool.model.matrices import nonzero_terms, split_layer
from spinpool.model.problem import Problem, broadcast_batch, check_size
from spinpool.model.strict import StrictModel


def _join(parts: list[Floats], what: str) -> Floats:
    batch = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
    count = math.prod(batch) * sum(part.shape[-1] for part in parts)
    check_size(count, limits.MAX_BATCH_FIELDS, f"rows x {what}", "W")
    return np.concatenate([np.broadcast_to(part, (*batch, part.shape[-1])) for part in parts], axis=-1)


class Model(StrictModel):
    """A machine of 0/1 units with `E(v, h) = -v'Wh - h'Uh - v'Lv`. Leading axes broadcast."""

    W: Matrices = Field(description="Visible-to-hidden weights, `[..., V, H]`.")
    U: Matrices | None = Field(
        default=None,
        description="The hidden units' couplings, `[..., H, H]`, with their biases on the diagonal.",
    )
    L: Matrices | None = Field(
        default=None,
        description="The visible units' couplings, `[..., V, V]`, with their biases on the diagonal.",
    )
    visible: Vectors | None = Field(
        default=None,
        description="0/1 rows `[..., V]` to sample the hidden units for. "
        "Without it, visible and hidden units are sampled together, in that order.",
    )

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if self.W.ndim < 2:
            raise InvalidRequest(f"must be a [visible, hidden] matrix, not shape {self.W.shape}", field="W")
        seen, hidden = self.W.shape[-2:]
        check_size(seen + hidden, limits.MAX_VARIABLES, "units", "W")
        leading = {"W": self.W.shape[:-2]}
        for name, tail in {"U": (hidden, hidden), "L": (seen, seen), "visible": (seen,)}.items():
            if (array := getattr(self, name)) is not None:
                if array.shape[-len(tail) :] != tail:
                    cause = f"must end in shape {tail} to match W {self.W.shape}, not {array.shape}"
                    raise InvalidRequest(cause, field=name)
                leading[name] = array.shape[: -len(tail)]
        rows = math.prod(broadcast_batch(leading))
        check_size(rows * max(seen, hidden), limits.MAX_BATCH_FIELDS, "rows x units", "W")
        if self.visible is not None:
            require((self.visible == 0) | (self.visible == 1), self.visible, "must be 0 or 1", "visible")
        return self

    def to_problem(self) -> Problem:
        """The QUBO whose energies are `E(v, h)`, over the units that are sampled."""
        terms = self._joint() if self.visible is None else self._given(self.visible)
        try:
            return Problem.parse({"vartype": "BINARY", **terms})
        except InvalidRequest as error:
            raise type(error)(f"in the QUBO that it stands for, {error}", field="model") from None

    def _given(self, visible: Floats) -> dict[str, np.ndarray]:
        biases, edges, couplings = split_layer(self.U, self.W.shape[-1])
        rows = visible[..., None, :]
        offset = 0.0 if self.L is None else ((rows @ self.L) * rows).sum(axis=(-1, -2))
        fields = (rows @ self.W)[..., 0, :] + biases
        return {"h": -fields, "edges": edges, "J": -couplings, "offset": np.asarray(-offset)}

    def _joint(self) -> dict[str, np.ndarray]:
        seen, hidden = self.W.shape[-2:]
        visible_biases, visible_edges, visible_couplings = split_layer(self.L, seen)
        hidden_biases, hidden_edges, hidden_couplings = split_layer(self.U, hidden)
        h = -_join([visible_biases, hidden_biases], "units")
        if not (len(visible_edges) or len(hidden_edges)):
            return {"h": h, "W": -self.W}
        across, weights = nonzero_terms(self.W)
        return {
            "h": h,
            "edges": np.concatenate([visible_edges, across + np.array([0, seen]), hidden_edges + seen]),
            "J": -_join([visible_couplings, weights, hidden_couplings], "couplings"),
        }
