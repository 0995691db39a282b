"""What the emulator's warp adds to the cost of the sampler under it."""

from functools import partial

import numpy as np

from benchmarks.common import chain_batch, in_process, interleaved, print_table, spin_glass
from spinpool import graphs

WARPS = ("hardware", "harsh", "all")


def run() -> None:
    _, edges, J = spin_glass(graphs.chimera(4))
    batches = {
        "512 chains": chain_batch(512),
        "64 rows of C4": (np.random.default_rng(0).normal(size=(64, 128)), edges, J),
    }
    rows = []
    for name, batch in batches.items():
        job = partial(in_process, *batch, num_reads=1)
        times = interleaved(
            {"auto": job} | {w: partial(job, sampler="emulator", options={"warp": w}) for w in WARPS}, 30
        )
        rows.append(
            [name, f"{times['auto'] * 1e3:.2f}", *(f"{times[warp] / times['auto']:.1f}" for warp in WARPS)]
        )
    print_table("The emulator's time over `auto`'s, one read a row", ["batch", "`auto`, ms", *WARPS], rows)
