"""`spsa.minimize` beside Qiskit's and noisyopt's SPSA, all with their defaults, at equal evaluations."""

from collections.abc import Callable

import noisyopt
import numpy as np
from qiskit_algorithms.optimizers import SPSA
from qiskit_algorithms.utils import algorithm_globals

from benchmarks.common import print_table
from spinpool.learn import spsa

Function = Callable[[np.ndarray], float]
EVALUATIONS, SEEDS, NOISE = 2000, range(9), 0.1
TARGET = np.linspace(-2, 2, 20)
STIFFNESS = np.geomspace(1, 100, 20) / np.geomspace(1, 100, 20).mean()
CASES: dict[str, tuple[Function, float]] = {
    "quadratic": (lambda x: ((x - TARGET) ** 2).sum(), 1),
    "quadratic, f times 1e-3": (lambda x: ((x - TARGET) ** 2).sum(), 1e-3),
    "quadratic, f times 1e3": (lambda x: ((x - TARGET) ** 2).sum(), 1e3),
    "quadratic, x times 1e-3": (lambda x: ((x * 1e3 - TARGET) ** 2).sum(), 1),
    "quadratic, x times 1e3": (lambda x: ((x / 1e3 - TARGET) ** 2).sum(), 1),
    "quadratic, condition 100": (lambda x: STIFFNESS @ (x - TARGET) ** 2, 1),
    "sum of cosines": (lambda x: (1 - np.cos(x - TARGET)).sum(), 1),
    "sum of absolute values": (lambda x: np.abs(x - TARGET).sum(), 1),
}


def _ours(f: Function, seed: int) -> np.ndarray:
    return spsa.minimize(
        f, np.zeros(20), steps=(EVALUATIONS - 152) // 2, seed=seed
    ).x  # its longest calibration


def _qiskit(f: Function, seed: int) -> np.ndarray:
    algorithm_globals.random_seed = seed
    return SPSA(maxiter=(EVALUATIONS - 50) // 2).minimize(f, np.zeros(20)).x


def _noisyopt(f: Function, seed: int) -> np.ndarray:
    np.random.seed(seed)
    return noisyopt.minimizeSPSA(f, np.zeros(20), niter=EVALUATIONS // 2, paired=False).x


def _left(minimise: Callable[[Function, int], np.ndarray], loss: Function, scale: float, seed: int) -> float:
    rng = np.random.default_rng(seed)
    return loss(minimise(lambda x: scale * (loss(x) + NOISE * rng.normal()), seed))


def main() -> None:
    rows = [
        [
            name,
            *(
                f"{np.median([_left(how, *case, seed) for seed in SEEDS]):.2g}"
                for how in (_ours, _qiskit, _noisyopt)
            ),
        ]
        for name, case in CASES.items()
    ]
    print_table(
        f"The loss left, unscaled: median of {len(SEEDS)} seeds",
        ["loss", "spinpool", "Qiskit", "noisyopt"],
        rows,
    )
