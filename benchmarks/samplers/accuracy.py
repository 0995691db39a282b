"""Known values of the critical Ising model, and how often the diagnostics are fooled."""

from collections import Counter

import numpy as np

from benchmarks.common import print_table
from benchmarks.samplers import hard_problems
from spinpool import graphs
from tests.support.laws import is_measurably_wrong
from tests.support.problems import CRITICAL, CRITICAL_VALUES, easy_and_hard, ferromagnet
from tests.support.seeded import sample

READS = 4000
RUNS = {
    "`gibbs`": ("gibbs", {"best_effort": True, "max_sweeps": 2**14}),
    "`gibbs`, 40 sweeps": ("gibbs", {"num_sweeps": 40}),
    "`gibbs`, 1,000 sweeps": ("gibbs", {"num_sweeps": 1000}),
    "`tempering`": ("tempering", {"best_effort": True}),
    "`tempering`, 200 sweeps": ("tempering", {"num_sweeps": 200}),
    "`neal`, 64 sweeps": ("neal", {"num_sweeps": 64}),
}


def _ising() -> None:
    rows = []
    for side, energy, log_z in CRITICAL_VALUES:
        rows.append([str(side), "known", f"{energy:.4f}", f"{log_z:.3f}" if log_z else ""])
        for sampler in ("gibbs", "tempering"):
            result = sample(
                **ferromagnet(graphs.torus(side)), sampler=sampler, beta=CRITICAL, num_reads=READS
            )
            per_spin = result.energies / side**2
            estimate = "" if result.log_z is None else f"{result.log_z:.3f} ± {result.log_z_error:.3f}"
            rows.append(
                [
                    "",
                    f"`{sampler}`",
                    f"{per_spin.mean():.4f} ± {per_spin.std() / np.sqrt(READS):.4f}",
                    estimate,
                ]
            )
    print_table("The periodic L x L ferromagnet at its critical beta", ["L", "source", "E / N", "ln Z"], rows)


def _honesty() -> None:
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for seed, (_, problem) in enumerate(easy_and_hard(seed=1)):
        truth = sample(**problem, num_reads=1, options={"marginals": True})
        for label, (sampler, options) in RUNS.items():
            result = sample(**problem, sampler=sampler, options=options, num_reads=READS, seed=seed)
            is_wrong = bool(is_measurably_wrong(result.samples, problem, truth))
            counts[label, bool(result.diagnostics["converged"]), is_wrong] += 1
    kinds = [(True, False), (True, True), (False, True), (False, False)]
    header = ["run", "converged, right", "converged, wrong", "flagged, wrong", "flagged, right"]
    print_table(
        "Sixty easy and hard problems",
        header,
        [[label, *(str(counts[label, *kind]) for kind in kinds)] for label in RUNS],
    )


def run() -> None:
    _ising()
    _honesty()
    hard_problems.usual()
    hard_problems.tuned()
    hard_problems.untuned()
