"""Large requests and results move in pieces, and are as safe and as well counted as small ones."""

import gzip
import json

import numpy as np
import pytest

import spinpool
from spinpool.wire.packing import MSGPACK, pack
from spinpool_store.leases import LeaseStore, Outcome
from spinpool_store.pieces import PIECE_BYTES, Value
from tests.support.pools import CHAIN, Parts, run_command, wait_until
from tests.support.power import OnMains

H = np.random.default_rng(0).normal(size=(1200, 1000))  # ten pieces, so that an fsync comes between
SETTINGS = {"sampler": "exact", "num_reads": 2, "seed": 1, "options": {"marginals": True}}


@pytest.fixture(scope="module")
def expected():
    return spinpool.Engine().sample(H, **SETTINGS)


def idle_worker(parts):
    store = LeaseStore(parts.redis_url, "idle", "cpu", ["auto", "exact"])
    store.beat()
    return store


def is_same(result, expected):
    return all(
        np.array_equal(getattr(result, name), getattr(expected, name)) for name in ("samples", "marginals")
    )


def stored_pieces(parts, what, job):
    pieces = parts.redis.lrange(f"spinpool:{what}:{job.id}", 0, -1)
    assert max(map(len, pieces)) == PIECE_BYTES and parts.redis.ttl(f"spinpool:{what}:{job.id}") == -1
    assert not parts.redis.keys("spinpool:staged:*")
    return pieces


def test_a_large_job_is_stored_in_pieces_and_counted(parts, expected):
    idle_worker(parts)
    job = parts.client.submit(H, **SETTINGS)
    assert parts.client.usage().stored_bytes > sum(map(len, stored_pieces(parts, "payload", job))) > H.nbytes
    parts.start_worker()
    assert is_same(job.result(), expected)
    assert parts.client.usage().stored_bytes == 1000 + sum(map(len, stored_pieces(parts, "result", job)))
    assert np.array_equal(
        parts.rest.get(f"/v1/jobs/{job.id}").json()["result"]["marginals"], expected.marginals
    )
    job.discard()
    assert parts.client.usage().stored_bytes == 1000
    assert not parts.redis.keys("spinpool:payload:*") + parts.redis.keys("spinpool:result:*")


@pytest.mark.parametrize("form", ["json", "gzip", "lists"])
def test_each_form_of_a_large_body_gives_the_same_samples(pool, rest, form):
    h, states = H[:200], np.sign(H[:200, None]).astype(int)
    settings = {"sampler": "gibbs", "num_reads": 1, "seed": 1}
    request = settings | {
        "problem": {"h": h.tolist()},
        "options": {"num_sweeps": 1, "initial_states": states.tolist()},
    }
    body, headers = {
        "json": (json.dumps(request), {}),
        "gzip": (gzip.compress(json.dumps(request).encode(), 1), {"Content-Encoding": "gzip"}),
        "lists": (pack(request), {"Content-Type": MSGPACK}),
    }[form]
    job = pool.job(rest.post("/v1/jobs", content=body, headers=headers).json()["id"])
    here = spinpool.Engine().sample(h, **settings, options={"num_sweeps": 1, "initial_states": states})
    assert np.array_equal(job.result().samples, here.samples)


def test_a_large_payload_that_is_one_string_still_runs(parts, expected):
    idle_worker(parts)
    job = parts.client.submit(H, **SETTINGS)
    parts.redis.set(f"spinpool:payload:{job.id}", b"".join(stored_pieces(parts, "payload", job)))
    parts.start_worker()
    assert is_same(job.result(), expected)


def test_a_large_job_survives_a_power_cut(expected):
    with OnMains() as parts:
        idle_worker(parts)
        job = parts.client.submit(H, **SETTINGS)
        parts.cut_power()
        stored_pieces(parts, "payload", job)
        parts.start_worker()
        assert is_same(job.result(), expected)


def test_a_result_that_lost_a_piece_is_not_committed_and_its_job_runs_again(parts):
    worker, result = idle_worker(parts), bytes(2 * PIECE_BYTES + 1)
    job, value = parts.client.submit(**CHAIN), Value.of(result)
    claimed = worker.claim()
    assert [worker.stage_piece(value, result, index) for index in (0, 0, 2, 1)] == [1, 1, 1, 2]
    assert parts.redis.ttl(f"spinpool:staged:{value.body}") > 0
    assert not worker.commit(claimed, Outcome("done", value))
    assert (job.status(), parts.billed_jobs()) == ("queued", 0)


def test_a_worker_lets_go_of_a_job_that_is_cancelled_while_it_is_read(parts):
    worker = idle_worker(parts)
    job = parts.client.submit(H, **SETTINGS)
    claimed = worker.claim()
    worker.read_piece(claimed)
    assert (len(claimed.lease.payload), claimed.lease.is_lost) == (PIECE_BYTES, False)
    job.cancel()
    worker.read_piece(claimed)
    assert claimed.lease.is_lost


def test_a_large_result_is_stored_even_when_redis_is_out_of_memory(parts, expected):
    idle_worker(parts)
    job = parts.client.submit(H, **SETTINGS)
    parts.redis.config_set("maxmemory", 1)
    parts.start_worker()
    assert is_same(job.result(), expected)


@pytest.mark.parametrize(("room", "refusal"), [(1.5, spinpool.TooLarge), (4.65, spinpool.PoolBusy)])
def test_a_request_with_no_room_in_redis_is_refused_before_it_fills_it(parts, room, refusal):
    idle_worker(parts)
    parts.redis.config_set("maxmemory", int(room * H.nbytes))
    with spinpool.Client(parts.url, parts.client.token, patience=0) as client:
        with pytest.raises(refusal, match="the pool's Redis"):
            client.submit(H, **SETTINGS)
        assert parts.redis.info("memory")["used_memory_peak"] < H.nbytes
        assert client.submit(**CHAIN).status() == "queued"


def test_a_backup_has_large_payloads_and_results_and_nothing_staged(parts, expected, tmp_path):
    worker, done = parts.start_worker(), parts.client.submit(H, **SETTINGS)
    wait_until(parts.billed_jobs)
    parts.kill(worker)
    queued = parts.client.submit(H, **SETTINGS)
    parts.redis.rpush("spinpool:staged:on its way", b"piece")
    run_command("backup", tmp_path / "backup", env=parts.env, check=True)
    with Parts() as new:
        run_command("restore", tmp_path / "backup", env=new.env, check=True)
        stored_pieces(new, "payload", queued)
        new.start_worker()
        assert all(is_same(new.client.job(job.id).result(), expected) for job in (done, queued))
