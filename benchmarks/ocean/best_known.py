"""The time to G1's and G11's best known energies, beside neal, both in process on one core.

It is the time for a 99% chance: of one call, times the number of such calls needed. Each side's setting comes
from a search, and is then measured afresh on other seeds. Set GSET to the folder that has the two files.
"""

import itertools
import math
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

import spinpool
from benchmarks.common import in_process, print_table, timed

BEST = {"G1.txt": -4072, "G11.txt": -1094}
SWEEPS = [round(200 * 2 ** (half / 2)) for half in range(11)]  # ours come 64 at a time, so need a finer grid
NEAL_RANGES = {
    "G1.txt": [None, (0.1, 1), (0.15, 1.5), (0.2, 1), (0.2, 2), (0.3, 1.5)],
    "G11.txt": [None, (0.5, 3), (0.8, 3), (1, 3), (1, 5), (1.3, 4)],
}
Energies = Callable[[int, int], np.ndarray]  # from a number of reads and a seed


def _time_to_best(run: Energies, least_reads: int, target: float, seconds: float, seed: int) -> float:
    """A call makes whole multiples of `least_reads`. Its overhead is paid once."""
    overhead = (
        2 * (once := timed(lambda: run(least_reads, seed))[0]) - timed(lambda: run(2 * least_reads, seed))[0]
    )
    overhead = min(max(overhead, 0), once / 2)
    reads = least_reads * max(round(seconds / (once - overhead)), 2)
    took, energies = timed(lambda: run(reads, seed))
    if (hits := int((energies <= target).sum())) < 3:
        return math.inf
    needed = math.log(0.01) / math.log1p(-min(hits / reads, 0.99))
    return overhead + (took - overhead) / reads * least_reads * math.ceil(needed / least_reads)


def _compare(name: str, instance: spinpool.Instance) -> list[str]:
    bqm, neal = instance.to_bqm(), SimulatedAnnealingSampler()

    def ours(sweeps: int) -> Energies:
        terms, options = (instance.h, instance.edges, instance.J), {"num_sweeps": sweeps}
        return lambda reads, seed: (
            in_process(*terms, sampler="anneal", num_reads=reads, seed=seed, options=options).energies
        )

    def theirs(sweeps: int, betas: tuple[float, float] | None, kind: str) -> Energies:
        settings = {"num_sweeps": sweeps, "beta_range": betas, "beta_schedule_type": kind}
        return lambda reads, seed: neal.sample(bqm, num_reads=reads, seed=seed, **settings).record.energy

    ours(1)(64, 0)
    row, times = [name.removesuffix(".txt")], []
    grid = itertools.product(SWEEPS[::2], NEAL_RANGES[name], ("geometric", "linear"))
    for make, settings, least in ((ours, [(sweeps,) for sweeps in SWEEPS], 64), (theirs, list(grid), 1)):
        for seed, (seconds, kept) in enumerate(((0.8, 6), (4, 1))):
            scores = [_time_to_best(make(*setting), least, BEST[name], seconds, seed) for setting in settings]
            settings = [settings[place] for place in np.argsort(scores)[:kept]]
        times.append(
            float(
                np.median(
                    [_time_to_best(make(*settings[0]), least, BEST[name], 5, seed) for seed in (7, 8, 9)]
                )
            )
        )
        row += [f"{1e3 * times[-1]:.1f}", ", ".join(map(str, settings[0]))]
    return [*row, f"{times[1] / times[0]:.1f}"]


def main() -> None:
    rows = [_compare(name, spinpool.read(Path(os.environ["GSET"]) / name)) for name in BEST]
    print_table(
        "Time to the best known energy",
        ["graph", "`anneal`, ms", "sweeps", "neal, ms", "sweeps, betas, schedule", "ratio"],
        rows,
    )
