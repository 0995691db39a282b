"""The Solver API's messages, and its `qp` format for problems and answers."""

import base64
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from pydantic import BaseModel, BeforeValidator, Field, FiniteFloat, TypeAdapter, ValidationError

from spinpool.model.arrays import Floats, Indices
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.problem import Problem

# Ocean sends up to 20 problems at once, each with at most a few parameters for every qubit.
_MOST_PROBLEMS, _MOST_VALUES = 200, 1_000_000

State = Literal["PENDING", "IN_PROGRESS", "COMPLETED", "CANCELLED", "FAILED"]


class Identity(BaseModel):
    name: str
    version: dict[str, str | None] | None = None


class Terms(BaseModel):
    format: Literal["qp"]
    lin: str
    quad: str
    offset: FiniteFloat = 0


class Reference(BaseModel):
    format: Literal["ref"]
    data: str  # an upload's id


class Submission(BaseModel):
    solver: Annotated[
        Identity, BeforeValidator(lambda given: {"name": given} if isinstance(given, str) else given)
    ]
    type: str = Field(max_length=20)
    data: Terms | Reference = Field(discriminator="format")
    params: dict[str, Any] = {}
    label: str | None = Field(default=None, max_length=1024)


_SUBMISSIONS = TypeAdapter(list[Submission])


class Context(BaseModel):
    """What is kept with a job, to answer for it later."""

    solver: Identity
    type: str
    num_qubits: int = 0
    active: bytes = b""  # the qubits' labels, as little-endian uint32
    offset: float = 0
    max_answers: int | None = None
    annealing_time: float = 0
    labels: bytes = b""  # of an uploaded model, as compressed JSON; empty if they are 0, 1, 2...


@dataclass
class Status:
    id: str
    type: str
    solver: Identity
    label: str | None
    submitted_on: datetime
    status: State
    error_message: str | None
    solved_on: datetime | None


@dataclass(frozen=True, eq=False)
class Solver:
    identity: Identity
    properties: dict[str, Any]
    description: str
    qubits: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    couplers: Indices = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    online: bool = True

    @property
    def num_qubits(self) -> int:
        return self.properties.get("num_qubits") or int(self.qubits.max()) + 1

    @cached_property
    def _all_properties(self) -> dict[str, Any]:
        if not len(self.qubits):
            return self.properties
        graph = {
            name: orjson.Fragment(orjson.dumps(getattr(self, name).tolist()))
            for name in ("qubits", "couplers")
        }
        return {"category": "qpu", "supported_problem_types": ["ising", "qubo"]} | self.properties | graph

    def definition(self, wanted: str) -> dict[str, Any]:
        """`wanted` is `all` or `none`, then fields to add or drop, as in `none,+status,+properties.tags`."""
        whole: dict[str, Any] = {
            "identity": self.identity,
            "status": "ONLINE" if self.online else "OFFLINE",
            "avg_load": 0.0,
            "description": self.description,
            "properties": self._all_properties,
        }
        start, *changes = wanted.split(",")
        shown: dict[str, Any] = {"identity": self.identity} if start == "none" else dict(whole)
        for change in changes:
            name, _, inner = change[1:].partition(".")
            source, target = whole, shown
            if name == "properties" and inner:
                source, name, target = self._all_properties, inner, dict(shown.get(name, {}))
                shown["properties"] = target
            if change.startswith("-"):
                target.pop(name, None)
            elif name in source:
                target[name] = source[name]
        return shown


def read_submissions(body: bytes | bytearray) -> tuple[list[Submission], bool]:
    """The problems, and whether they came as a list."""
    if sum(map(body.count, (b",", b"["))) > _MOST_VALUES:
        raise TooLarge(f"holds more than the limit of {_MOST_VALUES:,} values", field="body")
    try:
        given = orjson.loads(body)
        listed = given if isinstance(given, list) else [given]
        if len(listed) > _MOST_PROBLEMS:
            raise TooLarge(f"holds more than the limit of {_MOST_PROBLEMS} problems", field="body")
        return _SUBMISSIONS.validate_python(listed), listed is given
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
    assert isinstance(submission.data, Terms)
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
