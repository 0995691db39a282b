"""What a light user and the pool's memory show, while something else goes on."""

import os
import time
from collections.abc import Callable

import numpy as np

from benchmarks.common import timed
from tests.support.pools import CHAIN, Parts, new_user, rest_client

HEADER = ["took, s", "median ms", "slowest ms", "on a new connection", "pool grew, MB", "load"]


def watch(parts: Parts, workers: list[object], is_over: Callable[[], bool]) -> list[str]:
    """A small call every 20 ms, by turns through the SDK and on a new connection. Neither is repeated."""
    with new_user(parts.client, patience=0) as light, rest_client(parts.url, light.token) as rest:
        calls = [
            lambda: light.sample(**CHAIN),
            lambda: rest.post(
                "/v1/jobs?wait=30", json={"problem": CHAIN}, headers={"Connection": "close"}
            ).raise_for_status(),
        ]
        started, sizes, waits = time.perf_counter(), [parts.resident_bytes(*workers)], []
        while not is_over():
            waits.append(timed(calls[len(waits) % 2])[0])
            sizes.append(parts.resident_bytes(*workers))
            time.sleep(0.02)
    figures = (
        time.perf_counter() - started,
        1e3 * np.median(waits),
        1e3 * max(waits[::2]),
        1e3 * max(waits[1::2]),
    )
    return [
        *(f"{each:.0f}" for each in (*figures, (max(sizes) - sizes[0]) / 1e6)),
        f"{os.getloadavg()[0]:.1f}",
    ]
