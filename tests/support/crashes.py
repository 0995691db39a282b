"""Clients keep a pool busy while its parts are killed at random; then every result and bill is checked."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count

import numpy as np

import spinpool
from tests.support.pools import SPINPOOL, Parts, new_user
from tests.support.seeded import engine

_CLIENTS, _USERS = 12, 3
_ROUND = ["worker", "worker", "server", "store", "worker", "all"]


@dataclass
class Report:
    jobs: int
    kills: Counter
    lost: int
    wrong: int
    billed: int
    reruns: int
    slowest_call: float


def _job(number):
    rng = np.random.default_rng(number)
    effort = {"sampler": "gibbs", "options": {"num_sweeps": 200_000}} if number % 50 == 0 else {}
    terms = {"h": rng.normal(size=16), "edges": spinpool.graphs.chain(16), "J": rng.normal(size=15)}
    return terms | {"num_reads": 4, "seed": number} | effort


def _kill_and_restart(parts, workers, rng, kills, tally):
    while tally.total() < kills:
        for victim in rng.sample(_ROUND, len(_ROUND)):
            time.sleep(rng.uniform(1, 4))
            chosen = {"worker": [rng.randrange(2)], "all": [0, 1]}.get(victim, [])
            others = [name for name in ("store", "server") if victim in (name, "all")]
            for process in [workers[number] for number in chosen] + [getattr(parts, name) for name in others]:
                parts.kill(process)
            tally.update(["worker"] * len(chosen) + others)
            for number in chosen:
                workers[number] = parts.start([*SPINPOOL, "worker"])
            for name in others:
                setattr(parts, name, getattr(parts, f"start_{name}")())


def crash_run(jobs, kills, seed):
    with Parts(threads=1) as parts, ThreadPoolExecutor(_CLIENTS) as threads:
        workers, users = (
            [parts.start_worker() for _ in range(2)],
            [new_user(parts.client) for _ in range(_USERS)],
        )
        for number in range(2):  # so that no kill finds a worker compiling
            parts.client.sample(**_job(number))
        numbers, calm, tally, outcomes, waits = count(), threading.Event(), Counter(), {}, []

        def keep_asking(user):
            while (number := next(numbers)) < jobs or not calm.is_set():
                started = time.monotonic()
                try:
                    outcomes[number] = user.sample(**_job(number), timeout=120, keep_seconds=3600).samples
                except spinpool.PoolError as error:
                    outcomes[number] = print(f"job {number}: {error!r}")
                waits.append(time.monotonic() - started)

        clients = [threads.submit(keep_asking, users[number % _USERS]) for number in range(_CLIENTS)]
        try:
            _kill_and_restart(parts, workers, random.Random(seed), kills, tally)
        finally:
            calm.set()
        for client in clients:
            client.result()
        results = {number: samples for number, samples in outcomes.items() if samples is not None}
        wrong = sum(
            not np.array_equal(samples, engine.sample(**_job(n)).samples) for n, samples in results.items()
        )
        reruns = sum(
            int(parts.redis.hget(key, "attempts")) > 1
            for key in parts.redis.scan_iter("spinpool:job:*", 1000)
        )
        billed = sum(user.usage().total.jobs for user in users)
        return Report(len(outcomes), tally, len(outcomes) - len(results), wrong, billed, reruns, max(waits))
