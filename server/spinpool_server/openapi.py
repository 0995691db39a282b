"""What the OpenAPI document needs beyond the routes' signatures.

The job route reads its own body, off the event loop, so FastAPI does not know that body's schema.
"""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from spinpool.contract.errors import PROBLEM_JSON, ProblemDetails
from spinpool.contract.request import JobRequest

_REFERENCE = "#/components/schemas/{model}"

_MEANINGS = {
    401: "The token is missing or unknown.",
    404: "You have no such job.",
    410: "The job is done, but its result has expired.",
    413: "The request or its result is past a limit.",
    422: "The request is invalid.",
    429: "Slow down: your storage on the pool is full.",
    503: "No worker serves the sampler, or the store does not answer.",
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
        "summary": "Two rows of fields that share their couplings",
        "value": {"problem": _CHAIN | {"h": [[1, 0, 0], [0, 0, 1]]}, "num_reads": 2},
    },
    "hidden": {
        "summary": "A Boltzmann machine's hidden units, given two visible rows",
        "value": {"model": _MACHINE | {"visible": [[1, 0, 1], [0, 1, 1]]}, "num_reads": 2},
    },
    "joint": {
        "summary": "A Boltzmann machine's visible and hidden units together",
        "value": {"model": _MACHINE, "num_reads": 5},
    },
}


def _schema(model: str) -> dict[str, Any]:
    return {"schema": {"$ref": _REFERENCE.format(model=model)}}


JOB_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/json": _schema("JobRequest") | {"examples": EXAMPLES}},
    }
}


def errors(*codes: int) -> dict[int | str, dict[str, Any]]:
    content = {PROBLEM_JSON: _schema("ProblemDetails")}
    return {code: {"description": _MEANINGS[code], "content": content} for code in codes}


def add_schemas(app: FastAPI) -> None:
    generate = app.openapi

    def with_schemas() -> dict[str, Any]:
        document = generate()
        _, schemas = models_json_schema(
            [(JobRequest, "validation"), (ProblemDetails, "validation")], ref_template=_REFERENCE
        )
        document["components"]["schemas"] |= schemas["$defs"]
        return document

    app.openapi = with_schemas  # type: ignore[method-assign]
