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
        description="With no `time_limit`: times the usual work, of some ten seconds.",
    )

    def check(self, plan: "Plan") -> None:
        if self.time_limit and self.effort != 1:
            raise InvalidRequest("has no use beside `time_limit`; give one of them", field="options.effort")
        super().check(plan)


SAMPLER = Sampler(
    "solve",
    "heuristic",
    "The lowest energies that it can find, proven where the graph allows; ignores `beta`.",
    lazily(f"{__name__}.run:SolveRun"),
    SolveOptions,
    can_be_stopped=True,
)
