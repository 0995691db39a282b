"""Time and peak memory as the problem grows. Each job runs in a fresh process of its own."""

import json
import subprocess
import sys
from pathlib import Path

import neal
import numpy as np

from benchmarks.common import as_bqm, in_process, print_table, spin_glass, timed
from spinpool import graphs

SIZES = (10_000, 30_000, 100_000)
JOBS = {
    "gibbs": "lattice, until converged",
    "anneal": "lattice, 1,000 sweeps",
    "chain": "path",
    "exact": "ladder",
    "neal itself": "lattice, 10 sweeps",
}


def _megabytes(name: str) -> float:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(name))
    return int(line.split()[1]) / 1024


def _job(sampler: str, size: int) -> tuple[float, float]:
    if sampler in ("chain", "exact"):
        path = graphs.chain(size)
        edges = path if sampler == "chain" else np.r_[path[::2], path[:-1] + np.array([0, 1])]
    else:
        edges = graphs.torus(round(size**0.5))
    problem, before = spin_glass(edges), _megabytes("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    if sampler == "neal itself":
        seconds, _ = timed(
            lambda: neal.Neal().sample(as_bqm(*problem), num_reads=100, num_sweeps=10, beta_range=(0.3, 0.3))
        )
    else:
        seconds, _ = timed(lambda: in_process(*problem, sampler=sampler, beta=0.3))
    return seconds, _megabytes("VmHWM") - before


def run() -> None:
    rows = []
    for sampler, job in JOBS.items():
        outputs = [
            subprocess.check_output([sys.executable, "-m", __name__, sampler, str(size)]) for size in SIZES
        ]
        rows.append(
            [f"{sampler}: {job}", *("{:.2f} s, {:.0f} MB".format(*json.loads(output)) for output in outputs)]
        )
    print_table(
        "100 reads at beta 0.3: time and extra peak memory",
        ["job", *(f"{size:,} spins" for size in SIZES)],
        rows,
    )


if __name__ == "__main__":
    _job(sys.argv[1], 100)
    print(json.dumps(_job(sys.argv[1], int(sys.argv[2]))))
