"""The samplers that a request can name."""

from dataclasses import dataclass, field

from spinpool.contract import limits
from spinpool.contract.result import Guarantee, SamplerInfo
from spinpool_plan.options import MonteCarloOptions, Options

CPU = "cpu"
_SHARED_LIMITS = {
    "variables": limits.MAX_VARIABLES,
    "edges": limits.MAX_EDGES,
    "rows": limits.MAX_ROWS,
    "rows_x_variables": limits.MAX_BATCH_FIELDS,
    "rows_x_reads": limits.MAX_READS,
    "rows_x_reads_x_variables": limits.MAX_RESULT_SPINS,
}


@dataclass(frozen=True)
class SamplerSpec:
    name: str
    guarantee: Guarantee | None
    description: str
    options: type[Options]
    limits: dict[str, float] = field(default_factory=dict)
    worker_class: str = CPU

    def describe(self, workers: int) -> SamplerInfo:
        return SamplerInfo(
            name=self.name,
            guarantee=self.guarantee,
            description=self.description,
            options=self.options.model_json_schema()["properties"],
            limits=_SHARED_LIMITS | self.limits,
            workers=workers,
        )


SAMPLERS = {
    spec.name: spec
    for spec in (
        SamplerSpec("auto", None, "`chain` where the graph allows, else `neal`.", MonteCarloOptions),
        SamplerSpec("chain", "exact", "Exact draws and ln Z on disjoint paths, in any numbering.", Options),
        SamplerSpec("neal", "mcmc", "D-Wave's neal, with Gibbs updates at `beta`.", MonteCarloOptions),
    )
}
