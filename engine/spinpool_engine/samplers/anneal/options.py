"""The schedule of an anneal, where the caller gives one. The names are neal's and D-Wave's."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from spinpool.model.arrays import Floats, as_floats, nested_schema, require
from spinpool.model.errors import InvalidRequest
from spinpool.model.limits import MAX_SPIN_UPDATES
from spinpool.model.problem import check_size
from spinpool_engine.options import SweepOptions, Sweeps

if TYPE_CHECKING:
    from spinpool_engine.plan import Plan

DEFAULT_SWEEPS = 1000
MOST_BETAS = 2**25


def _as_list(value: object) -> Floats:
    if (numbers := as_floats(value)).ndim != 1:
        raise InvalidRequest(f"must be a list of numbers, but has shape {numbers.shape}")
    return numbers


_Numbers = Annotated[Floats, PlainValidator(_as_list), nested_schema("number", range(1, 2))]


class AnnealOptions(SweepOptions):
    beta_range: _Numbers | None = Field(
        default=None, description="The beta at the start of the anneal, and at its end."
    )
    beta_schedule_type: Literal["geometric", "linear", "custom"] | None = Field(
        default=None, description="How betas are spaced over the range; geometric by default."
    )
    beta_schedule: _Numbers | None = Field(
        default=None, description="The list of betas to go through, in place of `beta_range`."
    )
    num_sweeps_per_beta: Sweeps = Field(
        default=1, description="Sweeps at each beta. It must divide `num_sweeps`."
    )
    proposal_acceptance_criteria: Literal["Metropolis", "Gibbs"] | None = Field(
        default=None, description="The rule for accepting a flip; Metropolis by default."
    )
    randomize_order: bool = Field(
        default=False, description="Update variables in a random order, not by their numbers."
    )
    h_gain_schedule: _Numbers | None = Field(
        default=None,
        description="For each beta, a number that multiplies the fields of the problem's -1/+1 form.",
    )
    reinitialize_state: bool = Field(
        default=True, description="If false, each anneal starts from the sample that the one before it gave."
    )

    @property
    def has_schedule(self) -> bool:
        own = AnnealOptions.model_fields.keys() - SweepOptions.model_fields.keys()
        return any(getattr(self, name) is not AnnealOptions.model_fields[name].default for name in own)

    @property
    def num_betas(self) -> int:
        if self.beta_schedule is not None:
            return len(self.beta_schedule)
        return (self.num_sweeps or DEFAULT_SWEEPS) // self.num_sweeps_per_beta

    def betas(self, usual_range: Callable[[], tuple[float, float]]) -> Floats:
        if self.beta_schedule is not None:
            return self.beta_schedule
        first, last = usual_range() if self.beta_range is None else self.beta_range
        spaced = np.linspace if self.beta_schedule_type == "linear" else np.geomspace
        return spaced(first, last, self.num_betas) if self.num_betas > 1 else np.array([last], float)

    def _check_range(self) -> None:
        if self.beta_schedule_type == "custom":
            raise InvalidRequest("is required for a custom schedule", field="beta_schedule")
        if (self.num_sweeps or DEFAULT_SWEEPS) % self.num_sweeps_per_beta:
            raise InvalidRequest("must divide `num_sweeps`", field="num_sweeps_per_beta")
        if (ends := self.beta_range) is None:
            return
        if len(ends) != 2:
            raise InvalidRequest("must be two numbers: the first beta and the last", field="beta_range")
        require(ends >= 0, ends, "must be at least 0", "beta_range")
        if self.beta_schedule_type != "linear" and self.num_betas > 1:
            require(ends > 0, ends, "must be above 0, unless the schedule is linear", "beta_range")

    @model_validator(mode="after")
    def _check_schedule(self) -> Self:
        if (betas := self.beta_schedule) is None:
            self._check_range()
        elif self.beta_range is not None or self.beta_schedule_type not in (None, "custom"):
            raise InvalidRequest(
                "replaces `beta_range` and `beta_schedule_type`, so leave those out", field="beta_schedule"
            )
        elif self.num_sweeps not in (None, len(betas) * self.num_sweeps_per_beta):
            raise InvalidRequest("does not match `beta_schedule`; leave it out", field="num_sweeps")
        else:
            require(betas >= 0, betas, "must be at least 0", "beta_schedule")
        if self.h_gain_schedule is not None and len(self.h_gain_schedule) != self.num_betas:
            raise InvalidRequest(f"needs a gain for each of {self.num_betas} betas", field="h_gain_schedule")
        if self.time_limit and not self.reinitialize_state:
            raise InvalidRequest("cannot be used when `reinitialize_state` is false", field="time_limit")
        return self

    def check(self, plan: "Plan") -> None:
        super().check(plan)
        if not self.reinitialize_state and np.shape(
            () if self.initial_states is None else self.initial_states
        )[-2:-1] not in ((), (1,)):
            raise InvalidRequest(
                "must be a single state when `reinitialize_state` is false", field="options.initial_states"
            )
        if self.has_schedule:
            check_size(self.num_betas, MOST_BETAS, "betas", "options.num_sweeps")
            spins = plan.problem.num_rows * plan.request.num_reads * plan.problem.num_variables
            updates = 0 if self.time_limit else spins * self.num_betas * self.num_sweeps_per_beta
            check_size(updates, MAX_SPIN_UPDATES, "spin updates", "options.num_sweeps_per_beta")
