"""A long crash run, and how soon a dead worker's job runs again."""

import time

from benchmarks.common import print_table
from tests.support.crashes import crash_run
from tests.support.pools import Parts, lasting, wait_until
from tests.support.processes import fork_server


def _recovery_seconds() -> float:
    with Parts() as parts:
        doomed, job = parts.start_worker(), parts.client.submit(**lasting(600))
        parts.wait_for(job, "running")
        parts.start_worker()
        parts.kill(doomed)
        killed = time.monotonic()
        wait_until(lambda: job.summary().attempts == 2)
        return time.monotonic() - killed


JOBS, KILLS = 100_000, 300


def main() -> None:
    with fork_server():  # parts then start again in a moment
        run = crash_run(JOBS, KILLS, seed=0)
        recovery = max(_recovery_seconds() for _ in range(3))
    figures = {
        "jobs": f"{run.jobs:,}, of which {run.large} large and {run.long} long",
        "kill -9": ", ".join(f"{name} {count}" for name, count in sorted(run.kills.items())),
        "lost": str(run.lost),
        "wrong": str(run.wrong),
        "bills": f"{run.billed:,}",
        "bytes of storage miscounted": str(run.miscounted_bytes),
        "ran again": f"{run.reruns}, of which {run.resumed} had a saved state",
        "slowest call but for the long ones, s": f"{run.slowest_call:.1f}",
        "a dead worker's job runs again after, s": f"{recovery:.1f}",
    }
    print_table("Crashes", ["", ""], [list(row) for row in figures.items()])
