"""The time to pass BernoulliRBM's error, and the client's memory on 60,000 images."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil

import spinpool
from benchmarks.common import print_table, timed
from benchmarks.training.digits import CLEAN, CORRUPTED, TRAIN, test_error
from spinpool import learn
from spinpool.demo import digits

_RBM_FIT = "import sys, numpy, sklearn.neural_network as n\n"
_RBM_FIT += "n.BernoulliRBM(128, n_iter=1).fit(numpy.load(sys.argv[1]))"


def _peak_megabytes(command: list[object], env: dict[str, str]) -> str:
    """Sampled from the kernel's high-water mark, which unlike `ru_maxrss` does not count the parent's."""
    process, peak = subprocess.Popen(list(map(str, command)), env=env, stdout=subprocess.DEVNULL), 0
    while psutil.wait_procs([watched := psutil.Process(process.pid)], 0.05)[1]:
        lines = Path(f"/proc/{watched.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
    return f"{peak / 1024:.0f}"


def main() -> None:
    with spinpool.local() as pool, tempfile.TemporaryDirectory() as scratch:
        learn.train(pool, TRAIN, steps=5)
        seconds, error = timed(lambda: digits.rbm_error(TRAIN, CLEAN, CORRUPTED["denoise"], 128, 0))
        rows = [["BernoulliRBM, 150 epochs", f"{seconds:.2f}", f"{error:.4f}"]]
        for steps in (40, 500):
            seconds, run = timed(lambda steps=steps: learn.train(pool, TRAIN, steps=steps))
            rows.append(
                [
                    f"Field SPSA, {steps} steps",
                    f"{seconds:.2f}",
                    f"{test_error(run.model, 'denoise', pool):.4f}",
                ]
            )
        print_table("Denoising digits through a running pool", ["method", "seconds", "test error"], rows)

        folder, images = (
            Path(scratch),
            np.random.default_rng(0).integers(2, size=(60_000, 784), dtype=np.uint8),
        )
        np.save(folder / "uint8.npy", images)
        np.save(folder / "float64.npy", images.astype(float))
        np.savetxt(folder / "text.csv", images, fmt="%d", delimiter=",")
        env = os.environ | {"SPINPOOL_URL": pool.url, "SPINPOOL_TOKEN": pool.token}
        rows = []
        for name in ("uint8.npy", "float64.npy", "text.csv"):
            train = [
                sys.executable,
                "-m",
                "spinpool",
                "train",
                folder / name,
                "--steps=100",
                "--out",
                folder / f"{name}.out",
            ]
            rows.append([f"`spinpool train {name}`", _peak_megabytes(train, env)])
        rows.append(
            [
                "BernoulliRBM on `uint8.npy`",
                _peak_megabytes([sys.executable, "-c", _RBM_FIT, folder / "uint8.npy"], env),
            ]
        )
        print_table("Peak memory on 60,000 images of 784 pixels", ["program", "MB"], rows)
