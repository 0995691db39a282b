"""A user who asks for too many downloads, waits or connections gets 429, and nobody else does."""

import asyncio
import select
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPResponse, IncompleteRead

import dimod
import numpy as np
import psutil
import pytest

import spinpool
from spinpool.wire.packing import MSGPACK, unpack
from spinpool_server.results.downloads import USER_DOWNLOADS
from spinpool_store.leases import LeaseStore
from tests.support.ocean import CHIMERA, ocean
from tests.support.pools import CHAIN, PATIENCE, is_healthy, new_user, rest_client, wait_until

pytestmark = pytest.mark.slow

LARGE = {"h": np.zeros(1000), "num_reads": 100_000}  # 13 MB, or 250 MB as JSON
FILES = 256


def restart_server(parts, setup):
    parts.kill(parts.server)
    program = f"{setup}\nfrom spinpool.cli.main import main\nmain()"
    parts.server = parts.start([sys.executable, "-c", program, "server", f"--port={parts.port}"])
    wait_until(lambda: is_healthy(parts.url))


@contextmanager
def asking(parts, user, path, count=1, accept="*/*"):
    """Requests whose replies are not read until the test does so."""
    request = (
        f"GET {path} HTTP/1.1\r\nHost: pool\r\nAuthorization: Bearer {user.token}\r\nAccept: {accept}\r\n\r\n"
    )
    with ExitStack() as stack:
        replies = []
        for _ in range(count):
            link = stack.enter_context(socket.create_connection(("127.0.0.1", parts.port), PATIENCE))
            link.sendall(request.encode())
            replies.append(stack.enter_context(HTTPResponse(link)))
        yield replies


@contextmanager
def all_waits_taken(parts, job):
    """One more is asked for than there is room for, and the first reply is its refusal."""
    with asking(parts, parts.client, f"/v1/jobs/{job.id}?wait=600", FILES // 4 + 1) as replies:
        ready, _, _ = select.select(replies, [], [], PATIENCE)
        assert status_of(ready[0]) == 429
        yield


def status_of(reply):
    reply.begin()
    return reply.status


def finished(user, **settings):
    job = user.submit(**LARGE | settings)
    wait_until(lambda: user.jobs()[0].status == "done")
    return job


@pytest.fixture
def few_files(parts):
    restart_server(parts, f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, ({FILES}, {FILES}))")
    LeaseStore(parts.redis_url, "idle", "cpu", ["auto"]).beat()
    return parts


def test_stalled_downloads_take_little_memory_and_only_their_own_users_places(parts):
    parts.start_worker()
    with new_user(parts.client) as greedy, rest_client(parts.url, greedy.token) as rest:
        job, before = finished(greedy), parts.resident_bytes()
        with asking(parts, greedy, f"/v1/jobs/{job.id}", USER_DOWNLOADS) as stalled:
            assert set(map(status_of, stalled)) == {200}
            refused = rest.get(f"/v1/jobs/{job.id}")
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
            assert parts.resident_bytes() - before < 100e6
            assert parts.client.job(job.id).result().samples.shape == (100_000, 1000)
            assert greedy.sample(**CHAIN).guarantee == "exact"
        assert job.result().samples.shape == (100_000, 1000)


def test_the_sdk_and_ocean_ride_out_a_limit_on_downloads(parts):
    restart_server(parts, "from spinpool_server.results import downloads; downloads._LINE_SECONDS = 0.1")
    parts.start_worker()
    job = finished(parts.client)

    def is_refused(route):
        return f'code="429",route="{route}"' in parts.rest.get("/metrics").text

    with ocean(parts.client, solver=CHIMERA) as sampler, ThreadPoolExecutor(1) as thread:
        terms = {"h": {sampler.nodelist[0]: 1}, "J": {}, "num_reads": 5000, "answer_mode": "raw"}
        sampler.sample_ising(**terms).resolve()
        with asking(parts, parts.client, f"/v1/jobs/{job.id}", USER_DOWNLOADS, MSGPACK) as stalled:
            assert set(map(status_of, stalled)) == {200}
            answer = thread.submit(lambda: sampler.sample_ising(**terms).record)
            wait_until(lambda: is_refused("read_problem"))
            threading.Thread(
                target=lambda: wait_until(lambda: is_refused("read_job")) and stalled[0].read()
            ).start()
            assert job.result().samples.shape == (100_000, 1000)
        assert len(answer.result()) == 5000


def test_a_reader_who_takes_nothing_is_dropped(parts):
    restart_server(
        parts, "from spinpool_server.sharing import connections; connections.STALLED_SECONDS = 0.5"
    )
    parts.start_worker()
    job, server = finished(parts.client), psutil.Process(parts.server.pid)
    parts.client.close()
    with asking(parts, parts.client, f"/v1/jobs/{job.id}") as (reply,):
        assert status_of(reply) == 200
        wait_until(lambda: len(server.net_connections("tcp")) == 1, 30)  # the one that listens
        with pytest.raises((IncompleteRead, ConnectionError)):
            reply.read()


def test_a_download_outlasts_its_results_time_but_not_a_discard(parts):
    parts.start_worker()
    kept, dropped = finished(parts.client), finished(parts.client)
    other = parts.client.submit(**CHAIN)
    other.result()
    with (
        asking(parts, parts.client, f"/v1/jobs/{kept.id}", accept=MSGPACK) as (whole,),
        asking(parts, parts.client, f"/v1/jobs/{dropped.id}") as (cut,),
    ):
        assert (status_of(whole), status_of(cut)) == (200, 200)
        parts.redis.zadd("spinpool:expiries", {kept.id: 0, other.id: 0})  # as if their time had passed
        wait_until(lambda: not parts.redis.exists(f"spinpool:result:{other.id}"))
        dropped.discard()
        assert unpack(whole.read())["result"]["samples"].shape == (100_000, 1000)
        with pytest.raises((IncompleteRead, ConnectionError)):
            cut.read()
    wait_until(lambda: not parts.redis.exists(f"spinpool:result:{kept.id}"), 30)


def test_a_large_result_that_is_one_string_downloads(parts):
    parts.start_worker()
    job = finished(parts.client, h=np.zeros(3), num_reads=150_000)
    before, key = job.result(), f"spinpool:result:{job.id}"
    parts.redis.set(key, b"".join(parts.redis.lrange(key, 0, -1)))
    assert np.array_equal(parts.client.job(job.id).result().samples, before.samples)
    assert parts.rest.get(f"/v1/jobs/{job.id}").json()["result"]["samples"] == before.samples.tolist()


@pytest.mark.parametrize("params", [{"answer_mode": "raw"}, {"max_answers": 701}])
def test_a_large_answer_of_the_solver_api_has_the_jobs_samples(pool, params):
    with ocean(pool, solver=CHIMERA) as sampler:
        bqm = dimod.BQM(dict.fromkeys(sampler.nodelist[:1001], 0.01), {}, 0, "SPIN")
        answer = sampler.sample(bqm, num_reads=9000, auto_scale=False, **params)
        result, kept = pool.job(answer.info["problem_id"]).result(), slice(params.get("max_answers"))
    assert np.array_equal(answer.record.sample, result.samples[kept])
    assert answer.record.energy == pytest.approx(result.energies[kept])


def test_more_waits_than_the_server_has_files_are_refused_and_others_are_served(few_files):
    parts = few_files
    with new_user(parts.client) as greedy, new_user(parts.client, patience=0) as other:
        job = greedy.submit(**CHAIN)
        with asking(parts, greedy, f"/v1/jobs/{job.id}?wait=600", 2 * FILES) as replies:
            assert status_of(last := replies.pop()) == 429 and last.headers["Retry-After"] == "1"
            other.close()
            with pytest.raises(spinpool.WaitTimeout):
                other.submit(**CHAIN).result(1.2)
            assert job.cancel()
            statuses = list(map(status_of, replies))
    assert set(statuses) == {200, 429} and statuses.count(200) >= FILES // 8


def test_a_wait_ends_with_its_connection_and_a_refused_submission_queues_nothing(few_files):
    parts, job = few_files, few_files.client.submit(**CHAIN)

    def waited():
        return parts.rest.get(f"/v1/jobs/{job.id}?wait=1.01").status_code

    with all_waits_taken(parts, job):
        assert waited() == 429
        assert parts.rest.post("/v1/jobs?wait=30", json={"problem": CHAIN}).status_code == 429
        assert len(parts.client.jobs()) == 1
    wait_until(lambda: waited() == 200, 30)


def test_idle_connections_make_way(few_files):
    with ExitStack() as stack, new_user(few_files.client) as idler:
        for _ in range(FILES // 2 + 10):
            (reply,) = stack.enter_context(asking(few_files, idler, "/v1/usage"))
            assert status_of(reply) == 200


def test_the_clients_ride_out_a_limit_on_waits(few_files):
    parts, job = few_files, few_files.client.submit(**CHAIN)

    async def many():
        async with spinpool.AsyncClient(parts.url, parts.client.token, patience=0) as pool:
            calls = asyncio.gather(*(pool.job(job.id).result() for _ in range(10)))
            await asyncio.sleep(0)
            await asyncio.to_thread(parts.start_worker)
            return await calls

    with ExitStack() as stack:
        never = parts.client.submit(**CHAIN)
        parts.redis.lrem("rq:queue:cpu:admin", 1, never.id)
        stack.enter_context(all_waits_taken(parts, never))
        with (
            spinpool.Client(parts.url, parts.client.token, patience=0) as client,
            pytest.raises(spinpool.WaitTimeout),
        ):
            client.job(job.id).result(1.5)
        assert len(asyncio.run(many())) == 10
        with ocean(parts.client, solver=CHIMERA) as sampler:
            assert len(sampler.sample_ising({sampler.nodelist[0]: 1}, {}, num_reads=5).record)
