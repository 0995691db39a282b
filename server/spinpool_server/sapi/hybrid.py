"""The solver behind `LeapHybridSampler`: an uploaded BQM goes to `solve`."""

import io
import zlib
from typing import Any

import orjson
from pydantic import Field

from spinpool.files.problems.dimod_binary import read_binary
from spinpool.model import limits
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.problem import Problem
from spinpool.model.strict import StrictModel
from spinpool.wire.packing import pack
from spinpool.wire.solver_names import HYBRID_SOLVER
from spinpool_server.sapi.wire import Context, Identity, Solver, Submission
from spinpool_store.pieces import Buffer

# Programs that name Leap's solver get this one too.
NAMES = (HYBRID_SOLVER, "hybrid_binary_quadratic_model_version2", "hybrid_binary_quadratic_model_version2p")

# By number of variables. It is also the default, and is nowhere above Leap's.
_LEAST_SECONDS = [[1, 3.0], [1024, 3.0], [10_000, 10.0], [100_000, 30.0], [limits.MAX_VARIABLES, 120.0]]
_MOST_HOURS = 24.0
_MOST_LABEL_BYTES = 2**18  # compressed; they stay in the job's record


class _Parameters(StrictModel):
    time_limit: float = Field(default=_LEAST_SECONDS[0][1], gt=0, le=3600 * _MOST_HOURS)
    seed: int | None = None


def solver(name: str) -> Solver:
    properties = {
        "category": "hybrid",
        "supported_problem_types": ["bqm"],
        "version": "2.2",
        "tags": ["software"],
        "minimum_time_limit": _LEAST_SECONDS,
        "maximum_time_limit_hrs": _MOST_HOURS,
        "maximum_number_of_variables": limits.MAX_VARIABLES,
        "maximum_number_of_biases": limits.MAX_VARIABLES + limits.MAX_EDGES,
        "quota_conversion_rate": 20,
        "parameters": {"time_limit": "The most seconds to search for.", "seed": "Seeds the search."},
    }
    return Solver(
        Identity(name=name), properties, "Software, with no QPU: a search for a BQM's lowest energy."
    )


def as_job(sent: dict[str, Any], upload: Buffer) -> tuple[bytes, bytes]:
    """The request, in the compact encoding, and its packed `Context`."""
    submission = Submission.model_validate(sent)
    asked = _Parameters.parse(submission.params)
    try:
        model = read_binary(io.BytesIO(upload))
        problem = Problem.parse(model.terms)
        labels = b"" if isinstance(model.labels, range) else zlib.compress(orjson.dumps(model.labels))
    except InvalidRequest as error:
        raise error.within("the uploaded BQM") from None
    except orjson.JSONEncodeError as error:
        raise InvalidRequest(
            f"has a label that cannot be sent back: {error}", field="the uploaded BQM"
        ) from None
    if len(labels) > _MOST_LABEL_BYTES:
        raise TooLarge("its labels are too long; number its variables from 0", field="the uploaded BQM")
    job = {
        "sampler": "solve",
        "num_reads": 1,
        "seed": asked.seed,
        "options": {"time_limit": asked.time_limit},
    }
    context = Context(solver=Identity(name=submission.solver.name), type="bqm", labels=labels)
    return pack(job | {"problem": problem, "label": submission.label}), pack(context)
