"""A D-Wave QPU. Only a pool's worker runs it."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from spinpool.model.errors import InvalidRequest
from spinpool.model.strict import StrictModel
from spinpool_engine.options import Options
from spinpool_engine.samplers.spec import QPU, Sampler, lazily

if TYPE_CHECKING:
    from spinpool_engine.plan import Plan

_SchedulePoint = Annotated[list[Annotated[float, Field(ge=0, le=1e9)]], Field(min_length=2, max_length=2)]


class Native(StrictModel):
    """A problem that is embedded already, in the device's own units."""

    qubits: list[Annotated[int, Field(ge=0, lt=10**6)]] = Field(
        min_length=1, description="Each variable's qubit."
    )
    graph_id: str | None = Field(description="The working graph that it was embedded on.")
    parameters: dict[str, Any] = Field(
        default_factory=dict, description="D-Wave's own solver parameters, which are passed on unchanged."
    )


class QpuOptions(Options):
    out_of_range: Literal["refuse", "clip", "scale"] = Field(
        default="refuse",
        description="If a field or coupling is too large for the device: refuse the job, clip that "
        "term, or scale the whole batch down.",
    )
    annealing_time: float | None = Field(
        default=None, gt=0, le=1e9, description="The length of each anneal, in microseconds."
    )
    anneal_schedule: Annotated[list[_SchedulePoint], Field(min_length=2, max_length=1000)] | None = Field(
        default=None, description="[microseconds, anneal fraction] points of a forward anneal."
    )
    num_spin_reversal_transforms: int = Field(
        default=0,
        ge=0,
        le=10_000,
        description="Split the samples among this many copies of the problem, each with a random set of "
        "spins reversed. That averages out some of the device's errors.",
    )
    chain_strength: float = Field(
        default=1,
        gt=0,
        le=1,
        description="The coupling between qubits that stand for one variable, as a fraction of the device's "
        "strongest coupling.",
    )
    tile: int | None = Field(
        default=None,
        ge=0,
        le=10_000,
        description="Run every row on this one tile. "
        "A tile is one of the places on the chip where the problem fits.",
    )
    native: Native | None = Field(
        default=None, description="Send one problem that you have already placed on qubits, unchanged."
    )

    @property
    def anneal(self) -> dict[str, Any]:
        """D-Wave's parameters for the anneal, where they are not the device's defaults."""
        return self.model_dump(include={"annealing_time", "anneal_schedule"}, exclude_none=True)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.native and (others := self.model_fields_set - {"native", "aggregate", "time_limit"}):
            raise InvalidRequest("cannot be used together with the option `native`", field=min(others))
        if self.anneal_schedule and self.annealing_time:
            raise InvalidRequest(
                "cannot be used together with `annealing_time`; give one of them", field="anneal_schedule"
            )
        if self.anneal_schedule and self.anneal_schedule[0] != [0, 0]:
            raise InvalidRequest("must start at [0, 0]", field="anneal_schedule")
        return self

    def check(self, plan: "Plan") -> None:
        super().check(plan)
        if not self.native:
            return
        if plan.problem.batch_shape or plan.largest_beta != 1:
            raise InvalidRequest(
                "takes one problem, with no batch axes and no `beta`", field="options.native"
            )
        if not len(self.native.qubits) == len(set(self.native.qubits)) == plan.problem.num_variables:
            raise InvalidRequest(
                "must list a different qubit for each variable", field="options.native.qubits"
            )


SAMPLER = Sampler(
    "qpu",
    "hardware",
    "A D-Wave quantum annealer, reached through a pool. It never falls back to software.",
    lazily("spinpool_worker.qpu.run:start"),
    QpuOptions,
    worker_class=QPU,
)
