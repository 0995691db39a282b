"""Fair turns. These check orders and shares; `benchmarks.sharing` measures the waits."""

from datetime import date, timedelta

import numpy as np
import pytest

from spinpool_store.connection import LEASE_SECONDS
from spinpool_store.scripts import _load
from tests.support.pools import CHAIN, Parts, frozen, lasting, new_user, wait_until
from tests.support.seeded import engine


@pytest.fixture
def busy():
    with Parts(threads=1) as parts:
        parts.worker = parts.start_worker()
        parts.client.sample(**lasting(0.001))
        yield parts


def test_a_light_user_goes_before_anothers_queue(busy):
    with new_user(busy.client) as heavy, new_user(busy.client) as light:
        busy.kill(busy.worker)
        for _ in range(100):
            heavy.submit(**lasting(0.05))
        job = light.submit(**CHAIN)
        busy.start_worker()
        job.result(60)
        assert (
            sum(each.status == "done" and each.ended_at < light.jobs()[0].ended_at for each in heavy.jobs())
            <= 1
        )


@pytest.mark.parametrize("same_user", [False, True])
def test_short_calls_pass_long_jobs(busy, same_user):
    with new_user(busy.client) as other:
        long = [busy.client.submit(**lasting(600)) for _ in range(2)]
        busy.wait_for(long[0], "running")
        for _ in range(10):
            assert (busy.client if same_user else other).sample(**CHAIN, timeout=60).guarantee == "exact"
        assert (long[0].status(), long[0].summary().attempts) == ("running", 1)


def test_taking_turns_changes_no_result_and_no_time_limit(busy):
    with new_user(busy.client) as other:
        endless = other.submit(**lasting(600))
        sliced = CHAIN | {"sampler": "neal", "options": {"num_sweeps": 50_000}, "seed": 1}
        assert np.array_equal(busy.client.sample(**sliced).samples, engine.sample(**sliced).samples)
        timed = busy.client.sample(**CHAIN, sampler="anneal", options={"time_limit": 0.5})
        assert timed.timing["running"] >= 0.5 and endless.status() == "running"


def test_two_busy_users_get_equal_time_whatever_their_jobs(busy):
    with new_user(busy.client) as small, new_user(busy.client) as large:
        busy.kill(busy.worker)
        short = CHAIN | {"sampler": "neal", "options": {"num_sweeps": 4000}}
        jobs = [small.submit(**short) for _ in range(300)]
        endless = large.submit(**short | {"options": {"num_sweeps": 10**9}})
        worker = busy.start_worker()
        wait_until(lambda: small.usage().cpu_seconds > 2 or jobs[-100].status() == "done")
        with frozen(worker):
            endless.cancel()
            used = small.usage().cpu_seconds
        assert wait_until(lambda: large.usage().total.cpu_seconds) == pytest.approx(used, rel=0.1)


def test_a_long_job_that_shares_a_worker_moves_to_an_idle_one(busy):
    with new_user(busy.client) as other:
        for client in (busy.client, other):
            busy.wait_for(client.submit(**lasting(600)), "running")
        busy.start_worker()
        wait_until(lambda: [worker.jobs for worker in busy.client.status().workers] == [1, 1])


def test_a_worker_over_its_memory_takes_no_second_job():
    with Parts(worker_bytes=1) as parts, new_user(parts.client) as other:
        parts.start_worker()
        parts.wait_for(long := parts.client.submit(**lasting(600)), "running")
        short = other.submit(**CHAIN)
        with pytest.raises(TimeoutError):
            short.result(0.5)
        long.cancel()
        assert short.result(60).guarantee == "exact"


def test_periods_start_where_the_calendar_says(parts):
    script = _load("days").source.rpartition(b"return redis")[0]
    script += b"local found = {} for day = 20000, 48000 do "
    script += b"found[#found + 1] = first_day(ARGV[1], day) end return found"
    days = [date(1970, 1, 1) + timedelta(day) for day in range(20_000, 48_001)]
    for period, since_start in {
        "month": lambda day: day.day - 1,
        "week": date.weekday,
        "day": lambda day: 0,
    }.items():
        expected = [20_000 + place - since_start(day) for place, day in enumerate(days)]
        assert parts.redis.eval(script, 0, "channel", LEASE_SECONDS, period) == expected


def test_a_paused_job_is_not_left_behind_by_its_users_later_ones(busy):
    with new_user(busy.client) as other:
        busy.wait_for(other.submit(**lasting(600)), "running")
        busy.start_worker()
        jobs = [busy.client.submit(**lasting(0.6)) for _ in range(60)]
        for job in jobs[:6]:
            job.result(120)
        assert jobs[-1].status() == "queued"
