"""A long job's saved state in a real pool: who may write it, what it costs, and what becomes of it."""

import signal
import sys

import numpy as np
import pytest

from spinpool import graphs
from spinpool_engine import threads
from spinpool_store.leases import LeaseStore, Outcome
from spinpool_store.pieces import PIECE_BYTES
from spinpool_store.saves import LeaseLost
from tests.store.test_faults import expire_leases, idle_worker
from tests.support import processes
from tests.support.pools import CHAIN, Parts, new_user, wait_until
from tests.support.problems import spin_glass
from tests.support.seeded import engine

SWEEPS = 4000  # on a paced worker, each is a slice
LONG = CHAIN | {
    "sampler": "gibbs",
    "beta": 0.3,
    "num_reads": 64,
    "options": {"num_sweeps": SWEEPS},
    "seed": 5,
}


def start_paced(parts, pace, name, **options):
    env = parts.env | {"TESTS_PACE": str(pace), "TESTS_TALLY": str(parts.folder / name)}
    (parts.folder / name).touch()
    program = [sys.executable, "-m", "tests.support.paced_worker"]
    return parts.start_worker(program=program, env=env, cwd=processes.ROOT, **options)


def slices_of(parts, name):
    return (parts.folder / name).stat().st_size


def saved(parts, job):
    return parts.redis.hgetall(f"spinpool:saved:{job.id}")


def saved_cpu_seconds(parts, job):
    return float(parts.redis.hget(f"spinpool:job:{job.id}", "saved_cpu_seconds") or 0)


def billed_seconds(parts, user="admin"):
    return float(parts.redis.hget(f"spinpool:usage:{user}", "cpu_seconds") or 0)


def save(job, record="a", size=100, cpu_seconds=2.0, has_advanced=True):
    has_room = job.lease.saves.add(f"{record}:0", bytes(size))
    job.lease.saves.keep(b"index", [record], cpu_seconds, has_advanced)
    return has_room


@pytest.mark.slow
@pytest.mark.parametrize("end", ["killed", "stopped", "damaged"])
def test_another_worker_goes_on_with_the_same_samples(end):
    with Parts(lease_seconds=2, drain_seconds=0) as parts:
        first, job = start_paced(parts, 0.02, "first"), parts.client.submit(**LONG)
        wait_until(lambda: saved_cpu_seconds(parts, job) and slices_of(parts, "first") > 100)
        first.send_signal(signal.SIGTERM if end == "stopped" else signal.SIGKILL)
        first.wait(60)
        if end == "damaged":
            for name, piece in saved(parts, job).items():
                if name != b"index":
                    parts.redis.hset(f"spinpool:saved:{job.id}", name, piece[:-1] + bytes([piece[-1] ^ 1]))
        earlier = saved_cpu_seconds(parts, job)
        start_paced(parts, 0, "second")
        assert np.array_equal(job.result().samples, engine.sample(**LONG).samples)

        before, after = slices_of(parts, "first"), slices_of(parts, "second")
        repeated = {"killed": range(before), "stopped": range(2), "damaged": [before]}[end]
        assert before + after - SWEEPS in repeated
        assert (parts.billed_jobs(), job.summary().attempts) == (1, 1 if end == "stopped" else 2)
        assert end == "damaged" or billed_seconds(parts) > earlier
        assert not saved(parts, job)


@pytest.mark.slow
def test_a_resumed_job_keeps_its_progress_and_its_time_limit():
    with Parts(drain_seconds=0) as parts:
        first = start_paced(parts, 0.02, "first")
        job = parts.client.submit(**LONG | {"options": {"num_sweeps": 10**9, "time_limit": 6}})
        wait_until(lambda: (now := job.summary().progress) and (now.share or 0) > 0.4)
        first.terminate(), first.wait(60)
        start_paced(parts, 0.02, "second")
        now = wait_until(lambda: slices_of(parts, "second") and job.summary().progress)
        assert now.share > 0.4
        result, before, after = job.result(), slices_of(parts, "first"), slices_of(parts, "second")
        assert before + after - result.diagnostics["num_sweeps"] in range(2)
        assert 0.02 * (after - 1) < 0.6 * 6 < 6 <= result.timing["running"]


@pytest.mark.slow
def test_a_job_with_no_room_for_its_state_still_ends():
    with Parts(user_bytes=20_000) as parts, open(parts.folder / "log", "w+") as log:
        start_paced(parts, 0.02, "only", stderr=log)
        request = LONG | {"options": {"num_sweeps": 120}}
        assert np.array_equal(parts.client.sample(**request).samples, engine.sample(**request).samples)
        assert (parts.folder / "log").read_text().count("continues without saving") == 1


@pytest.mark.slow
def test_a_large_state_goes_in_pieces():
    glass = spin_glass(graphs.torus(120))
    request = LONG | glass | {"beta": 0.1, "num_reads": 128, "options": {"num_sweeps": 150}}
    with Parts(drain_seconds=0, threads=1) as parts:
        first, job = start_paced(parts, 0.02, "first"), parts.client.submit(**request)
        wait_until(lambda: slices_of(parts, "first") > 180)
        first.terminate(), first.wait(60)
        sizes = [len(piece) for piece in saved(parts, job).values()]
        assert max(sizes) < 1.01 * PIECE_BYTES < sum(sizes)
        start_paced(parts, 0, "second")
        result, expected = job.result(), engine.sample(**request)
        assert np.array_equal(result.samples, expected.samples) and result.diagnostics == expected.diagnostics
        assert slices_of(parts, "second") < 150


def test_saves_from_many_threads_in_turn_share_a_connection(parts):
    store = idle_worker(parts)
    parts.client.submit(**CHAIN)
    claim = store.claim()
    assert all(threads.start(save, claim).result() for _ in range(120))  # redis-py makes no more than 100


def test_only_the_holder_of_the_lease_may_save(parts):
    store, job = idle_worker(parts), parts.client.submit(**CHAIN)
    save(first := store.claim(), "a")
    expire_leases(parts, store)
    with pytest.raises(LeaseLost):
        save(first, "b")
    store.pause(handed_back := store.claim(), 0, "hand back")
    second = store.claim()  # the same worker, under a new lease
    for earlier in (first, handed_back):
        with pytest.raises(LeaseLost):
            save(earlier, "b")
    assert (second.lease.saves.index, second.lease.saves.read("a:0")) == (b"index", bytes(100))
    save(second, "c")
    assert set(saved(parts, job)) == {b"index", b"c:0"}


@pytest.mark.parametrize("end", ["done", "failed", "cancelled"])
def test_state_counts_as_stored_until_its_job_ends(end):
    with Parts(user_bytes=100_000) as parts:
        store, job = idle_worker(parts), parts.client.submit(**CHAIN)
        claim, before = store.claim(), parts.client.usage().stored_bytes
        assert save(claim, "a", 50_000) and not claim.lease.saves.add("b:0", bytes(30_000))
        assert parts.client.usage().stored_bytes == before + 50_000 + len(b"index")
        job.cancel() if end == "cancelled" else store.commit(claim, Outcome(end, "{}"))
        assert not saved(parts, job) and parts.client.usage().stored_bytes < 2000


@pytest.mark.parametrize(("min_free_bytes", "is_saved"), [(0, True), (2**60, False)])
def test_nothing_is_saved_to_a_disk_that_is_nearly_full(parts, min_free_bytes, is_saved):
    store = idle_worker(parts)
    parts.client.submit(**CHAIN)
    parts.kill(parts.server)
    parts.start_server(
        env=parts.env | {"SPINPOOL_REDIS_DIR": "/tmp", "SPINPOOL_MIN_FREE_BYTES": str(min_free_bytes)}
    )
    wait_until(lambda: parts.redis.exists("spinpool:spare"))
    assert save(store.claim()) == is_saved


@pytest.mark.parametrize(("has_advanced", "attempts"), [(True, 12), (False, 4)])
def test_crashes_are_forgiven_only_while_a_job_advances(parts, has_advanced, attempts):
    store, job = idle_worker(parts), parts.client.submit(**CHAIN)
    for attempt in range(12):
        if not (claim := store.claim()):
            break
        if attempt < 9:
            save(claim, has_advanced=has_advanced)
        expire_leases(parts, store)
    assert (job.status(), job.summary().attempts, saved(parts, job)) == ("failed", attempts, {})


def test_saved_work_holds_quota_between_workers_and_is_billed_once_if_cancelled(parts):
    store, user = idle_worker(parts), new_user(parts.client, cpu_seconds=100)
    job = user.submit(**CHAIN)
    save(claim := store.claim(), cpu_seconds=30)
    store.pause(claim, 0, "hand back")
    assert int(parts.redis.hget("spinpool:held:cpu", user.name)) == 30e6
    job.cancel()
    assert not store.commit(claim, Outcome("abandoned"))
    assert (billed_seconds(parts, user.name), parts.billed_jobs(user.name)) == (30, 1)
    assert int(parts.redis.hget("spinpool:held:cpu", user.name)) == 0


@pytest.mark.parametrize(
    ("other", "cpu_seconds", "moves"), [("same", 3600, True), ("other", 3600, False), ("other", 5, True)]
)
def test_an_old_job_moves_only_among_workers_that_can_go_on_with_it(parts, other, cpu_seconds, moves):
    busy, idle = (
        LeaseStore(parts.redis_url, name, "cpu", ["auto"], 60, kind)
        for name, kind in [("a", "same"), ("b", other)]
    )
    busy.beat(), idle.beat(), parts.client.submit(**CHAIN)
    save(claim := busy.claim(), cpu_seconds=cpu_seconds)
    busy.pause(claim, 0, "move")
    assert claim.lease.is_lost == moves


def test_a_job_may_run_for_a_week(parts):
    idle_worker(parts), parts.client.submit(**CHAIN)
    assert LeaseStore(parts.redis_url, "cpu", "cpu", ["auto"]).claim().timeout == 7 * 24 * 3600
