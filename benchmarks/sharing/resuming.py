"""What a long job loses when its worker is killed at nine tenths of the way."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import spinpool
from benchmarks.common import in_process, print_table, spin_glass, timed
from tests.support.pools import CHAIN, Parts, new_user

Request = dict[str, Any]
_KILLED_AT = 0.9


def _job(edges: np.ndarray, sampler: str, beta: float, reads: int, **options: Any) -> Request:
    terms = dict(zip(("h", "edges", "J"), spin_glass(edges), strict=True))
    return terms | {"sampler": sampler, "beta": beta, "num_reads": reads, "options": options, "seed": 0}


def _reference(request: Request) -> tuple[float, spinpool.Result]:
    started = time.process_time()
    result = in_process(**request)
    return time.process_time() - started, result


def _lasting(seconds: float, with_sweeps: Callable[[int], Request], trial: int) -> Request:
    """With as many sweeps as take that long here. The first run loads the kernels."""
    _, short, long = (_reference(with_sweeps(sweeps))[0] for sweeps in (trial, trial, 4 * trial))
    return with_sweeps(round(seconds * 3 * trial / (long - short)))


def _row(name: str, request: Request) -> list[str]:
    seconds, expected = _reference(request)
    with Parts(threads=1, warm_up=1) as parts, new_user(parts.client) as light:
        doomed, job, waits, stored = parts.start_worker(), parts.client.submit(**request), [], []

        def reach(sweeps: float) -> int:
            while (done := getattr(job.summary().progress, "num_sweeps", None) or 0) < sweeps:
                if job.status() not in ("queued", "running"):
                    return expected.diagnostics["num_sweeps"]
                waits.append(timed(lambda: light.sample(**CHAIN))[0])
                stored.append(int(parts.redis.hget(f"spinpool:job:{job.id}", "saved_bytes") or 0))
                time.sleep(0.2)
            return done

        reach(expected.diagnostics["num_sweeps"] / 2)
        parts.start_worker()  # until now, small calls have had to share the job's worker
        done, slowest = reach(_KILLED_AT * expected.diagnostics["num_sweeps"]), max(waits)
        parts.kill(doomed)
        lost = timed(lambda: reach(done + 1))[0]
        is_same = np.array_equal(job.result().samples, expected.samples)
        assert job.summary().attempts == 2
        billed = parts.client.usage().cpu_seconds
    return [
        name,
        *(f"{figure:.0f}" for figure in (seconds, billed, lost)),
        "yes" if is_same else "NO",
        f"{max(stored) / 1e6:.1f}",
        f"{1e3 * slowest:.0f}",
    ]


def main() -> None:
    chimera = spinpool.graphs.chimera(16)
    jobs: dict[str, Callable[[], Request]] = {
        "`tempering` of fixed sweeps, 2,048 spins": lambda: _lasting(
            600, lambda sweeps: _job(chimera, "tempering", 30, 64, num_sweeps=sweeps), 500
        ),
        "`tempering` in rounds, 2,048 spins": lambda: _job(
            chimera, "tempering", 10, 128, max_sweeps=2**12, best_effort=True
        ),
    }
    header = [
        "job",
        "CPU s in process",
        "CPU s billed",
        "lost, s",
        "same samples",
        "most saved, MB",
        "slowest small call, ms",
    ]
    print_table("A worker killed late in a job", header, [_row(name, job()) for name, job in jobs.items()])
