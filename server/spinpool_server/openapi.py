"""What the OpenAPI document needs beyond the routes' signatures.

Routes read their own bodies, within limits, so FastAPI does not know their schemas.
"""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from spinpool.model.errors import PROBLEM_JSON, ProblemDetails
from spinpool.model.limits import MAX_WAIT_SECONDS
from spinpool.model.request import JobRequest
from spinpool.wire.jobs import Cancellation
from spinpool.wire.users import NewUser, UserChange

_REFERENCE = "#/components/schemas/{model}"

_MEANINGS = {
    401: "The token is missing or unknown.",
    403: "Only the admin may do this, or your quota does not allow it.",
    404: "There is no such user, or you have no such job.",
    409: "The user's name is taken, or the job with this Idempotency-Key was cancelled before it arrived.",
    410: "The job is done, but its result has expired.",
    413: "The request or its result is too large.",
    422: "The request is invalid.",
    429: "Slow down: you are over the request rate, or your queue or storage is full.",
    503: "No worker is running for this sampler, or the pool's database is full or does not answer.",
}

_CHAIN = {"h": [0.1, -0.2, 0.0], "edges": [[0, 1], [1, 2]], "J": [-1.0, 0.5]}
_MACHINE = {"W": [[0.5, -1.0], [1.5, 0.2], [-0.3, 0.8]], "U": [[-0.1, 0.7], [0.0, 0.4]]}
EXAMPLES: dict[str, dict[str, Any]] = {
    "ising": {"summary": "An Ising chain", "value": {"problem": _CHAIN, "num_reads": 5, "seed": 7}},
    "qubo": {
        "summary": "A QUBO at beta 2",
        "value": {
            "problem": {"vartype": "BINARY", "h": [-1, 2], "edges": [[0, 1]], "J": [-3]},
            "beta": 2.0,
            "num_reads": 5,
        },
    },
    "batch": {
        "summary": "A batch of two problems with different fields and the same couplings",
        "value": {"problem": _CHAIN | {"h": [[1, 0, 0], [0, 0, 1]]}, "num_reads": 2},
    },
    "hidden": {
        "summary": "A Boltzmann machine's hidden units, given two settings of its visible units",
        "value": {"model": _MACHINE | {"visible": [[1, 0, 1], [0, 1, 1]]}, "num_reads": 2},
    },
    "joint": {
        "summary": "A Boltzmann machine's visible and hidden units together",
        "value": {"model": _MACHINE, "num_reads": 5},
    },
}


def _schema(model: str) -> dict[str, Any]:
    return {"schema": {"$ref": _REFERENCE.format(model=model)}}


def body(model: type[BaseModel], **more: Any) -> dict[str, Any]:
    return {
        "requestBody": {"required": True, "content": {"application/json": _schema(model.__name__) | more}}
    }


WAIT_MEANING = "How many seconds to wait for the job to end before replying. With 0, the reply comes at once."
LONGEST_KEY = 255
JOB_SUBMISSION = body(JobRequest, examples=EXAMPLES) | {
    "security": [{"token": []}],
    "parameters": [
        {
            "name": "wait",
            "in": "query",
            "description": WAIT_MEANING,
            "schema": {"type": "number", "minimum": 0, "maximum": MAX_WAIT_SECONDS, "default": 0},
        },
        {
            "name": "Idempotency-Key",
            "in": "header",
            "description": "Sending the same key and body again gives the same job, so a retry is safe.",
            "schema": {"type": "string", "minLength": 1, "maxLength": LONGEST_KEY},
        },
    ],
}


def errors(*codes: int) -> dict[int | str, dict[str, Any]]:
    """These, and those that any route with a token can give."""
    content = {PROBLEM_JSON: _schema("ProblemDetails")}
    return {
        code: {"description": _MEANINGS[code], "content": content} for code in sorted({401, 429, 503, *codes})
    }


def add_schemas(app: FastAPI) -> None:
    generate = app.openapi

    def with_schemas() -> dict[str, Any]:
        document = generate()
        models = JobRequest, Cancellation, NewUser, UserChange, ProblemDetails
        _, schemas = models_json_schema([(model, "validation") for model in models], ref_template=_REFERENCE)
        document["components"]["schemas"] |= schemas["$defs"]
        return document

    app.openapi = with_schemas  # type: ignore[method-assign]
