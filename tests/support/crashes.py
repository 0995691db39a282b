"""Clients keep a pool busy while its parts are killed at random; then every result and bill is checked."""

import hashlib
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count

import numpy as np

import spinpool
from tests.support.pools import SPINPOOL, Parts, new_user, wait_until
from tests.support.seeded import engine

_CLIENTS, _USERS = 12, 3
_ROUND = ["worker", "worker", "server", "store", "worker", "all"]
_LARGE_EVERY, _LONG_EVERY = 1000, 20_000
_LONG_SWEEPS = 4_000_000  # some ten seconds of one core


@dataclass
class Report:
    jobs: int
    large: int
    long: int
    kills: Counter
    lost: int
    wrong: int
    billed: int
    reruns: int
    resumed: int
    miscounted_bytes: int
    slowest_call: float


def _kind(number):
    return "long" if number % _LONG_EVERY == 1001 else "large" if number % _LARGE_EVERY == 2 else "small"


def _job(number, long_sweeps=_LONG_SWEEPS):
    rng, settings = np.random.default_rng(number), {"num_reads": 4, "seed": number}
    edges, rows = spinpool.graphs.chain(16), ()
    if _kind(number) == "long":
        edges = spinpool.graphs.chimera(4)
        settings |= {"sampler": "gibbs", "num_reads": 64, "options": {"num_sweeps": long_sweeps}}
    elif _kind(number) == "large":  # three pieces in, and two out
        edges, rows, settings["num_reads"] = spinpool.graphs.chain(1000), (300,), 30
    elif number % 50 == 0:
        settings |= {"sampler": "gibbs", "options": {"num_sweeps": 200_000}}
    return {
        "h": rng.normal(size=(*rows, edges.max() + 1)),
        "edges": edges,
        "J": rng.normal(size=len(edges)),
    } | settings


def _digest(result):
    return hashlib.sha256(result.samples.tobytes() + result.energies.tobytes()).digest()


def _kill_and_restart(parts, workers, rng, kills, tally, share_done):
    while tally.total() < kills:
        for victim in rng.sample(_ROUND, len(_ROUND)):
            wait_until(lambda: share_done() >= min(tally.total() / kills, 0.98))  # so kills span the run
            time.sleep(rng.uniform(0.5, 2))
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
        for number in (0, 1, 2, 1001):  # so that no kill finds a worker compiling
            parts.client.sample(**_job(number, long_sweeps=1000))
        numbers, calm, tally, outcomes, waits = count(), threading.Event(), Counter(), {}, []

        def keep_asking(user):
            while (number := next(numbers)) < jobs or not calm.is_set():
                started = time.monotonic()
                try:
                    outcomes[number] = _digest(user.sample(**_job(number), timeout=7200, keep_seconds=86_400))
                except spinpool.PoolError as error:
                    outcomes[number] = print(f"job {number}: {error!r}")
                if _kind(number) != "long":
                    waits.append(time.monotonic() - started)

        clients = [threads.submit(keep_asking, users[number % _USERS]) for number in range(_CLIENTS)]
        try:
            _kill_and_restart(parts, workers, random.Random(seed), kills, tally, lambda: len(outcomes) / jobs)
        finally:
            calm.set()
        for client in clients:
            client.result()
        with parts.redis.pipeline(transaction=False) as batch:
            for key in set(parts.redis.scan_iter("spinpool:job:*", 1000)):
                batch.hmget(key, "attempts", "saved_cpu_seconds", "bytes")
            attempts, saved, sizes = np.array(
                [[float(field or 0) for field in job] for job in batch.execute()]
            ).T
        stored = sum(map(int, parts.redis.hvals("spinpool:stored")))
        billed = sum(user.usage().total.jobs for user in users)
    results, kinds = {n: digest for n, digest in outcomes.items() if digest}, Counter(map(_kind, outcomes))
    return Report(
        jobs=len(outcomes),
        large=kinds["large"],
        long=kinds["long"],
        kills=tally,
        lost=len(outcomes) - len(results),
        wrong=sum(digest != _digest(engine.sample(**_job(n))) for n, digest in results.items()),
        billed=billed,
        reruns=int(np.sum(attempts > 1)),
        resumed=int(np.sum((attempts > 1) & (saved > 0))),
        miscounted_bytes=int(stored - sizes.sum()),
        slowest_call=max(waits),
    )
