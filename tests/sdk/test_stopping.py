"""A search can be ended early, and gives its best so far."""

import signal
import subprocess
import sys

import pytest

from spinpool import InvalidRequest, JobNotFound
from tests.support.processes import ROOT
from tests.support.qubos import distances, tour

pytestmark = pytest.mark.slow

# Ctrl-C is pressed when the progress bar first shows an energy.
PROGRAM = """
import signal, sys, threading, spinpool
from spinpool.model.progress import ProgressBar
from tests.support.qubos import distances, tour

def draw(_, progress):
    if progress.lowest_energy and not shown:
        shown.append(progress.lowest_energy)
        threading.Timer(0.05, print, ["searching"], {"flush": True}).start()

signal.signal(signal.SIGINT, signal.default_int_handler)
shown, ProgressBar.draw, ProgressBar.is_due = [], draw, True
spinpool.model.progress._has_audience = lambda: True
pool = spinpool.Client(*sys.argv[1:]) if sys.argv[1:] else spinpool.Engine()
found = spinpool.solve(pool, **tour(distances(12)), time_limit=1000)
print(found.was_stopped, found.energy <= shown[0] + 1e-6)
"""


@pytest.mark.parametrize("through_a_pool", [False, True])
def test_ctrl_c_returns_the_best_so_far(pool, through_a_pool):
    command = [sys.executable, "-c", PROGRAM, *[pool.url, pool.token] * through_a_pool]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        assert process.stdout.readline() == "searching\n"
        process.send_signal(signal.SIGINT)
        assert process.stdout.read() == "True True\n" and process.wait() == 0


def test_a_submitted_search_can_be_stopped_at_once_and_again(pool):
    job = pool.submit(**tour(distances(12)), sampler="solve", options={"time_limit": 1000})
    job.stop()
    assert "stopped early" in str(job.result(timeout=120))
    job.stop()
    assert pool.job(job.id).status() == "done"


def test_other_samplers_and_unknown_jobs_are_refused(pool):
    with pytest.raises(InvalidRequest, match="cancel the job instead"):
        pool.submit([1.0]).stop()
    with pytest.raises(JobNotFound):
        pool.job("0" * 32).stop()
