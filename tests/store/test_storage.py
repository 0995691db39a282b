"""What Redis holds stays bounded."""

import numpy as np
import pytest

import spinpool
from tests.support.pools import CHAIN, TOKEN, Parts, wait_until


def job_keys(parts):
    return [key for pattern in ("job", "payload", "result") for key in parts.redis.keys(f"*:{pattern}:*")]


def test_a_finished_job_leaves_nothing_behind_in_the_end(parts):
    parts.start_worker()
    for _ in range(20):
        parts.client.sample(**CHAIN, keep_seconds=1)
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
