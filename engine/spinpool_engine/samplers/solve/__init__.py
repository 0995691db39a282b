"""The search for a problem's lowest energy."""

from typing import TYPE_CHECKING

from pydantic import Field

from spinpool.model.errors import InvalidRequest
from spinpool_engine.options import Options
from spinpool_engine.samplers.spec import Sampler, lazily

if TYPE_CHECKING:
    from spinpool_engine.plan import Plan


class SolveOptions(Options):
    effort: float = Field(
        default=1.0,
        gt=0,
        le=1e6,
        description="How much work the search may do, if there is no `time_limit`. 1 is roughly ten seconds.",
    )

    def check(self, plan: "Plan") -> None:
        if self.time_limit and self.effort != 1:
            raise InvalidRequest(
                "cannot be used together with `time_limit`; give one of them", field="options.effort"
            )
        super().check(plan)


SAMPLER = Sampler(
    "solve",
    "heuristic",
    "Searches for the lowest energy, and proves it optimal where it can. It ignores `beta`.",
    lazily(f"{__name__}.run:SolveRun"),
    SolveOptions,
    can_be_stopped=True,
)
