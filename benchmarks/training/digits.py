"""Each method's test error on digits, with the defaults of `spinpool train`."""

import numpy as np

from benchmarks.common import InProcess, print_table
from spinpool import learn
from spinpool.demo import digits
from spinpool.learn.models.machine import TwoLayers
from spinpool.learn.runs.recipe import CORRUPTIONS

SEEDS = range(3)
POOL = InProcess()
TRAIN, TEST = digits.load()
CLEAN = np.tile(TEST, (20, 1))
CORRUPTED = {task: corrupt(np.random.default_rng(0), CLEAN) for task, corrupt in CORRUPTIONS.items()}


def test_error(model: TwoLayers, task: str, pool: learn.Sampler = POOL) -> float:
    return learn.reconstruction_error(pool, model, CLEAN, CORRUPTED[task], seed=0)


def _errors(task: str, seed: int) -> dict[str, float]:
    def train(**recipe: object) -> TwoLayers:
        return learn.train(POOL, TRAIN, task=task, seed=seed, **recipe).model

    start = train(method="cd")
    models = {
        "CD": start,
        "PCD": train(method="pcd"),
        "Plain SPSA, from a random start": train(method="spsa"),
        "Plain SPSA, from CD": train(method="spsa", start=start),
        "BBVI, from CD": train(method="bbvi", start=start),
        "Field SPSA": train(),
        "Field SPSA, Chimera(4,4,4) by `gibbs`": train(hidden="chimera", sampler="gibbs"),
        "Field SPSA, separate decoder": train(separate_decoder=True),
    }
    return {
        "Doing nothing": float((CORRUPTED[task] != CLEAN).mean()),
        "BernoulliRBM": digits.rbm_error(TRAIN, CLEAN, CORRUPTED[task], 128, seed, task),
    } | {name: test_error(model, task) for name, model in models.items()}


def main() -> None:
    runs = {task: [_errors(task, seed) for seed in SEEDS] for task in CORRUPTIONS}

    def cell(name: str, task: str) -> str:
        errors = [run[name] for run in runs[task]]
        return f"{np.mean(errors):.4f} ({max(errors):.4f})"

    rows = [[name, *(cell(name, task) for task in runs)] for name in runs["denoise"][0]]
    print_table(f"One-read test error: mean (worst) of {len(SEEDS)} seeds", ["method", *runs], rows)
