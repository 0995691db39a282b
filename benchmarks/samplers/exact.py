"""Exact sampling of C4, through the service, beside Ocean's exact sampler in process."""

from functools import partial

import numpy as np
from dwave.graphs import chimera_elimination_order
from dwave.samplers import TreeDecompositionSampler

from benchmarks.common import as_bqm, interleaved, pool_with, print_table, spin_glass
from spinpool import graphs

ROWS = 64


def run() -> None:
    _, edges, J = spin_glass(graphs.chimera(4))
    h = np.random.default_rng(1).uniform(-1, 1, (ROWS, 128))
    ocean = partial(
        TreeDecompositionSampler().sample,
        as_bqm(h[0], edges, J),
        elimination_order=chimera_elimination_order(4),
        marginals=False,
    )
    rows = []
    with pool_with(threads=1) as pool:
        for beta in (1, 5, 20):
            ours, peer = (
                partial(pool.sample, h, edges, J, sampler="exact", num_reads=1, beta=beta),
                partial(ocean, beta=beta),
            )
            times = interleaved({"ours": ours, "peer": peer}, rounds=9)
            gap = abs(ours().log_z[0] / peer().info["log_partition_function"] - 1)
            per_row = times["ours"] / ROWS
            rows.append(
                [
                    str(beta),
                    f"{per_row * 1e3:.2f}",
                    f"{times['peer'] * 1e3:.0f}",
                    f"{times['peer'] / per_row:.0f}",
                    f"{gap:.0e}",
                ]
            )
    header = ["beta", "`exact`, ms a row", "`TreeDecompositionSampler`, ms", "ratio", "relative gap in ln Z"]
    print_table(f"One read each of {ROWS} rows on C4", header, rows)
