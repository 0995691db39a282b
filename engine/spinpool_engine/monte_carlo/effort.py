"""How many chains a Monte Carlo job runs, and for how long at most."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.limits import MAX_SPIN_UPDATES
from spinpool.model.problem import check_size
from spinpool_engine.kernels import LANES
from spinpool_engine.options import MonteCarloOptions, SweepOptions
from spinpool_engine.samplers.spec import MAX_SCALED_COUPLING, Sampler, check_resolution, lazily

if TYPE_CHECKING:
    from spinpool_engine.plan import Plan

SNAPSHOTS = 32  # of each chain, for the diagnostics
_FEWEST_SNAPSHOTS, _SWEEPS_A_SNAPSHOT = 8, 6
_READS_A_CHAIN, _READS_A_LADDER = 4, 8  # among all its snapshots
DIAGNOSTIC_CHAINS = 32  # chains from random starts that a row needs for a verdict
PILOT_CHAINS = 2 * LANES  # of a row, while a run for many reads finds out how long it must be
MAX_CHAIN_BYTES = 2**30

MIN_BUDGET_SWEEPS, MAX_BUDGET_SWEEPS = 2**9, 2**18
CHAIN_LIMITS = {
    "spin_updates": MAX_SPIN_UPDATES,
    "chain_bytes": MAX_CHAIN_BYTES,
    "beta_x_coupling": MAX_SCALED_COUPLING,
}


@dataclass(frozen=True)
class Effort:
    """For each row. Read r comes from chain `r % chains`; chains beyond the reads only serve diagnostics."""

    chains: int
    reads_per_chain: int = 1

    @classmethod
    def spreading(cls, reads: int, most_each: int, fewest_chains: int) -> "Effort":
        chains = max(math.ceil(reads / most_each), fewest_chains)
        return cls(chains, math.ceil(reads / chains))

    def lanes(self, rows: int) -> int:
        return math.ceil(rows * self.chains / LANES) * LANES

    def bytes_needed(self, rows: int, size: int, temperatures: int = 1, spin_bytes: int = 1) -> int:
        return self.lanes(rows) * (
            size * (spin_bytes * temperatures + self.reads_per_chain) + 8 * SNAPSHOTS * temperatures
        )

    def check_room(self, rows: int, size: int, temperatures: int) -> None:
        if (needed := self.bytes_needed(rows, size, temperatures)) > MAX_CHAIN_BYTES:
            raise TooLarge(
                f"{self.lanes(rows):,} chains at {temperatures} temperatures need {needed:,} bytes of "
                f"memory, over the limit of {MAX_CHAIN_BYTES:,}; ask for fewer samples or rows in one call"
            )

    def check(self, plan: "Plan", spin_bytes: int = 1) -> None:
        options, rows, size = plan.options, plan.problem.num_rows, plan.problem.num_variables
        assert isinstance(options, SweepOptions)
        if options.num_sweeps and not options.time_limit:
            updates = rows * self.chains * size * options.num_sweeps
            check_size(updates, MAX_SPIN_UPDATES, "spin updates", "options.num_sweeps")
        if (needed := self.bytes_needed(rows, size, 1, spin_bytes)) > MAX_CHAIN_BYTES:
            raise TooLarge(
                f"{self.chains} chains for each row need {needed:,} bytes of memory, over the limit of "
                f"{MAX_CHAIN_BYTES:,}; ask for fewer samples or rows in one call, or set the option "
                "`num_sweeps`, since a run of fixed length may need fewer chains",
                field="num_reads",
            )


def snapshots_in(num_sweeps: int | None) -> int:
    """A fixed run is looked at in its second half, at least three sweeps apart, or not at all."""
    snapshots = SNAPSHOTS if num_sweeps is None else min(SNAPSHOTS, num_sweeps // _SWEEPS_A_SNAPSHOT)
    return snapshots if snapshots >= _FEWEST_SNAPSHOTS else 0


@dataclass(frozen=True)
class Method:
    """What a Monte Carlo sampler's effort depends on."""

    name: str
    advice: str  # completes "You can ...", for when it does not converge
    default_updates: int  # the budget for a whole job, which is turned into sweeps
    has_free_lanes: bool = True  # those that would be idle cost nothing
    has_ladders: bool = False  # and so needs many chains, which forget themselves quickly

    @property
    def limits(self) -> dict[str, float]:
        return CHAIN_LIMITS | {"default_spin_updates": self.default_updates}

    def effort(self, options: MonteCarloOptions, rows: int, reads: int) -> Effort:
        adaptive = options.num_sweeps is None
        fewest = LANES // rows if self.has_free_lanes else 1
        if adaptive or self.has_ladders:
            fewest = max(DIAGNOSTIC_CHAINS, 2 * LANES // rows if adaptive else fewest)
        if options.initial_states is not None:
            is_judged = adaptive or (reads >= DIAGNOSTIC_CHAINS and snapshots_in(options.num_sweeps) > 0)
            return Effort(max(reads + DIAGNOSTIC_CHAINS * is_judged, fewest))
        # A chain that passes the diagnostics has forgotten itself many times, so it can give several reads.
        if options.time_limit is not None:
            spread = 1
        elif self.has_ladders:
            spread = max(_READS_A_LADDER * snapshots_in(options.num_sweeps) // SNAPSHOTS, 1)
        else:
            spread, fewest = (_READS_A_CHAIN, max(fewest, min(reads, 1024))) if adaptive else (1, fewest)
        return Effort.spreading(reads, spread, fewest)

    def effort_after_pilot(self, options: MonteCarloOptions, reads: int) -> Effort | None:
        """None if a pilot would save little, or if the run must have its reads whenever it ends."""
        is_free = options.initial_states is None and not (options.num_sweeps or options.has_own_end)
        if not is_free or self.effort(options, 1, reads).chains < 3 * PILOT_CHAINS:
            return None
        return Effort.spreading(
            reads, _READS_A_LADDER if self.has_ladders else _READS_A_CHAIN, 2 * PILOT_CHAINS
        )

    def sweep_budget(self, options: MonteCarloOptions, updates_per_sweep: int) -> float:
        if options.max_sweeps is not None:
            return options.max_sweeps
        if options.time_limit is not None:
            return math.inf
        affordable = self.default_updates // max(updates_per_sweep, 1)
        return min(max(affordable, MIN_BUDGET_SWEEPS), MAX_BUDGET_SWEEPS)

    def check(self, plan: "Plan", spin_bytes: int = 1) -> None:
        assert isinstance(plan.options, MonteCarloOptions)
        check_resolution(plan)
        if plan.options.log_z and not snapshots_in(plan.options.num_sweeps):
            cause = f"must be at least {_SWEEPS_A_SNAPSHOT * _FEWEST_SNAPSHOTS} for an estimate of ln Z"
            raise InvalidRequest(cause, field="options.num_sweeps")
        self.effort(plan.options, plan.problem.num_rows, plan.request.num_reads).check(plan, spin_bytes)

    def sampler(self, description: str, run: str) -> Sampler:
        return Sampler(
            self.name,
            "mcmc",
            description,
            lazily(run),
            MonteCarloOptions,
            self.check,
            self.limits,
            self.has_ladders,
        )
