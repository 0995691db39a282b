"""Default calls on the critical ferromagnet, beside neal's default call and Kaufman's exact solution."""

from functools import partial

import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

from benchmarks.common import as_bqm, in_process, print_table, timed
from spinpool import Result, graphs
from tests.support import kaufman
from tests.support.problems import CRITICAL

CASES = [(64, [CRITICAL]), (128, [CRITICAL]), (64, CRITICAL * np.linspace(0.85, 1.15, 16))]


def _largest_deviation(side: int, betas: list[float], result: Result) -> float:
    truths = zip(*(kaufman.energy_and_variance(side, beta) for beta in betas), strict=True)
    pairs = zip(("energy", "energy_variance"), truths, strict=True)
    return max(
        np.abs((result.moments[name] - truth) / result.moments_error[name]).max() for name, truth in pairs
    )


def run() -> None:
    rows = []
    for side, betas in CASES:
        terms = np.zeros(side**2), graphs.torus(side), -np.ones(2 * side**2)
        ours = partial(in_process, *terms, beta=betas, options={"marginals": True})
        ours(beta=CRITICAL, seed=1)  # loads the kernels
        seconds, result = timed(ours)
        peer, _ = timed(partial(SimulatedAnnealingSampler().sample, as_bqm(*terms), num_reads=100))
        times = f"{seconds:.2f}", f"{peer:.2f}", f"{seconds / peer:.2f}"
        rows.append(
            [f"{side} x {side}", str(len(betas)), *times, f"{_largest_deviation(side, betas, result):.1f}"]
        )
    header = ["torus", "temperatures", "`auto`, s", "neal, s", "ratio", "largest deviation"]
    print_table("100 reads near the critical point", header, rows)
