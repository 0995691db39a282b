"""Fills numba's cache before tests run in parallel, so that no two processes compile the same kernel."""

import logging
import subprocess
import sys

from spinpool import Engine
from spinpool_engine.warm_up import warm_up_jobs
from tests.support.processes import ROOT

_JOBS = warm_up_jobs()
# The two halves take about as long to compile. What they share, one has cached before the other needs it.
_HALVES = [_JOBS[:8], _JOBS[8:]]


def _run(jobs):
    with Engine(threads=1) as engine:
        for job in jobs:
            engine.sample(**job, seed=0)


def load_the_commonest():
    _run([{"h": [0.1, 0.2], "edges": [[0, 1]], "J": [0.3], "sampler": "chain"}])


def start_compiling():
    """The processes to wait for. A failure in one is left for the tests to report."""
    return [subprocess.Popen([sys.executable, "-m", __name__, half], cwd=ROOT) for half in "01"]


if __name__ == "__main__":
    logging.disable()
    _run(_HALVES[int(sys.argv[1])])
