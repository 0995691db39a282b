"""The Solver API's `qp` format for problems and answers."""

import base64
import zlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from spinpool.contract.arrays import Floats, Indices, Spins
from spinpool.contract.errors import InvalidRequest, TooLarge
from spinpool.contract.limits import MAX_BODY_BYTES
from spinpool.contract.problem import Problem


class Identity(BaseModel):
    name: str
    version: dict[str, str] | None = None


class _Terms(BaseModel):
    format: Literal["qp"]
    lin: str
    quad: str
    offset: float = 0


class Submission(BaseModel):
    solver: Identity
    type: Literal["ising", "qubo"]
    data: _Terms
    params: dict[str, Any] = {}
    label: str | None = None


@dataclass(frozen=True)
class Solver:
    identity: Identity
    qubits: Indices
    couplers: Indices
    properties: dict[str, Any]
    description: str = ""
    online: bool = True

    def definition(self) -> dict[str, Any]:
        graph = {"category": "qpu", "qubits": self.qubits.tolist(), "couplers": self.couplers.tolist()}
        return {
            "identity": self.identity.model_dump(),
            "status": "ONLINE" if self.online else "OFFLINE",
            "description": self.description,
            "avg_load": 0.0,
            "properties": graph | {"supported_problem_types": ["ising", "qubo"]} | self.properties,
        }


def read_submissions(body: bytes, deflated: bool) -> list[Submission]:
    try:
        text = zlib.decompressobj().decompress(body, MAX_BODY_BYTES + 1) if deflated else body
        if len(text) > MAX_BODY_BYTES:
            raise TooLarge(f"is over the limit of {MAX_BODY_BYTES:,} bytes once inflated", field="body")
        return TypeAdapter(list[Submission]).validate_json(text)
    except (zlib.error, ValidationError) as error:
        raise InvalidRequest(f"is not a list of problems: {error!s:.300}", field="body") from None


def _floats(text: str, count: int, field: str) -> Floats:
    try:
        return np.frombuffer(base64.b64decode(text, validate=True), "<f8").reshape(count)
    except ValueError:
        raise InvalidRequest(f"must be the base64 of {count} float64 numbers", field=field) from None


def decode_problem(submission: Submission, solver: Solver) -> tuple[Indices, Problem]:
    """The qubits in use, and the problem over them. `lin` has NaN for the others, and `quad` skips them."""
    linear = _floats(submission.data.lin, len(solver.qubits), "data.lin")
    active = solver.qubits[~np.isnan(linear)]
    place = np.full(solver.qubits.max() + 1, -1)
    place[active] = np.arange(len(active))
    edges = place[solver.couplers]
    edges = edges[(edges >= 0).all(axis=1)]
    terms = {
        "vartype": "SPIN" if submission.type == "ising" else "BINARY",
        "h": linear[~np.isnan(linear)],
        "edges": edges,
        "J": _floats(submission.data.quad, len(edges), "data.quad"),
    }
    return active, Problem.parse(terms, field="data")


def encode_answer(
    solver: Solver, active: Indices, samples: Spins, energies: Floats, timing: dict[str, float]
) -> dict[str, Any]:
    """One row for each read. The client adds the problem's offset itself; `timing` is in microseconds."""
    arrays = {
        "active_variables": active.astype("<i4"),
        "energies": energies.astype("<f8"),
        "num_occurrences": np.ones(len(samples), "<i4"),
        "solutions": np.packbits(samples > 0, axis=1),
    }
    encoded = {name: base64.b64encode(array.tobytes()).decode() for name, array in arrays.items()}
    return {"format": "qp", "num_variables": int(solver.qubits.max()) + 1, "timing": timing, **encoded}
