"""Accepted jobs survive the death of any part, and are billed once."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from subprocess import TimeoutExpired

import numpy as np
import pytest

import spinpool
from spinpool_store.connection import LEASE_SECONDS
from spinpool_store.leases import LeaseStore, Outcome
from tests.support.crashes import crash_run
from tests.support.pools import CHAIN, Parts, lasting, run_command, wait_until
from tests.support.seeded import engine


def idle_worker(parts, name="idle"):
    """A registered worker that does only what the test tells it."""
    store = LeaseStore(parts.redis_url, name, "cpu", ["auto"])
    store.beat()
    return store


def expire_leases(parts, store):
    for job_id in parts.redis.zrange("spinpool:leases", 0, -1):
        parts.redis.zadd("spinpool:leases", {job_id: 0})
    store.reap()


def wait_for_a_reaping_after(parts, moment):
    wait_until(lambda: float(parts.redis.get("spinpool:reaped") or 0) > moment)


def test_a_killed_workers_job_runs_again_with_the_same_samples():
    with Parts(lease_seconds=2) as parts:
        worker = parts.start_held_worker()
        job = parts.client.submit(**CHAIN, sampler="gibbs")
        parts.wait_for(job, "running")
        parts.kill(worker)
        parts.start_worker()
        result = job.result()
        assert np.array_equal(
            result.samples, engine.sample(**CHAIN, sampler="gibbs", seed=result.seed).samples
        )
        assert (parts.client.jobs()[0].attempts, parts.billed_jobs()) == (2, 1)


def test_a_job_that_outlasts_its_lease_runs_once_beside_an_idle_worker(parts):
    parts.start_held_worker(), parts.start_held_worker()
    parts.release()
    parts.client.submit(**CHAIN).result()
    parts.hold()
    parts.wait_for(long := parts.client.submit(**CHAIN), "running")
    wait_for_a_reaping_after(parts, parts.redis.zscore("spinpool:leases", long.id))
    assert [(job.status, job.attempts) for job in parts.client.jobs()] == [("running", 1), ("done", 1)]


def test_queued_jobs_and_results_survive_killing_everything(parts):
    worker = parts.start_worker()
    finished = parts.client.submit(**CHAIN)
    before = finished.result(60)
    parts.kill(worker)
    queued = [parts.client.submit(**CHAIN, seed=seed) for seed in range(5)]
    parts.kill(parts.server), parts.kill(parts.store)
    parts.start_store(), parts.start_server(), parts.start_worker()
    assert [job.result(60).seed for job in queued] == list(range(5))
    assert np.array_equal(parts.client.job(finished.id).result().samples, before.samples)
    assert parts.billed_jobs() == 6


@pytest.mark.parametrize("victim", ["server", "store"])
def test_a_blocking_call_rides_out_a_restart(parts, victim):
    parts.start_held_worker()
    with ThreadPoolExecutor(1) as threads:
        call = threads.submit(parts.client.sample, **CHAIN)
        wait_until(parts.client.jobs)
        parts.kill(getattr(parts, victim))
        parts.release()
        time.sleep(3)  # an outage that takes several retries
        getattr(parts, f"start_{victim}")()
        assert call.result(timeout=60).samples.shape == (100, 3)
    assert (len(parts.client.jobs()), parts.billed_jobs()) == (1, 1)


def test_a_blocking_call_runs_again_if_its_result_expires_in_an_outage(parts):
    parts.start_held_worker()
    with ThreadPoolExecutor(1) as threads:
        call = threads.submit(parts.client.sample, **CHAIN, keep_seconds=1)
        wait_until(parts.client.jobs)
        parts.kill(parts.server)
        parts.release()
        wait_until(parts.billed_jobs)
        time.sleep(1)
        parts.start_server()
        assert call.result(timeout=60).samples.shape == (100, 3)
    assert parts.billed_jobs() == 2


def test_only_the_first_commit_counts(parts):
    slow, second = idle_worker(parts, "slow"), idle_worker(parts, "second")
    job = parts.client.submit(**CHAIN)
    first_claim = slow.claim()
    expire_leases(parts, second)
    second_claim = second.claim()
    slow.beat([first_claim]), second.beat([second_claim])
    assert (first_claim.lease.is_lost, second_claim.lease.is_lost) == (True, False)
    assert not slow.commit(first_claim, Outcome("abandoned"))
    assert not slow.commit(first_claim, Outcome("failed", "{}"))
    with pytest.raises(spinpool.JobCancelled):
        first_claim.lease.journal.reserve(1, 1)
    assert second.commit(second_claim, Outcome("done", b"second"))
    assert not slow.commit(first_claim, Outcome("done", b"slow"))
    assert (parts.redis.get(f"spinpool:result:{job.id}"), parts.billed_jobs()) == (b"second", 1)


def test_a_late_commit_takes_the_job_back_out_of_the_queue(parts):
    store = idle_worker(parts)
    parts.client.submit(**CHAIN)
    claim = store.claim()
    expire_leases(parts, store)
    assert store.commit(claim, Outcome("done", b"late"))
    assert store.claim() is None


def test_a_job_that_keeps_killing_workers_fails(parts):
    store = idle_worker(parts)
    job = parts.client.submit(**CHAIN)
    for _ in range(4):
        assert store.claim().id == job.id
        expire_leases(parts, store)
    with pytest.raises(spinpool.JobFailed, match=r"died.* 4 times.*GB of memory") as failure:
        job.result(60)
    assert failure.value.job_id == job.id


def test_a_paused_job_is_not_blamed_for_its_workers_deaths(parts):
    store = idle_worker(parts)
    job = parts.client.submit(**CHAIN)
    for _ in range(6):
        store.pause(store.claim(), 0, "keep")
        expire_leases(parts, store)
    assert job.status() == "queued"


def test_a_hung_job_fails_and_its_worker_exits():
    with Parts(job_timeout_seconds=1) as parts:
        worker = parts.start_held_worker(slice_seconds=600)
        with pytest.raises(spinpool.JobFailed, match="hung"):
            parts.client.sample(**CHAIN, timeout=60)
        assert worker.wait(60) == 1


@pytest.mark.slow
def test_a_long_outage_of_redis_does_not_restart_a_running_job(parts):
    parts.start_held_worker()
    parts.wait_for(parts.client.submit(**CHAIN), "running")
    parts.kill(parts.store)
    time.sleep(LEASE_SECONDS + 1)
    parts.start_store()
    wait_for_a_reaping_after(parts, time.time() + 1)
    assert [(job.status, job.attempts) for job in parts.client.jobs()] == [("running", 1)]


@pytest.mark.slow
def test_a_short_crash_run_loses_nothing():
    report = crash_run(jobs=600, kills=6, seed=0)
    assert (report.lost, report.wrong, report.miscounted_bytes, report.billed) == (0, 0, 0, report.jobs)
    assert report.jobs >= 600 and set(report.kills) == {"worker", "server", "store"}


def test_a_worker_of_another_class_never_gets_the_job(parts):
    idle_worker(parts)
    parts.client.submit(**CHAIN)
    assert LeaseStore(parts.redis_url, "other", "qpu", ["qpu"]).claim() is None


@pytest.mark.parametrize(("drain", "status", "attempts"), [(600, "done", 1), (0, "queued", 0)])
def test_a_stopping_worker_finishes_its_job_or_hands_it_back(drain, status, attempts):
    with Parts(drain_seconds=drain) as parts:
        worker = parts.start_held_worker()
        parts.wait_for(parts.client.submit(**CHAIN), "running")
        worker.send_signal(signal.SIGTERM)
        if drain:
            with pytest.raises(TimeoutExpired):
                worker.wait(0.3)
            parts.release()
        assert worker.wait(60) == 0
        assert [(job.status, job.attempts) for job in parts.client.jobs()] == [(status, attempts)]


def test_a_job_past_the_pools_time_limit_fails():
    with Parts(job_timeout_seconds=1) as parts:
        parts.start_worker()
        with pytest.raises(spinpool.JobFailed, match="limit of 1 seconds"):
            parts.client.sample(**lasting(600))


def test_a_sampler_is_refused_only_after_a_minute_without_workers(parts):
    with pytest.raises(spinpool.NoWorker, match="spinpool worker"):
        parts.client.submit(**CHAIN)
    idle_worker(parts).unregister()
    known = {"json": {"problem": CHAIN}, "headers": {"Idempotency-Key": "k"}}
    assert parts.rest.post("/v1/jobs", **known).status_code == 202
    parts.redis.hset("spinpool:served", "auto", time.time() - 61)
    assert parts.rest.post("/v1/jobs", json={"problem": CHAIN}).status_code == 503
    assert parts.rest.post("/v1/jobs", **known).status_code == 202


def test_without_redis_the_server_says_so(parts):
    parts.kill(parts.store)
    assert parts.rest.get("/healthz").status_code == 503
    reply = parts.rest.post("/v1/jobs", json={"problem": CHAIN})
    assert (reply.status_code, "Redis" in reply.json()["detail"]) == (503, True)


@pytest.mark.parametrize("part", ["server", "worker"])
def test_data_of_a_later_format_is_left_alone(parts, part):
    assert parts.redis.set("spinpool:format", 2, get=True) == b"1"
    ran = run_command(part, *["--port=0"] * (part == "server"), env=parts.env, timeout=60)
    assert (ran.returncode, "format 2" in ran.stderr) == (1, True)
