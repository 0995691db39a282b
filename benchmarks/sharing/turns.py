"""What one worker does for a light user beside a heavy one, and how it splits its time between two."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

import spinpool
from benchmarks.common import print_table, spin_glass, timed
from tests.support.pools import CHAIN, Parts, new_user, rest_client

GLASS = spin_glass(spinpool.graphs.chimera(16))
_SWEEPS_A_SECOND = 25_000  # for 64 reads of that


def _gibbs(user: spinpool.Client, seconds: float) -> spinpool.Job:
    return user.submit(
        *GLASS, sampler="gibbs", num_reads=64, options={"num_sweeps": round(seconds * _SWEEPS_A_SECOND)}
    )


@contextmanager
def _with_jobs(parts: Parts, count: int, seconds: float) -> Iterator[spinpool.Client]:
    with new_user(parts.client) as user:
        jobs = [_gibbs(user, seconds) for _ in range(count)]
        yield user
        for job in jobs[::-1]:
            job.cancel()


def _waits(name: str, user: spinpool.Client, pause: float, calls: int = 40) -> list[str]:
    seconds = []
    for _ in range(calls):
        time.sleep(pause)
        seconds.append(timed(lambda: user.sample(**CHAIN))[0])
    return [name, f"{1e3 * np.median(seconds):.0f}", f"{1e3 * max(seconds):.0f}"]


def _beside_a_large_request(parts: Parts, light: spinpool.Client) -> list[str]:
    h = np.random.default_rng(0).normal(size=(3000, 1000))
    body = json.dumps({"problem": {"h": h.tolist()}, "num_reads": 4}).encode()
    with (
        new_user(parts.client) as user,
        rest_client(parts.url, user.token) as rest,
        ThreadPoolExecutor(1) as thread,
    ):
        sent = thread.submit(
            lambda: [rest.post("/v1/jobs?wait=60", content=body).raise_for_status() for _ in range(3)]
        )
        row = _waits(f"Another user's JSON requests of {len(body) / 1e6:.0f} MB", light, 0.05, 100)
        sent.result()
    return row


def main() -> None:
    with Parts(warm_up=1) as parts, new_user(parts.client) as light:
        parts.start_worker()
        rows = [_waits("Nothing", light, 0.1)]
        for name, load in {
            "1,000 queued jobs of 0.2 s": (1000, 0.2),
            "ten-minute Gibbs job": (1, 600),
        }.items():
            with _with_jobs(parts, *load):
                rows.append(_waits(f"Another user's {name}", light, 0.1))
        with _with_jobs(parts, 1, 600) as heavy:
            rows.append(_waits("The same, with calls back to back", light, 0, 400))
            rows.append(_waits("The user's own ten-minute job", heavy, 0.1))
        rows.append(_beside_a_large_request(parts, light))
        print_table("A small call on one worker", ["beside", "median ms", "slowest ms"], rows)

        rows = []
        for sizes in ((0.01, 600), (0.01, 0.5), (0.1, 3)):
            with (
                _with_jobs(parts, round(16 / sizes[1]) + 1, sizes[1]) as large,
                _with_jobs(parts, round(16 / sizes[0]), sizes[0]) as small,
            ):
                before = small.usage().cpu_seconds, large.usage().cpu_seconds
                time.sleep(12)
                shares = small.usage().cpu_seconds - before[0], large.usage().cpu_seconds - before[1]
            rows.append(
                [
                    f"{sizes[0]} and {sizes[1]}",
                    f"{shares[0]:.2f} and {shares[1]:.2f}",
                    f"{shares[0] / shares[1]:.3f}",
                ]
            )
        print_table("Two busy users for 12 seconds", ["seconds a job", "CPU seconds had", "ratio"], rows)
