"""A backup is one moment of a pool that goes on working, and a restore is whole or nothing."""

import itertools
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import spinpool
from spinpool_store.backup import back_up, file, restore
from spinpool_store.leases import LeaseStore, Outcome
from spinpool_store.pieces import PIECE_BYTES
from tests.support.pools import CHAIN, SPINPOOL, Parts, new_user, wait_until

pytestmark = pytest.mark.slow

PASSING = (b"backup", b"doorbell", b"idle", b"progress", b"reaped", b"served", b"staged", b"workers")
READERS = {
    b"string": lambda redis, key: redis.get(key),
    b"hash": lambda redis, key: redis.hgetall(key),
    b"list": lambda redis, key: redis.lrange(key, 0, -1),
    b"set": lambda redis, key: redis.smembers(key),
    b"zset": lambda redis, key: redis.zrange(key, 0, -1, withscores=True),
}


def contents(parts):
    keys = [key for key in parts.redis.scan_iter(count=1000) if key.split(b":")[1] not in PASSING]
    return {key: READERS[parts.redis.type(key)](parts.redis, key) for key in keys}


class Lab:
    """A pool whose every change is one that the test makes."""

    def __init__(self, parts):
        self.parts, self._rng, self._jobs = parts, random.Random(0), []
        self._worker = LeaseStore(parts.redis_url, "by hand", "cpu", ["auto"], lease_seconds=3600)
        self._users = [parts.client, new_user(parts.client)]

    def submit(self):
        self._worker.beat()
        rows = self._rng.choice([1] * 9 + [300])  # the last takes three pieces
        self._jobs.append(self._rng.choice(self._users).submit(np.zeros((rows, 1000)), num_reads=1))

    def run(self):
        if (job := self._worker.choose({}, True, None, 0)) and self._rng.random() < 0.8:
            self._worker.commit(
                job, Outcome("done", self._rng.randbytes(self._rng.choice([9, 2 * PIECE_BYTES])))
            )

    def change(self):
        job = self._rng.choice(self._jobs)
        changes = [
            self.submit,
            self.run,
            self.run,
            job.cancel,
            job.discard,
            lambda: new_user(self.parts.client),
        ]
        self._rng.choice(changes)()


@pytest.fixture
def lab(parts):
    lab = Lab(parts)
    for number in range(40):
        lab.submit()
        if number % 2:
            lab.run()
    # As if the admin had many more jobs, so that their index takes several steps.
    parts.redis.zadd("spinpool:jobs:admin", {f"old {n}": n for n in range(3000)})
    return lab


def between_entries(monkeypatch, name, action):
    """Calls `action` with the number of each entry that is written or read."""

    def interrupted(entries):
        for number, entry in enumerate(entries):
            action(number)
            yield entry

    real = getattr(file, name)
    wrappers = {
        "write": lambda out, entries: real(out, interrupted(entries)),
        "read": lambda path: interrupted(real(path)),
    }
    monkeypatch.setattr(file, name, wrappers[name])


def test_a_backup_of_a_changing_pool_is_of_the_moment_when_it_began(lab, tmp_path, monkeypatch):
    parts, before = lab.parts, contents(lab.parts)
    monkeypatch.setattr("spinpool_store.backup.session.KEYS_AT_ONCE", 5)
    between_entries(monkeypatch, "write", lambda number: lab.change())
    assert back_up(parts.redis_url, tmp_path / "backup") == 3040
    assert not parts.redis.keys("spinpool:backup:*")
    after = contents(parts)
    assert before.keys() - after.keys() and after.keys() - before.keys()
    with Parts() as new:
        assert restore(new.redis_url, tmp_path / "backup") == 3040
        assert contents(new) == before


def test_backups_at_the_same_time_take_turns(lab, tmp_path):
    with ThreadPoolExecutor(3) as threads:
        assert set(
            threads.map(back_up, itertools.repeat(lab.parts.redis_url), [tmp_path / n for n in "abc"])
        ) == {3040}


def test_a_backup_that_stands_still_writes_nothing_and_is_tidied_away(lab, tmp_path, monkeypatch):
    redis = lab.parts.redis

    def stand_still(number):
        if number == 3:
            lab.run()
            assert redis.keys("spinpool:backup:keys:*")
            redis.delete("spinpool:backup:lock")  # as if it had expired
            wait_until(lambda: not redis.keys("spinpool:backup:*"))

    between_entries(monkeypatch, "write", stand_still)
    with pytest.raises(spinpool.PoolError, match="run it again"):
        back_up(lab.parts.redis_url, tmp_path / "backup")
    assert not list(tmp_path.iterdir())


def test_a_backup_across_a_restart_of_redis_is_refused(lab, tmp_path, monkeypatch):
    def restart(number):
        if number == 3:
            lab.parts.kill(lab.parts.store)
            lab.parts.store = lab.parts.start_store()

    between_entries(monkeypatch, "write", restart)
    with pytest.raises(spinpool.PoolError, match=r"again|not available"):
        back_up(lab.parts.redis_url, tmp_path / "backup")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("lack", ["memory", "disk"])
def test_a_full_redis_can_be_backed_up(lab, tmp_path, lack):
    parts = lab.parts
    if lack == "memory":
        parts.redis.config_set("maxmemory", 1)
    else:
        parts.kill(parts.store)
        store = psutil.Process(parts.start_store(restore_signals=False).pid)  # so it ignores SIGXFSZ
        store.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
        wait_until(lambda: parts.redis.info("persistence")["aof_last_write_status"] == "err")
    back_up(parts.redis_url, tmp_path / "backup")
    with Parts() as new:
        restore(new.redis_url, tmp_path / "backup")
        assert contents(new) == contents(parts)


def test_a_restore_that_fails_leaves_nothing_and_one_that_is_killed_keeps_the_pool_closed(
    lab, tmp_path, monkeypatch
):
    before, path = contents(lab.parts), tmp_path / "backup"
    back_up(lab.parts.redis_url, path)
    with Parts() as new:
        empty = contents(new)
        new.redis.config_set("maxmemory", "6mb")
        with pytest.raises(spinpool.PoolError, match="too little memory"):
            restore(new.redis_url, path)
        assert contents(new) == empty and new.client.jobs() == []
        new.redis.config_set("maxmemory", 0)

        def kill(number):
            if number == 60:
                new.redis.delete("spinpool:backup:lock")  # so that it cannot tidy up

        with monkeypatch.context() as patch, pytest.raises(spinpool.PoolError):
            between_entries(patch, "read", kill)
            restore(new.redis_url, path)
        assert empty != contents(new) != before
        for reply in (new.rest.get("/v1/jobs"), new.rest.post("/v1/jobs", json={"problem": CHAIN})):
            assert (reply.status_code, "being restored" in reply.json()["detail"]) == (503, True)
        with pytest.raises(spinpool.PoolError, match="has not finished"):
            back_up(new.redis_url, tmp_path / "of a part")
        restore(new.redis_url, path)
        assert contents(new) == before and new.client.usage().total.jobs


def test_a_backup_goes_through_pipes(lab):
    with Parts() as new:
        backup = subprocess.run(
            [*SPINPOOL, "backup", "-"], env=lab.parts.env, capture_output=True, check=True
        )
        subprocess.run([*SPINPOOL, "restore", "-"], env=new.env, input=backup.stdout, check=True)
        assert contents(new) == contents(lab.parts)
