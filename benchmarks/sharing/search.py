"""Searches among 100,000 jobs, and how long another user's small call takes meanwhile."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import psutil

import spinpool
from benchmarks.common import print_table, timed
from tests.support.pools import CHAIN, Parts, new_user
from tests.support.records import Stored, store_records

JOBS, ROUNDS, AT_ONCE = 100_000, 9, 20

SEARCHES: dict[str, dict[str, Any]] = {
    "The newest 100": {},
    "A label that a tenth have": {"label": "BETA 0.3"},
    "A label that only the oldest has": {"label": "the first"},
    "A status that only the oldest has": {"status": "failed"},
    "A label that nearly all have, and that status": {"label": "größe", "status": "failed"},
}


def _jobs(users: list[str]) -> list[Stored]:
    start = time.time() - JOBS
    rest = (
        Stored(users[n % len(users)], f"Größe {n}, beta 0.{n % 10}", "done", start + n)
        for n in range(1, JOBS)
    )
    return [Stored(users[0], "Größe 0, the first", "failed", start), *rest]


def _cpu_seconds(parts: Parts) -> float:
    return sum(sum(psutil.Process(each.pid).cpu_times()[:2]) for each in (parts.store, parts.server))


def _time_searches(parts: Parts, pool: spinpool.Client, **whose: str) -> list[str]:
    cells = []
    for query in SEARCHES.values():
        search, before = partial(pool.jobs, **query, **whose), _cpu_seconds(parts)
        seconds, pages = zip(*(timed(search) for _ in range(ROUNDS)), strict=True)
        assert len(pages[0]) in (1, 100)
        figures = np.median(seconds), max(seconds), (_cpu_seconds(parts) - before) / ROUNDS
        cells.append(" / ".join(f"{1e3 * figure:.0f}" for figure in figures))
    return cells


def _time_small_calls(searcher: spinpool.Client, other: spinpool.Client) -> list[float]:
    other.sample(**CHAIN)
    with ThreadPoolExecutor(AT_ONCE) as threads:
        searches, waits = [threads.submit(searcher.jobs, label="the first") for _ in range(AT_ONCE)], []
        while not all(search.done() for search in searches):
            waits.append(timed(lambda: other.sample(**CHAIN))[0])
            time.sleep(0.02)
    return waits


def main() -> None:
    with Parts() as parts:
        parts.start_worker()
        user = new_user(parts.client)
        store_records(parts.redis, _jobs([user.name]))
        alone = _time_searches(parts, user)
        waits = _time_small_calls(user, new_user(parts.client))
    with Parts() as parts:
        admin = spinpool.Admin(parts.client)
        store_records(parts.redis, _jobs([admin.add_user(f"user {n}").name for n in range(100)]))
        across = _time_searches(parts, parts.client, user="*")
    rows = [list(row) for row in zip(SEARCHES, alone, across, strict=True)]
    header = ["search", "one user's", "the admin, across 100 users"]
    print_table(
        f"Among {JOBS:,} jobs: median / slowest / CPU ms of {ROUNDS}, at a load of {os.getloadavg()[0]:.0f}",
        header,
        rows,
    )
    median, slowest = 1e3 * np.median(waits), 1e3 * max(waits)
    print(
        f"\nBeside {AT_ONCE} searches at once, a small call takes {median:.0f} ms, and at most {slowest:.0f}."
    )
