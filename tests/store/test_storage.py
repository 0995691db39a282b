"""What Redis holds stays bounded."""

import threading

import numpy as np
import psutil
import pytest

import spinpool
from tests.support.pools import CHAIN, TOKEN, Parts, lasting, new_user, run_command, wait_until


def job_keys(parts):
    return [key for pattern in ("job", "payload", "result") for key in parts.redis.keys(f"*:{pattern}:*")]


def test_a_finished_job_leaves_nothing_behind_in_the_end(parts):
    parts.start_worker()
    for _ in range(20):
        parts.client.submit(**CHAIN, keep_seconds=1)
    wait_until(lambda: parts.billed_jobs() == 20)
    assert not parts.redis.keys("spinpool:payload:*") + parts.redis.keys("rq:job:*")
    wait_until(lambda: not parts.redis.keys("spinpool:result:*"))
    assert len(job_keys(parts)) == 20
    # Records stay five minutes more; bring that moment forward.
    parts.redis.zadd("spinpool:expiries", dict.fromkeys(parts.redis.zrange("spinpool:expiries", 0, -1), 0))
    wait_until(lambda: not job_keys(parts))
    assert parts.client.jobs() == []
    assert parts.redis.hget("spinpool:stored", "admin") == b"0"


def test_a_blocking_call_keeps_its_result_a_minute_and_a_submitted_one_a_week(pool):
    pool.sample(**CHAIN)
    pool.submit(**CHAIN).result()
    kept = [(job.expires_at - job.ended_at).total_seconds() for job in pool.jobs(limit=2)]
    assert kept == pytest.approx([7 * 24 * 3600, 60])


def test_a_full_allowance_refuses_new_jobs_until_a_result_is_discarded():
    with Parts(user_bytes=150_000) as parts, spinpool.Client(parts.url, TOKEN, patience=0) as client:
        parts.start_worker()
        first = client.submit(np.zeros(16), num_reads=10_000)
        first.result()
        with pytest.raises(spinpool.PoolBusy, match="150,000 bytes"):
            client.submit(np.zeros(16), num_reads=10_000)
        with pytest.raises(spinpool.TooLarge, match="alone"):
            client.submit(np.zeros(16), num_reads=100_000)
        first.discard()
        assert client.sample(np.zeros(16), num_reads=10_000).samples.shape == (10_000, 16)
        with pytest.raises(spinpool.ResultExpired):
            client.job(first.id).result()


@pytest.mark.slow
def test_users_who_would_fill_a_small_redis_get_429_and_leave_room_for_others(parts):
    parts.redis.config_set("maxmemory", "60mb")
    parts.start_worker()
    kept = []
    for _ in range(3):
        with new_user(parts.client, patience=0) as greedy:
            with pytest.raises(spinpool.PoolBusy, match="over your share"):
                for _ in range(100):
                    greedy.submit(np.zeros(1000), num_reads=8000)
            kept.append(greedy.usage().stored_bytes)
    assert 20e6 < kept[0] < 30e6 and kept[0] > kept[1] > kept[2] > 0
    with new_user(parts.client, patience=0) as other:
        assert other.sample(np.zeros(1000), num_reads=1000).samples.shape == (1000, 1000)
    assert "errorstat_OOM" not in parts.redis.info("errorstats")


def test_a_full_queue_answers_429_and_the_sdk_waits_its_turn():
    with Parts(user_jobs=2) as parts, new_user(parts.client) as other:
        parts.kill(parts.start_worker())
        first, _ = (parts.client.submit(**CHAIN) for _ in range(2))
        reply = parts.rest.post("/v1/jobs", json={"problem": CHAIN})
        assert (reply.status_code, reply.headers["Retry-After"]) == (429, "1")
        assert other.submit(**CHAIN).status() == "queued"
        threading.Timer(0.2, first.cancel).start()
        assert parts.client.submit(**CHAIN).status() == "queued"


def test_when_redis_is_out_of_memory_new_work_is_refused_and_old_work_ends(parts):
    worker = parts.start_worker()
    done = parts.client.submit(**CHAIN)
    before = done.result()
    parts.kill(worker)
    queued, unwanted = parts.client.submit(**lasting(0.2)), parts.client.submit(**CHAIN)
    parts.redis.config_set("maxmemory", 1)
    reply = parts.rest.post("/v1/jobs", json={"problem": CHAIN})
    assert (reply.status_code, reply.json()["type"]) == (503, "urn:spinpool:store-full")
    assert unwanted.cancel()
    parts.start_worker()
    assert queued.result(60).samples.shape == (100, 3)
    assert np.array_equal(parts.client.job(done.id).result().samples, before.samples)
    parts.redis.config_set("maxmemory", 0)
    assert parts.client.sample(**CHAIN).guarantee == "exact"


def test_a_nearly_full_disk_refuses_new_work():
    with Parts(redis_dir="/tmp", min_free_bytes=2**60) as parts:
        parts.start_worker()
        reply = parts.rest.post("/v1/jobs", json={"problem": CHAIN})
        assert (reply.status_code, "disk" in reply.json()["detail"], parts.client.jobs()) == (503, True, [])


def test_when_redis_cannot_write_results_stay_readable_and_the_pool_recovers(parts):
    parts.kill(parts.store)
    store = psutil.Process(parts.start_store(restore_signals=False).pid)  # it ignores SIGXFSZ, as Python does
    parts.start_worker()
    done = parts.client.submit(**CHAIN)
    done.result()
    store.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
    wait_until(lambda: parts.redis.info("persistence")["aof_last_write_status"] == "err")
    reply = parts.rest.post("/v1/jobs", json={"problem": CHAIN})
    assert (reply.status_code, "disk" in reply.json()["detail"]) == (503, True)
    assert parts.client.job(done.id).result().guarantee == "exact"
    store.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
    assert parts.client.sample(**CHAIN).guarantee == "exact"


def test_a_backup_restores_users_ledger_results_and_open_jobs(parts, tmp_path):
    worker, file = parts.start_held_worker(), tmp_path / "pool.backup"
    parts.release()
    with new_user(parts.client, cpu_seconds=500) as user, Parts() as new:
        done = user.submit(**CHAIN, label="kept")
        before = done.result()
        parts.hold()
        running = user.submit(**CHAIN)
        parts.wait_for(running, "running")
        parts.kill(worker)
        queued, usage = user.submit(**CHAIN), user.usage()
        assert "3 jobs" in run_command("backup", file, env=parts.env, check=True).stdout
        assert file.stat().st_mode & 0o077 == 0 and user.token.encode() not in file.read_bytes()

        assert "exists already" in run_command("backup", file, env=new.env).stderr
        whole = file.read_bytes()
        for damaged in (whole[:-40], whole.replace(b"kept", b"kelp"), b""):
            (tmp_path / "damaged").write_bytes(damaged)
            assert "not a whole backup" in run_command("restore", tmp_path / "damaged", env=new.env).stderr
        run_command("restore", file, env=new.env, check=True)
        assert "users or jobs already" in run_command("restore", file, env=new.env).stderr
        with spinpool.Client(new.url, user.token) as again:
            assert again.usage().total == usage.total and again.usage().quota == usage.quota
            assert np.array_equal(again.job(done.id).result().samples, before.samples)
            new.start_worker()
            assert [again.job(job.id).result(60).samples.shape for job in (running, queued)] == [(100, 3)] * 2
