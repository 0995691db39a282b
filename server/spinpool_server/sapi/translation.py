"""From a Solver API problem to a job."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from spinpool.model.arrays import Indices
from spinpool.model.errors import InvalidRequest
from spinpool.model.problem import Problem
from spinpool.model.strict import StrictModel, unknown_name
from spinpool.wire.packing import pack
from spinpool_server.sapi import annealing, software
from spinpool_server.sapi.wire import Context, Solver, Submission, Terms, decode_problem


class _Shape(StrictModel):
    """The parameters that the pool carries out itself, on every solver."""

    num_reads: int = Field(default=1, ge=1)
    answer_mode: Literal["histogram", "raw"] = "histogram"
    max_answers: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _check_answers(self) -> Self:
        if (self.max_answers or 0) > self.num_reads:
            raise InvalidRequest("must not be more than num_reads", field="max_answers")
        return self


def _on_hardware(
    problem: Problem, solver: Solver, active: Indices, parameters: dict[str, Any]
) -> dict[str, Any]:
    """The worker sends the -1/+1 form, and would turn `auto_scale` off unless told."""
    if problem.vartype == "BINARY" and isinstance(state := parameters.get("initial_state"), list):
        parameters["initial_state"] = [-1 if value == 0 else value for value in state]
    graph_id = (solver.identity.version or {}).get("graph_id")
    if not parameters.get("flux_biases"):
        parameters.setdefault("auto_scale", True)
    elif parameters.get("auto_scale"):
        raise InvalidRequest("cannot be used with flux_biases", field="auto_scale")
    native = {"qubits": active.tolist(), "graph_id": graph_id, "parameters": parameters}
    return {"sampler": "qpu", "options": {"native": native}}


def as_job(submission: Submission, solver: Solver) -> tuple[bytes, bytes]:
    """The request, in the compact encoding, and its packed `Context`."""
    assert isinstance(submission.data, Terms)
    parameters = {name: value for name, value in submission.params.items() if value is not None}
    known, annealing_time = solver.properties["parameters"], 0.0
    for name in parameters.keys() - known.keys():
        raise InvalidRequest(unknown_name("parameter", name, known))
    if "initial_state" in parameters:  # reverse anneals answer in order, unless told otherwise
        parameters.setdefault("answer_mode", "raw")
    shape = _Shape.parse({name: parameters.pop(name) for name in _Shape.model_fields if name in parameters})
    if shape.num_reads > (most := solver.properties["num_reads_range"][1]):
        raise InvalidRequest(f"must be at most {most}, not {shape.num_reads}", field="num_reads")

    active, problem = decode_problem(submission, solver)
    if solver.identity.name in software.NAMES:
        asked = annealing.Parameters.parse(parameters)
        job = annealing.as_request(asked, problem, solver, active, shape.num_reads)
        annealing_time = asked.curve[0, -1]
    else:
        job = _on_hardware(problem, solver, active, parameters)
    job["options"]["aggregate"] = shape.answer_mode == "histogram"
    context = Context(
        solver=solver.identity,
        type=submission.type,
        num_qubits=solver.num_qubits,
        active=active.astype("<u4").tobytes(),
        offset=submission.data.offset,
        max_answers=shape.max_answers,
        annealing_time=annealing_time,
    )
    return pack(job | {"problem": problem, "num_reads": shape.num_reads, "label": submission.label}), pack(
        context
    )
