import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.pools import CHAIN, environment_of, wait_until
from tests.support.seeded import sample

ENDLESS = CHAIN | {"sampler": "gibbs", "options": {"num_sweeps": 10**12}}
PROGRAM = f"""
import signal, spinpool
signal.signal(signal.SIGTERM, signal.default_int_handler)
try:
    spinpool.SAMPLER().sample(**{ENDLESS})
except KeyboardInterrupt:
    pass
"""


def test_a_running_job_reports_its_method_and_its_growing_effort(pool):
    job = pool.submit(**ENDLESS)
    first = wait_until(lambda: (progress := job.summary().progress) and progress.num_sweeps and progress)
    wait_until(lambda: (progress := job.summary().progress) and progress.num_sweeps > first.num_sweeps)
    job.cancel()
    assert (first.method, first.share) == ("gibbs", first.num_sweeps / 10**12)
    assert job.summary().progress is None


@pytest.mark.parametrize("sampler", ["Engine", "Client"])
def test_a_long_call_draws_a_bar_in_a_terminal_and_wipes_it(pool, sampler):
    (screen, terminal), shown = pty.openpty(), b""
    command = [sys.executable, "-c", PROGRAM.replace("SAMPLER", sampler)]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | environment_of(pool)) as process:
        os.close(terminal)
        while b" sweeps" not in shown:
            shown += os.read(screen, 1000)
        process.terminate()
        with suppress(OSError):  # how Linux ends a terminal's output
            while more := os.read(screen, 1000):
                shown += more
    os.close(screen)
    assert b"     \r" in shown.rpartition(b"sweeps")[2]
    assert b"\rspinpool: [--------------------] " in shown and b" s, gibbs, " in shown


def test_nothing_is_drawn_where_nobody_watches(monkeypatch, capfd):
    monkeypatch.setattr("spinpool.model.progress._QUIET_SECONDS", 0)
    sample(**CHAIN, sampler="gibbs")
    assert "s, gibbs" not in capfd.readouterr().err
