"""What a default call costs on easy problems, beside the checkout in the folder that `BASELINE` names."""

import json
import time
from typing import Any

import numpy as np

from benchmarks.common import in_process, print_table, spin_glass
from spinpool import graphs
from tests.support.problems import CRITICAL

SEEDS = 9


def _calls() -> dict[str, tuple[tuple[np.ndarray, ...], dict[str, Any]]]:
    c4, c16, torus = spin_glass(graphs.chimera(4)), spin_glass(graphs.chimera(16)), graphs.torus(16)
    rows = np.random.default_rng(0).uniform(-1, 1, (64, 128)), *c4[1:]
    # The baseline may have no graphs.complete.
    small, large = (spin_glass(np.transpose(np.triu_indices(size, 1))) for size in (16, 200))
    return {
        "16 spins, all pairs, beta 0.2": (small, {"sampler": "gibbs", "beta": 0.2}),
        "C4, beta 0.3": (c4, {"sampler": "gibbs", "beta": 0.3}),
        "C4, beta 1": (c4, {"sampler": "gibbs"}),
        "C4, beta 0.5, 64 rows": (rows, {"sampler": "gibbs", "beta": 0.5, "num_reads": 1}),
        "C4, beta 0.5, `neal`": (c4, {"sampler": "neal", "beta": 0.5}),
        "C4, beta 3, `tempering`": (c4, {"sampler": "tempering", "beta": 3}),
        "C16, beta 0.3": (c16, {"beta": 0.3}),
        "C16, beta 1": (c16, {}),
        "100 x 100 torus, beta 0.3": (spin_glass(graphs.torus(100)), {"beta": 0.3}),
        "200 spins, all pairs, beta 0.05": (large, {"beta": 0.05}),
        "critical 16 x 16 ferromagnet": (
            (np.zeros(256), torus, -np.ones(512)),
            {"sampler": "gibbs", "beta": CRITICAL},
        ),
    }


def _mean_seconds(terms: tuple[np.ndarray, ...], settings: dict[str, Any]) -> float:
    in_process(*terms, **settings)
    started = time.process_time()
    for seed in range(SEEDS):
        in_process(*terms, **settings, seed=seed)
    return (time.process_time() - started) / SEEDS


def run() -> None:
    from benchmarks.baseline import beside_baseline

    rows = [
        [name, f"{1e3 * before:.1f}", f"{1e3 * now:.1f}", f"{now / before:.2f}"]
        for name, (before, now) in beside_baseline(__file__).items()
    ]
    print_table("Milliseconds for a default call", ["problem", "baseline", "now", "ratio"], rows)


if __name__ == "__main__":
    print(json.dumps({name: _mean_seconds(*call) for name, call in _calls().items()}))
