"""How long a small job takes from the shell with no pool, beside what Python and numba take to start."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, processor

_PROBLEM = "p qubo 0 3 2 2\n0 0 -1\n2 2 0.25\n0 1 -3\n1 2 1\n"
_SOLVE = ["-m", "spinpool", "solve", "small.qubo"]
_COMMANDS = {
    "`spinpool solve`": _SOLVE,
    "`spinpool sample`": ["-m", "spinpool", "sample", "small.qubo"],
    "`import spinpool`": ["-c", "import spinpool"],
    "numba alone, ready to load a kernel": [
        "-c",
        "import gc, numba; numba.core.registry.cpu_target.target_context.refresh(); gc.freeze()",
    ],
}
_ROUNDS = 9


def _seconds(words: list[str], folder: str) -> tuple[float, float]:
    """Elapsed, and of the processor. The folder holds the kernels' cache, and has no pool."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("SPINPOOL_")}
    env |= {"XDG_STATE_HOME": folder, "NUMBA_CACHE_DIR": folder}
    started, used = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, *words], cwd=folder, env=env, check=True, capture_output=True)
    return time.perf_counter() - started, sum(os.times()[2:4]) - used


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "small.qubo").write_text(_PROBLEM)
        cold = _seconds(_SOLVE, folder)
        rounds = [[_seconds(words, folder) for words in _COMMANDS.values()] for _ in range(_ROUNDS)]
    times = dict(zip(_COMMANDS, np.median(rounds, axis=0), strict=True))
    times["`spinpool solve`, the first time"] = cold
    print_table(
        f"A QUBO of three variables, with no pool, on {processor()}",
        ["command", "seconds", "CPU seconds"],
        [[name, f"{elapsed:.2f}", f"{used:.2f}"] for name, (elapsed, used) in times.items()],
    )


if __name__ == "__main__":
    main()
