"""MNIST=FILE python -m benchmarks.training.mnist [CHECKPOINT]

The test likelihood of 500 hidden units. FILE is an `.npz` with binarised `train` and `test` images.
"""

import os
import sys
import time

import numpy as np

import spinpool
from benchmarks.common import print_table
from spinpool import learn

RECIPE = {
    "method": "pcd",
    "units": 500,
    "hidden": "none",
    "steps": 46_000,
    "k": 4,
    "rate": 0.04,
    "validation": 0,
}
ANNEALING = {"steps": 100_000, "chains": 8}


def main() -> None:
    images, engine = np.load(os.environ["MNIST"]), spinpool.Engine(threads=1)
    started = time.process_time()
    run = learn.train(engine, images["train"], checkpoint=next(iter(sys.argv[1:]), None), **RECIPE)
    minutes = (time.process_time() - started) / 60
    print(f"Trained from step {run.resumed_from:,} in {minutes:.1f} CPU minutes", flush=True)
    found = learn.log_likelihood(engine, run.model, images["test"], seed=0, **ANNEALING)
    row = [f"{minutes:.1f}", f"{found.mean:.2f} ± {found.error:.2f}", f"{found.reverse:.2f}"]
    print_table("MNIST, 784 x 500, in nats a test image", ["CPU minutes", "forwards", "backwards"], [row])


if __name__ == "__main__":
    main()
