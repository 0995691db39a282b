"""How much of what the `harsh` warp costs is won back by training through it."""

import numpy as np

from benchmarks.common import print_table
from benchmarks.training.digits import POOL, TRAIN, test_error
from spinpool import learn

SEEDS = range(10)


def main() -> None:
    device, errors = learn.with_settings(POOL, sampler="emulator", options={"warp": "harsh"}), []
    for seed in SEEDS:
        ideal, through = (
            learn.train(pool, TRAIN, separate_decoder=True, seed=seed).model for pool in (POOL, device)
        )
        errors.append(
            [
                test_error(model, "denoise", pool)
                for model, pool in ((ideal, POOL), (ideal, device), (through, device))
            ]
        )
    ideal, harmed, mended = np.array(errors).T
    shares = (harmed - mended) / (harmed - ideal)
    header = ["ideal", "trained ideal, run warped", "trained and run warped", "won back", "in the worst seed"]
    row = [
        *(f"{each.mean():.4f}" for each in (ideal, harmed, mended)),
        f"{shares.mean():.0%}",
        f"{shares.min():.0%}",
    ]
    print_table(f"Denoising with a separate decoder, mean of {len(SEEDS)} seeds", header, [row])
