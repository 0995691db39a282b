"""The body of `POST /v1/jobs`."""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from spinpool.model import limits
from spinpool.model.arrays import Betas
from spinpool.model.caching import cached_property
from spinpool.model.errors import InvalidRequest
from spinpool.model.machine import Model
from spinpool.model.problem import Problem, broadcast_batch, check_size
from spinpool.model.strict import StrictModel


class JobRequest(StrictModel):
    """Draw `num_reads` samples of `p(s) ~ exp(-beta E(s))` for each row of `problem` or `model`."""

    problem: Problem | None = None
    model: Model | None = None
    sampler: str = Field(default="auto", description="The sampler's name, as `GET /v1/samplers` lists it.")
    beta: Betas = Field(
        default=1.0,
        description="One over the temperature, 0 or more. An array broadcasts with the batch axes.",
    )
    num_reads: int = Field(default=100, ge=1, description="How many samples to draw for each row.")
    seed: int | None = Field(
        default=None,
        ge=0,
        le=limits.MAX_SEED,
        description="Fixes the samples. By default the pool picks one.",
    )
    common_random: bool = Field(
        default=False, description="Entries along the first batch axis use the same random numbers."
    )
    options: dict[str, Any] = Field(default_factory=dict, description="The sampler's own options.")
    keep_seconds: float = Field(
        default=limits.DEFAULT_KEEP_SECONDS,
        ge=1,
        le=limits.MAX_KEEP_SECONDS,
        description="How many seconds the pool keeps the result after the job ends.",
    )

    label: str | None = Field(default=None, max_length=1024, description="Your own name for the job.")

    @cached_property
    def target(self) -> Problem:
        """The problem to sample, whichever way it was given, with a row for each beta."""
        problem = self._given()
        if isinstance(self.beta, float):
            return problem
        batch = broadcast_batch({"problem": problem.batch_shape, "beta": self.beta.shape})
        check_size(
            self.beta.size * problem.couplings.size, limits.MAX_SCALED_COUPLINGS, "betas x couplings", "beta"
        )
        terms = {name: getattr(problem, name) for name in Problem.model_fields}
        return Problem.parse(terms | {"offset": problem.offset + np.zeros(batch)}, field="problem")

    def _given(self) -> Problem:
        if self.problem is not None and self.model is None:
            return self.problem
        if self.model is not None and self.problem is None:
            return self.model.to_problem()
        raise InvalidRequest("give exactly one of `problem` and `model`", field="problem")

    @model_validator(mode="after")
    def _check_result_size(self) -> Self:
        self.check_result_size(self.target.num_rows)
        return self

    def check_result_size(self, rows: int) -> None:
        reads = rows * self.num_reads
        advice = "split the job into calls with fewer " + ("rows or betas" if rows > 1 else "samples")
        check_size(reads, limits.MAX_READS, "rows x samples", "num_reads", advice)
        spins = reads * self.target.num_variables
        check_size(spins, limits.MAX_RESULT_SPINS, "rows x samples x variables", "num_reads", advice)
