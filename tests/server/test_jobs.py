"""The REST routes, through a real pool."""

import gzip
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

from spinpool_engine.samplers.table import SAMPLERS
from tests.support.laws import law, machine_law
from tests.support.pools import CHAIN, Parts, lasting, wait_until


def post(rest, body, key=None, wait=30):
    return rest.post(
        "/v1/jobs", params={"wait": wait}, json=body, headers={"Idempotency-Key": key} if key else {}
    )


def slow_body():
    settings = lasting(600)
    return {"problem": {name: settings.pop(name) for name in CHAIN}} | settings


def test_a_waiting_post_returns_the_result_as_plain_lists(rest):
    reply = post(rest, {"problem": CHAIN, "seed": 7, "num_reads": 5000})
    job, result = reply.json(), reply.json()["result"]
    assert (reply.status_code, job["status"], job["error"]) == (200, "done", None)
    assert (result["sampler"], result["guarantee"], result["beta"], result["seed"]) == (
        "chain",
        "exact",
        1,
        7,
    )
    assert result["log_z"] == pytest.approx(law(**CHAIN).log_z)
    assert law(**CHAIN).fits(result["samples"])
    assert rest.get(f"/v1/jobs/{job['id']}").json() == job


def test_the_seed_that_the_pool_picked_repeats_the_job(rest):
    first = post(rest, {"problem": {"h": [0] * 40}}).json()["result"]
    again = post(rest, {"problem": {"h": [0] * 40}, "seed": first["seed"]}).json()["result"]
    other = post(rest, {"problem": {"h": [0] * 40}}).json()["result"]
    assert np.shape(first["samples"]) == (100, 40)
    assert first["samples"] == again["samples"] != other["samples"]


def test_batch_axes_broadcast(rest):
    problem = CHAIN | {"h": np.zeros((2, 4, 3)).tolist(), "J": np.ones((2, 1, 2)).tolist()}
    result = post(rest, {"problem": problem, "num_reads": 5}).json()["result"]
    assert [np.shape(result[name]) for name in ("samples", "energies", "log_z")] == [
        (2, 4, 5, 3),
        (2, 4, 5),
        (2, 4),
    ]


def test_a_boltzmann_machine_with_and_without_visible_rows(rest):
    rng, visible = np.random.default_rng(0), [[1, 0], [1, 1]]
    W, U, L = (
        rng.normal(size=(2, 3)),
        rng.normal(size=(3, 3)) * np.tri(3, k=1) * np.tri(3, k=1).T,
        np.ones((2, 2)),
    )
    model = {"W": W.tolist(), "U": U.tolist(), "L": L.tolist()}
    given = post(rest, {"model": model | {"visible": visible}, "num_reads": 10_000, "seed": 0}).json()[
        "result"
    ]
    for row, samples, log_z in zip(visible, given["samples"], given["log_z"], strict=True):
        assert machine_law(W, U, L, row).fits(samples)
        assert log_z == pytest.approx(machine_law(W, U, L, row).log_z)
    joint = post(rest, {"model": model, "num_reads": 10_000, "seed": 0}).json()["result"]
    assert machine_law(W, U, L).fits(joint["samples"])


def test_one_key_gives_one_job_even_when_sent_at_once(rest):
    key = uuid.uuid4().hex
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(lambda _: post(rest, {"problem": CHAIN}, key).json(), range(8)))
    assert all(reply == replies[0] for reply in replies)
    assert replies[0]["attempts"] == 1


@pytest.mark.parametrize("other", [{"problem": CHAIN, "beta": 2}, {"problem": "not even valid"}])
def test_a_key_with_another_body_is_refused(rest, other):
    key = uuid.uuid4().hex
    post(rest, {"problem": CHAIN}, key)
    reply = post(rest, other, key)
    assert (reply.status_code, reply.json()["field"]) == (422, "Idempotency-Key")


def test_a_key_outlives_its_result(rest):
    key, body = uuid.uuid4().hex, {"problem": CHAIN, "keep_seconds": 1}
    job = post(rest, body, key, wait=0).json()
    wait_until(lambda: rest.get(f"/v1/jobs/{job['id']}").status_code == 410)
    late = post(rest, body, key)
    assert late.status_code == 410
    assert job["id"] in late.json()["detail"]


@pytest.fixture(scope="module")
def one_at_a_time():
    """A pool whose worker never pauses a job for another."""
    with Parts(worker_bytes=0) as parts:
        parts.start_worker()
        yield parts.rest


def test_cancelling_frees_the_worker_and_answers_those_who_wait(one_at_a_time):
    rest = one_at_a_time
    running, queued = (post(rest, slow_body(), wait=0.2) for _ in range(2))
    assert (queued.status_code, queued.json()["status"]) == (202, "queued")
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(rest.get, running.headers["Location"], params={"wait": 50})
        for job in (queued, running):
            assert rest.delete(job.headers["Location"]).json()["status"] == "cancelled"
        assert waiting.result(timeout=20).json()["status"] == "cancelled"
    assert post(rest, {"problem": CHAIN}).json()["status"] == "done"
    assert rest.get(queued.headers["Location"]).json()["attempts"] == 0


def test_cancelling_a_finished_job_keeps_its_result(rest):
    job = post(rest, {"problem": CHAIN}).json()
    assert rest.delete(f"/v1/jobs/{job['id']}").json()["status"] == "done"
    assert rest.get(f"/v1/jobs/{job['id']}").json() == job


def test_more_requests_wait_than_there_are_connections_to_redis(one_at_a_time):
    rest = one_at_a_time
    blocker = post(rest, slow_body(), wait=0)
    with ThreadPoolExecutor(80) as threads:
        replies = [threads.submit(post, rest, {"problem": CHAIN}) for _ in range(80)]
        wait_until(lambda: sum(job["status"] == "queued" for job in rest.get("/v1/jobs").json()) >= 80)
        rest.delete(blocker.headers["Location"])
    assert {reply.result().json()["status"] for reply in replies} == {"done"}


def test_jobs_are_listed_newest_first_in_pages(rest):
    ids = [post(rest, {"problem": CHAIN}).json()["id"] for _ in range(4)][::-1]
    first = rest.get("/v1/jobs", params={"limit": 2}).json()
    second = rest.get("/v1/jobs", params={"limit": 2, "before": first[-1]["id"]}).json()
    assert [job["id"] for job in first + second] == ids


@pytest.mark.parametrize("route", ["GET /v1/jobs/x", "DELETE /v1/jobs/x", "DELETE /v1/jobs/x/result"])
def test_an_unknown_job_is_not_found(rest, route):
    assert rest.request(*route.split(), params={"wait": 50}, timeout=10).status_code == 404


def test_samplers_are_listed_with_their_workers(rest):
    listed = {sampler["name"]: sampler for sampler in rest.get("/v1/samplers").json()}
    assert listed.keys() == SAMPLERS.keys()
    assert (listed["chain"]["guarantee"], listed["chain"]["workers"]) == ("exact", 1)
    assert listed["qpu"]["workers"] == 0
    assert "num_sweeps" in listed["neal"]["options"]


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Bearer", "Basic abc", b"Bearer \xff"])
def test_every_route_but_health_needs_the_token(pool, rest, header):
    headers = {} if header is None else {"Authorization": header}
    with httpx.Client(base_url=pool.url, headers=headers, trust_env=False) as stranger:
        for path, methods in rest.get("/openapi.json").json()["paths"].items():
            for method in methods:
                assert stranger.request(method, path).status_code == (200 if path == "/healthz" else 401)


def test_the_examples_in_the_api_docs_run(rest):
    document = rest.get("/openapi.json").json()
    body = document["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]
    assert {post(rest, example["value"]).json()["status"] for example in body["examples"].values()} == {
        "done"
    }
    references = {
        part.split('"')[0] for part in rest.get("/openapi.json").text.split("#/components/schemas/")[1:]
    }
    assert references <= document["components"]["schemas"].keys()


def test_a_large_compressed_request_gives_what_the_sdk_gets(rest, pool):
    h = np.random.default_rng(0).normal(size=(3, 20_000))
    body = gzip.compress(json.dumps({"problem": {"h": h.tolist()}, "seed": 1, "num_reads": 40}).encode())
    result = rest.post("/v1/jobs?wait=50", content=body, headers={"Content-Encoding": "gzip"}).json()[
        "result"
    ]
    assert np.array_equal(result["samples"], pool.sample(h, seed=1, num_reads=40).samples)


@pytest.mark.parametrize("h", [[], [1.0, 1.0, 1.0], [1e-30, 1e30], list(np.linspace(0.1, 1, 9) ** 0.5)])
@pytest.mark.parametrize("aggregate", [False, True])
def test_a_summary_counts_every_read(pool, h, aggregate):
    job = pool.submit(
        h, beta=0.3, seed=2**62 + 1, num_reads=500, options={"aggregate": aggregate}, label="mine"
    )
    result, summary = job.result(), job.summary()
    assert (summary.label, summary.result.seed, sum(summary.result.energies.counts)) == (
        "mine",
        str(2**62 + 1),
        500,
    )
    assert summary.result.lowest_energy == result.energies.min() and len(summary.result.energies.counts) < 45
