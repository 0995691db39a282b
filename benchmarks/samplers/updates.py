"""Nanoseconds an update in a fixed run, with all of a call's other work counted in, beside a baseline."""

import json
import time

import numpy as np

from benchmarks.common import in_process, print_table, spin_glass
from spinpool import graphs

SWEEPS = 1000


def measure() -> dict[str, float]:
    edges = np.transpose(np.triu_indices(1000, 1))  # the baseline may have no graphs.complete
    glass = np.zeros(1000), edges, np.random.default_rng(0).normal(0, 2 / np.sqrt(1000), len(edges))
    chimera = spin_glass(graphs.chimera(16))
    signs = np.zeros(2048), chimera[1], np.sign(chimera[2])
    cases = {
        "SK, 1,000 spins, T = 0.5, 128 reads": (glass, 128),
        "The same, 1 read": (glass, 1),
        "C16, 1 read": (chimera, 1),
        "C16, 1,024 reads": (chimera, 1024),
        "C16 with couplings of ±1, 1,024 reads": (signs, 1024),
    }
    found = {}
    for name, (terms, reads) in cases.items():
        in_process(*terms, sampler="gibbs", num_reads=reads, options={"num_sweeps": 64})
        started = time.process_time()
        in_process(*terms, sampler="gibbs", num_reads=reads, options={"num_sweeps": SWEEPS})
        found[name] = 1e9 * (time.process_time() - started) / (reads * SWEEPS * len(terms[0]))
    return found


def run() -> None:
    from benchmarks.baseline import beside_baseline

    rows = [
        [name, f"{before:.3g}", f"{now:.3g}", f"{before / now:.1f}"]
        for name, (before, now) in beside_baseline(__file__).items()
    ]
    print_table("Nanoseconds an update", ["work", "baseline", "now", "times faster"], rows)


if __name__ == "__main__":
    print(json.dumps(measure()))
