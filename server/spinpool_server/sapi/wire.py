"""The Solver API's `qp` format for problems and answers."""

import base64
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import orjson
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from spinpool.model.arrays import Floats, Indices, Spins
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.problem import Problem

# Ocean sends up to 20 problems at once, each with at most a few parameters for every qubit.
_MOST_PROBLEMS, _MOST_VALUES = 200, 1_000_000


class Identity(BaseModel):
    name: str
    version: dict[str, str | None] | None = None


class _Terms(BaseModel):
    format: Literal["qp"]
    lin: str
    quad: str
    offset: FiniteFloat = 0


class Submission(BaseModel):
    solver: Identity
    type: Literal["ising", "qubo"]
    data: _Terms
    params: dict[str, Any] = {}
    label: str | None = Field(default=None, max_length=1024)


_SUBMISSIONS = TypeAdapter(list[Submission])


@dataclass(frozen=True, eq=False)
class Solver:
    identity: Identity
    qubits: Indices
    couplers: Indices
    properties: dict[str, Any]
    description: str = ""
    online: bool = True

    @property
    def num_qubits(self) -> int:
        return self.properties.get("num_qubits") or int(self.qubits.max()) + 1

    @cached_property
    def _all_properties(self) -> orjson.Fragment:
        graph = {"category": "qpu", "qubits": self.qubits.tolist(), "couplers": self.couplers.tolist()}
        return orjson.Fragment(
            orjson.dumps(graph | {"supported_problem_types": ["ising", "qubo"]} | self.properties)
        )

    def definition(self, *, in_full: bool = True) -> dict[str, Any]:
        state = {"identity": self.identity, "status": "ONLINE" if self.online else "OFFLINE", "avg_load": 0.0}
        return state | (
            {"description": self.description, "properties": self._all_properties} if in_full else {}
        )


def read_submissions(body: bytes | bytearray) -> list[Submission]:
    if sum(map(body.count, (b",", b"["))) > _MOST_VALUES:
        raise TooLarge(f"holds more than the limit of {_MOST_VALUES:,} values", field="body")
    try:
        listed = orjson.loads(body)
        if isinstance(listed, list) and len(listed) > _MOST_PROBLEMS:
            raise TooLarge(f"holds more than the limit of {_MOST_PROBLEMS} problems", field="body")
        return _SUBMISSIONS.validate_python(listed)
    except orjson.JSONDecodeError as error:
        raise InvalidRequest(f"is not valid JSON: {error}", field="body") from None
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidRequest(fault["msg"], field=".".join(map(str, ("body", *fault["loc"])))[:100]) from None


def _floats(text: str, count: int, field: str) -> Floats:
    try:
        if len(text) == -(-8 * count // 3) * 4:
            return np.frombuffer(base64.b64decode(text, validate=True), "<f8").reshape(count)
    except ValueError:
        pass
    raise InvalidRequest(f"must be the base64 of {count} float64 numbers", field=field)


def decode_problem(submission: Submission, solver: Solver) -> tuple[Indices, Problem]:
    """The qubits in use, and the problem over them. `lin` has NaN for the others, and `quad` skips them."""
    linear = _floats(submission.data.lin, len(solver.qubits), "data.lin")
    active = solver.qubits[~np.isnan(linear)]
    place = np.full(solver.qubits.max() + 1, -1)
    place[active] = np.arange(len(active))
    edges = place[solver.couplers]
    edges = edges[(edges[:, 0] >= 0) & (edges[:, 1] >= 0)]
    couplings = _floats(submission.data.quad, len(edges), "data.quad")
    terms = {
        "vartype": "SPIN" if submission.type == "ising" else "BINARY",
        "h": linear[~np.isnan(linear)],
        "edges": edges[couplings != 0],  # unused couplers would only make the graph wider
        "J": couplings[couplings != 0],
    }
    return active, Problem.parse(terms, field="data")


def encode_answer(
    num_qubits: int,
    active: Indices,
    samples: Spins,
    energies: Floats,
    counts: Indices | None,
    timing: dict[str, Any],
) -> dict[str, Any]:
    """`energies` leave out the problem's offset, and `timing` is in microseconds."""
    arrays = {
        "active_variables": active.astype("<i4"),
        "energies": energies.astype("<f8"),
        "num_occurrences": np.ones(len(samples), "<i4") if counts is None else counts.astype("<i4"),
        "solutions": np.packbits(samples > 0, axis=1),
    }
    encoded = {name: base64.b64encode(array.tobytes()).decode() for name, array in arrays.items()}
    return {"format": "qp", "num_variables": num_qubits, "timing": timing, **encoded}
