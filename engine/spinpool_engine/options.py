"""The options that several samplers take."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from spinpool.model import limits
from spinpool.model.arrays import Scalars, States
from spinpool.model.errors import InvalidRequest
from spinpool.model.problem import check_size
from spinpool.model.strict import StrictModel
from spinpool_engine.clamping import require_values

if TYPE_CHECKING:
    from spinpool_engine.plan import Plan

Sweeps = Annotated[int, Field(ge=1, le=10**12)]


class Options(StrictModel):
    """Every sampler takes these."""

    clamp: dict[str, Scalars] = Field(
        default_factory=dict,
        description="Holds variables fixed: index to value, or to an array of values over the batch axes.",
    )
    aggregate: bool = Field(default=False, description="Return each distinct sample once, with `counts`.")
    time_limit: float | None = Field(
        default=None,
        gt=0,
        le=1e9,
        description="Seconds. Monte Carlo and `anneal` return what they have; exact samplers fail.",
    )
    marginals: bool = Field(
        default=False,
        description="Also return `marginals`, `correlations` and `moments`, with standard errors.",
    )
    samples: bool = Field(default=True, description="False returns those statistics, and no samples.")
    log_z: bool = Field(
        default=False, description="Insist on ln Z. `auto` then picks a sampler that gives it."
    )

    @property
    def wants_statistics(self) -> bool:
        return self.marginals or not self.samples

    def check(self, plan: "Plan") -> None:
        """Raise `InvalidRequest` unless they fit the problem and the sampler."""
        if self.aggregate and not self.samples:
            raise InvalidRequest("has no use without samples", field="options.aggregate")
        if self.log_z and not plan.sampler.gives_log_z:
            raise InvalidRequest(f"`{plan.sampler.name}` cannot give ln Z; use `auto`", field="options.log_z")
        if self.wants_statistics:
            count = plan.problem.num_rows * len(plan.request.target.sparse.edges)
            check_size(count, limits.MAX_BATCH_FIELDS, "rows x edges", "options.marginals")


class SweepOptions(Options):
    num_sweeps: Sweeps | None = Field(default=None, description="Run each chain for just this many sweeps.")
    initial_states: States | None = Field(
        default=None, description="Where chains start, in the problem's vartype: `[N]` or `[..., reads, N]`."
    )

    def check(self, plan: "Plan") -> None:
        super().check(plan)
        if (states := self.initial_states) is None:
            return
        field, size = "options.initial_states", plan.request.target.num_variables
        wanted = (*plan.problem.batch_shape, plan.request.num_reads, size)
        pairs = zip(states.shape[::-1], wanted[::-1], strict=False)
        if (
            states.shape[-1:] != (size,)
            or states.ndim > len(wanted)
            or any(a not in (1, b) for a, b in pairs)
        ):
            raise InvalidRequest(
                f"shape {states.shape} does not broadcast to the samples' {wanted}", field=field
            )
        require_values(states, plan.problem.vartype, field)


class MonteCarloOptions(SweepOptions):
    max_sweeps: Annotated[Sweeps, Field(ge=64)] | None = Field(
        default=None, description="The budget for converging, in place of the default one."
    )
    best_effort: bool = Field(default=False, description="Return samples that failed the diagnostics.")

    @property
    def has_own_end(self) -> bool:
        """Whoever set the budget, or will take any samples, has asked for all of it."""
        return bool(self.max_sweeps or self.time_limit or self.best_effort)

    def check(self, plan: "Plan") -> None:
        if self.num_sweeps and self.max_sweeps:
            raise InvalidRequest(
                "has no use beside `num_sweeps`; give one of them", field="options.max_sweeps"
            )
        super().check(plan)
