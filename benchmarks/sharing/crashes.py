"""A long crash run, and how soon a dead worker's job runs again."""

import time

from benchmarks.common import print_table
from tests.support.crashes import crash_run
from tests.support.pools import Parts, lasting, wait_until


def _recovery_seconds() -> float:
    with Parts() as parts:
        doomed, job = parts.start_worker(), parts.client.submit(**lasting(600))
        parts.wait_for(job, "running")
        parts.start_worker()
        parts.kill(doomed)
        killed = time.monotonic()
        wait_until(lambda: job.summary().attempts == 2)
        return time.monotonic() - killed


def main() -> None:
    run = crash_run(jobs=10_000, kills=36, seed=0)
    kills = ", ".join(f"{name} {count}" for name, count in sorted(run.kills.items()))
    header = [
        "jobs",
        "kill -9",
        "lost",
        "wrong",
        "bills",
        "ran again",
        "slowest call, s",
        "a dead worker's job runs again after, s",
    ]
    counts = (f"{count:,}" for count in (run.lost, run.wrong, run.billed, run.reruns))
    recovery = max(_recovery_seconds() for _ in range(3))
    print_table(
        "Crashes", header, [[f"{run.jobs:,}", kills, *counts, f"{run.slowest_call:.1f}", f"{recovery:.1f}"]]
    )
