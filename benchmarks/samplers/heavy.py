"""The engine on the smallest and the largest jobs: their time, and their longest wait for a pause."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

import spinpool
from benchmarks.common import as_bqm, interleaved, print_table, spin_glass
from spinpool.model.arguments import model_terms, problem_terms
from spinpool_engine.slices import finish, punctually
from spinpool_engine.work import work

Job = dict[str, Any]
ONE_SWEEP = {"num_reads": 1, "options": {"num_sweeps": 1}}


def _tiny() -> None:
    engine, neal, rows = spinpool.Engine(), SimulatedAnnealingSampler(), []
    ring = np.c_[np.arange(32), np.roll(np.arange(32), 1)]
    for name, edges in {"ring": ring, "complete": np.argwhere(np.triu(np.ones((32, 32)), 1))}.items():
        terms = spin_glass(edges)
        calls: dict[str, Callable[[], object]] = {
            "neal": partial(neal.sample, as_bqm(*terms), num_reads=10, num_sweeps=10)
        }
        for sampler in ("auto", "gibbs", "anneal"):
            calls[sampler] = partial(
                engine.sample, *terms, sampler=sampler, num_reads=10, options={"num_sweeps": 10}
            )
        rows.append([name, *(f"{1e6 * s:.0f}" for s in interleaved(calls, rounds=30, burst=20).values())])
    print_table("Microseconds for 32 spins, 10 reads and 10 sweeps", ["graph", *calls], rows)


def _on_edges(edges: np.ndarray, **settings: Any) -> Job:
    return problem_terms(*spin_glass(edges), "SPIN", 0) | settings


def _band(size: int, width: int) -> np.ndarray:
    return np.concatenate([np.c_[np.arange(size - k), np.arange(k, size)] for k in range(1, width + 1)])


def _random(size: int, degree: int) -> np.ndarray:
    return np.random.default_rng(degree).integers(size, size=(size * degree // 2, 2))


def _dense(size: int, **settings: Any) -> Job:
    Q = np.random.default_rng(0).normal(size=(size, size)) / size**0.5 / 4
    return problem_terms(np.zeros(size), (), Q, "SPIN", 0) | settings


def _machine(**settings: Any) -> Job:
    rng = np.random.default_rng(0)
    W, U = rng.normal(size=(64, 1000)), rng.normal(size=(1000, 1000)) / 100
    return model_terms(W, U, None, rng.integers(2, size=(16_000, 64))) | settings


def _limited(**options: Any) -> Job:
    return {"options": {"time_limit": 1.0, **options}}


JOBS: dict[str, Callable[[], Job]] = {
    "`exact`, band of 200,000 and width 12": lambda: _on_edges(_band(200_000, 12), sampler="exact"),
    "`exact`, band of 200,000 and width 8": lambda: _on_edges(
        _band(200_000, 8), sampler="exact", num_reads=1
    ),
    "`exact`, a million spins of degree 3": lambda: _on_edges(_random(10**6, 3), sampler="exact"),
    "`exact`, a million spins of degree 6": lambda: _on_edges(_random(10**6, 6), sampler="exact"),
    "`auto`, a million spins of degree 4, one sweep": lambda: _on_edges(_random(10**6, 4), **ONE_SWEEP),
    "`auto`, a matrix of 5,000, one sweep": lambda: _dense(5000, **ONE_SWEEP),
    "`auto`, a matrix of 3,000 at beta 50, `time_limit=1`": lambda: _dense(3000, beta=50.0, **_limited()),
    "`gibbs`, 16,000 rows of 1,000 coupled units, `time_limit=1`": lambda: _machine(
        sampler="gibbs", num_reads=5, **_limited(num_sweeps=1)
    ),
}


def _timed(job: Job) -> list[str]:
    times, end = [time.perf_counter()], "refused"
    with suppress(spinpool.InvalidRequest):
        slices = punctually(work(job, threads=2))
        times += (time.perf_counter() for _ in slices)
        end = "sampled"
    times.append(time.perf_counter())
    return [end, f"{times[-1] - times[0]:.2f}", f"{np.diff(times).max():.2f}"]


def run() -> None:
    _tiny()
    finish(work(_dense(30, beta=50.0, **_limited())))  # loads the kernels
    rows = [[name, *_timed(make())] for name, make in JOBS.items()]
    print_table("Large jobs", ["job", "outcome", "seconds", "longest wait for a pause"], rows)
