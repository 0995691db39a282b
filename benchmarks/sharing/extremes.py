"""The longest that a light user waits, on a default pool of one worker, beside jobs at the limits."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import spinpool
from benchmarks.common import print_table, timed
from tests.support.pools import CHAIN, new_user, rest_client

_ONE_SWEEP = {"sampler": "gibbs", "num_reads": 5, "options": {"num_sweeps": 1}}
_FEW_SECONDS = {"num_reads": 5, "options": {"time_limit": 5}}


def _normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).normal(scale=0.01, size=shape)


def _on(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return _normal(edges.max() + 1), edges, _normal(len(edges))


def _random_graph(edges: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return _on(np.random.default_rng(0).integers(1_000_000, size=(edges, 2)))


def _band(size: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return _on(np.concatenate([np.arange(size - gap)[:, None] + [0, gap] for gap in range(1, width + 1)]))


def _as_json(pool: spinpool.Client) -> None:
    row = b"[" + b",".join([b"0.12345"] * 1000) + b"]"
    body = b'{"problem": {"h": [' + b",".join([row] * 16_000) + b']}, "num_reads": 6}'
    with rest_client(pool.url, pool.token) as rest:
        rest.post("/v1/jobs?wait=600", content=body, timeout=600).raise_for_status()


JOBS: dict[str, Callable[[spinpool.Client], object]] = {
    "Nothing": lambda pool: time.sleep(5),
    "A dense matrix of 5,000 spins": lambda pool: pool.sample(
        _normal(5000), J=_normal(5000, 5000), **_FEW_SECONDS
    ),
    "Two such matrices, a body of 380 MiB": lambda pool: pool.sample(
        _normal(4990), J=_normal(2, 4990, 4990), **_ONE_SWEEP
    ),
    "13 million edges": lambda pool: pool.sample(*_random_graph(13_000_000), **_ONE_SWEEP),
    "A random graph of a million spins, `exact`": lambda pool: pool.sample(
        *_random_graph(3_000_000), sampler="exact", num_reads=5
    ),
    "The same, `auto`": lambda pool: pool.sample(*_random_graph(3_000_000), **_FEW_SECONDS),
    "A band of 200,000 spins and width 12": lambda pool: pool.sample(*_band(200_000, 12), **_FEW_SECONDS),
    "100 million result spins": lambda pool: pool.sample(*_band(1000, 1), num_reads=100_000),
    "260 MB of marginals and correlations": lambda pool: pool.sample(
        _normal(16_000, 1000), *_band(1000, 1)[1:], num_reads=1, sampler="exact", options={"marginals": True}
    ),
    "A machine of 1,000 coupled hidden units, 16,000 rows": lambda pool: pool.sample_model(
        _normal(64, 1000),
        _normal(1000, 1000),
        visible=_normal(16_000, 64) > 0,
        **_ONE_SWEEP | {"options": {"num_sweeps": 1, "time_limit": 1}},
    ),
    "122 MiB of JSON, and 96 million spins back in JSON": _as_json,
}


def _run(name: str, url: str, token: str) -> str:
    with spinpool.Client(url, token) as pool:
        try:
            JOBS[name](pool)
        except spinpool.PoolError as error:
            return f"`{type(error).__name__}`"
        finally:
            for job in pool.jobs():
                pool.job(job.id).discard()
    return "done"


def main() -> None:
    rows = []
    # The heavy user has a process apart, or the light one would wait for its GIL.
    with spinpool.local() as pool, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        light, heavy = new_user(pool), new_user(pool)
        light.sample(**CHAIN)
        for name in JOBS:
            started, waits = time.perf_counter(), []
            outcome = process.submit(_run, name, pool.url, heavy.token)
            while not outcome.done():
                waits.append(timed(lambda: light.sample(**CHAIN))[0])
                time.sleep(0.02)
            shown = (f"{1e3 * wait:.0f}" for wait in (np.median(waits), max(waits)))
            rows.append([name, outcome.result(), f"{time.perf_counter() - started:.0f}", *shown])
    header = ["beside", "which ends as", "after, s", "median ms", "slowest ms"]
    print_table("A small call on one worker, every 20 ms", header, rows)
