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
        description="Hold some variables fixed. It maps a variable's index to its value, or to an array with "
        "a value for each row of the batch.",
    )
    aggregate: bool = Field(default=False, description="Return each distinct sample once, with `counts`.")
    time_limit: float | None = Field(
        default=None,
        gt=0,
        le=1e9,
        description="The most seconds to run. At the limit, Monte Carlo, `anneal` and `solve` return what "
        "they have, and an exact sampler fails.",
    )
    marginals: bool = Field(
        default=False,
        description="Also return `marginals`, `correlations` and `moments`, with standard errors.",
    )
    samples: bool = Field(
        default=True, description="If false, return the statistics of `marginals` and no samples."
    )
    log_z: bool = Field(default=False, description="Require ln Z. `auto` then picks a sampler that gives it.")

    @property
    def wants_statistics(self) -> bool:
        return self.marginals or not self.samples

    def check(self, plan: "Plan") -> None:
        """Raise `InvalidRequest` unless they fit the problem and the sampler."""
        if self.aggregate and not self.samples:
            raise InvalidRequest(
                "cannot be used without samples; drop it, or drop `samples=False`", field="options.aggregate"
            )
        if self.log_z and not plan.sampler.gives_log_z:
            raise InvalidRequest(
                f"`{plan.sampler.name}` cannot give ln Z; use the sampler `auto`", field="options.log_z"
            )
        if self.wants_statistics:
            count = plan.problem.num_rows * len(plan.request.target.sparse.edges)
            check_size(count, limits.MAX_BATCH_FIELDS, "rows x edges", "options.marginals")


class SweepOptions(Options):
    num_sweeps: Sweeps | None = Field(
        default=None,
        description="Run exactly this many sweeps, whether or not the chains converge. A sweep updates every "
        "variable once.",
    )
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
                f"has shape {states.shape}, which does not broadcast to the samples' shape {wanted}; "
                "give one state, or one for each sample",
                field=field,
            )
        require_values(states, plan.problem.vartype, field)


class MonteCarloOptions(SweepOptions):
    max_sweeps: Annotated[Sweeps, Field(ge=64)] | None = Field(
        default=None,
        description="The most sweeps that the chains may take to converge. "
        "The default depends on the problem's size.",
    )
    best_effort: bool = Field(
        default=False,
        description="Return the samples even if the chains did not converge, in place of an error.",
    )

    @property
    def has_own_end(self) -> bool:
        """Whoever set the budget, or will take any samples, has asked for all of it."""
        return bool(self.max_sweeps or self.time_limit or self.best_effort)

    def check(self, plan: "Plan") -> None:
        if self.num_sweeps and self.max_sweeps:
            raise InvalidRequest(
                "cannot be used together with `num_sweeps`; give one of them", field="options.max_sweeps"
            )
        super().check(plan)
