"""How many chains a Monte Carlo job runs, and for how long at most."""

import math
from dataclasses import dataclass

from spinpool_engine.options import MonteCarloOptions, SweepOptions

LANES = 64
SNAPSHOTS = 32  # of each chain, for the diagnostics
_FEWEST_SNAPSHOTS = 8
DIAGNOSTIC_CHAINS = 32  # chains from random starts that a row needs for a verdict
MAX_CHAIN_BYTES = 2**30

# Default budgets, as spin updates over the whole job. They are turned into sweeps before the job starts.
UPDATE_BUDGETS = {"gibbs": 2**36, "tempering": 2**36, "neal": 2**31, "path-integral": 2**28}
MIN_BUDGET_SWEEPS, MAX_BUDGET_SWEEPS = 2**9, 2**18


@dataclass(frozen=True)
class Effort:
    """For each row. Read r comes from chain `r % chains`; chains beyond the reads only serve diagnostics."""

    chains: int
    reads_per_chain: int = 1

    def bytes_needed(self, rows: int, size: int, temperatures: int = 1, spin_bytes: int = 1) -> int:
        lanes = math.ceil(rows * self.chains / LANES) * LANES
        return lanes * (
            size * (spin_bytes * temperatures + self.reads_per_chain) + 8 * SNAPSHOTS * temperatures
        )


def worldline_room(rate: float) -> int:
    """The cuts that a path-integral worldline has room for; it averages at most twice beta Gamma."""
    return math.ceil(2 * rate + 14 * math.sqrt(rate) + 14)


def snapshots_in(num_sweeps: int | None) -> int:
    """A fixed run is looked at in its second half, at least three sweeps apart, or not at all."""
    snapshots = SNAPSHOTS if num_sweeps is None else min(SNAPSHOTS, num_sweeps // 6)
    return snapshots if snapshots >= _FEWEST_SNAPSHOTS else 0


def choose_effort(sampler: str, options: SweepOptions, rows: int, reads: int) -> Effort:
    if sampler == "anneal":
        return Effort(reads)
    adaptive = options.num_sweeps is None
    # In the vector kernel, lanes that would be idle cost nothing.
    fewest = 1 if sampler in ("neal", "path-integral") else LANES // rows
    if adaptive or sampler == "tempering":
        fewest = max(DIAGNOSTIC_CHAINS, 2 * LANES // rows if adaptive else fewest)
    if options.initial_states is not None:
        return Effort(max(reads + DIAGNOSTIC_CHAINS * (adaptive or reads >= DIAGNOSTIC_CHAINS), fewest))
    # A chain that passes the diagnostics has forgotten itself many times over, so it can give several reads.
    if options.time_limit is not None:
        spread = 1
    elif sampler == "tempering":
        spread = max(snapshots_in(options.num_sweeps) // 4, 1)
    else:
        spread, fewest = (4, max(fewest, min(reads, 1024))) if adaptive else (1, fewest)
    chains = max(math.ceil(reads / spread), fewest)
    return Effort(chains, math.ceil(reads / chains))


def sweep_budget(sampler: str, options: MonteCarloOptions, updates_per_sweep: int) -> float:
    if options.max_sweeps is not None:
        return options.max_sweeps
    if options.time_limit is not None:
        return math.inf
    affordable = UPDATE_BUDGETS[sampler] // max(updates_per_sweep, 1)
    return min(max(affordable, MIN_BUDGET_SWEEPS), MAX_BUDGET_SWEEPS)
