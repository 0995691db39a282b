"""The samplers that a request can name."""

from dataclasses import dataclass, field

from spinpool.model import limits
from spinpool.model.result import Guarantee
from spinpool.wire.jobs import SamplerInfo
from spinpool_engine.analysis.elimination import MAX_ENTRIES, MAX_WIDTH
from spinpool_engine.monte_carlo import effort
from spinpool_engine.options import (
    AutoOptions,
    EmulatorOptions,
    ExactOptions,
    MonteCarloOptions,
    Options,
    QpuOptions,
    SweepOptions,
)

CPU, QPU = "cpu", "qpu"
AUTO_EXACT_ENTRIES = 2**31  # over all rows; a few seconds of work
# Beyond this, float64 rounding in a sum with such a coupling shows in the probabilities.
MAX_SCALED_COUPLING = 1e13
MAX_TRANSVERSE_RATE = 100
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


_CHAINS = {
    "spin_updates": limits.MAX_SPIN_UPDATES,
    "chain_bytes": effort.MAX_CHAIN_BYTES,
    "beta_x_coupling": MAX_SCALED_COUPLING,
}


def _monte_carlo(name: str, description: str) -> SamplerSpec:
    budget = {"default_spin_updates": effort.UPDATE_BUDGETS[name]}
    return SamplerSpec(name, "mcmc", description, MonteCarloOptions, _CHAINS | budget)


SAMPLERS = {
    spec.name: spec
    for spec in (
        SamplerSpec(
            "auto",
            None,
            "Exact where the graph and the work allow, else `gibbs`, then `tempering` if that does not mix.",
            AutoOptions,
            {"exact_table_entries": AUTO_EXACT_ENTRIES},
        ),
        SamplerSpec("chain", "exact", "Exact draws and ln Z on disjoint paths, in any numbering.", Options),
        SamplerSpec(
            "exact",
            "exact",
            "Exact draws, ln Z and marginals on any graph of small treewidth, Chimera(4,4,4) included.",
            ExactOptions,
            {"width": MAX_WIDTH, "table_entries": MAX_ENTRIES, "beta_x_coupling": MAX_SCALED_COUPLING},
        ),
        _monte_carlo("gibbs", "Vectorised Gibbs sampling on any graph."),
        _monte_carlo("tempering", "Parallel tempering for cold or many-moded problems. Estimates ln Z."),
        _monte_carlo("neal", "D-Wave's neal, with Gibbs updates at `beta`."),
        SamplerSpec(
            "anneal", "heuristic", "A search for low energies; ignores `beta`.", SweepOptions, _CHAINS
        ),
        SamplerSpec("qpu", "hardware", "A D-Wave QPU. It never falls back to software.", QpuOptions, {}, QPU),
        SamplerSpec(
            "emulator",
            "emulated",
            "A stand-in for annealing hardware, which warps its parameters and may have a transverse field.",
            EmulatorOptions,
            _CHAINS | {"beta_x_gamma": MAX_TRANSVERSE_RATE},
        ),
    )
}
