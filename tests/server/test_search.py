"""Listing, filtering and paging jobs."""

import json
import random

import pytest

import spinpool
from tests.support.pools import CHAIN, environment_of, new_user, run_command
from tests.support.records import Stored, store_records

LABELS = ["", "Größe 7", "GRÖSSE 8", "cafe\N{COMBINING ACUTE ACCENT}.qubo", "100% [a-z]*", "Σίσυφος", "plain"]
STUCK = {"h": [0] * 2, "edges": [[0, 1]], "J": [-50], "sampler": "gibbs", "options": {"num_sweeps": 64}}


@pytest.fixture
def stored(parts):
    """Enough for many stretches, with users of unlike size, and with many submitted at one moment."""
    rng, users = random.Random(0), [new_user(parts.client).name for _ in range(3)] + ["admin"]
    jobs = {
        Stored(
            *rng.choices(users, [60, 1, 10, 10]),
            *rng.choices(LABELS),
            *rng.choices(["done", "failed", "cancelled"], [50, 1, 5]),
            1.7e9 + rng.randrange(4500) / 8,
        )
        for _ in range(9000)
    }
    store_records(parts.redis, jobs)
    return users, sorted(jobs, key=lambda job: (job.submitted, job.id), reverse=True)


def all_pages(pool, **query):
    ids = []
    while page := pool.jobs(before=ids[-1] if ids else "", **query):
        assert len(ids) % query["limit"] == 0, "only the last page may be short"
        ids += [job.id for job in page]
    return ids


@pytest.mark.slow
def test_pages_hold_each_match_once_and_in_order(parts, stored):
    users, jobs = stored
    searches = [
        ({"limit": 1000}, lambda job: True),
        ({"limit": 900, "label": "grösse"}, lambda job: job.label in LABELS[1:3]),
        ({"limit": 500, "label": "CAFÉ"}, lambda job: job.label == LABELS[3]),
        ({"limit": 500, "label": "% [A-Z]*"}, lambda job: job.label == LABELS[4]),
        ({"limit": 37, "status": "failed"}, lambda job: job.status == "failed"),
        (
            {"limit": 41, "label": "ΦΟΣ", "status": ["failed", "cancelled"]},
            lambda job: job.label == LABELS[5] and job.status != "done",
        ),
    ]
    for query, is_wanted in searches:
        for user in ("*", users[0]):
            wanted = [job.id for job in jobs if is_wanted(job) and user in ("*", job.user)]
            assert wanted and all_pages(parts.client, user=user, **query) == wanted
    assert {job.user for job in parts.client.jobs()} == {"admin"}
    assert parts.client.jobs(user="*", label=".*") == parts.client.jobs(user="*", sampler="gibbs") == []

    def listed(**query):
        return [job["id"] for job in parts.rest.get("/v1/jobs", params={"user": "*"} | query).json()]

    assert listed(id=jobs[-1].id[:10].upper()) == [jobs[-1].id]
    moment = parts.client.job(jobs[500].id).summary().submitted_at
    older = [job.id for job in jobs if job.submitted < jobs[500].submitted]
    assert listed(before=moment.isoformat(), label="", status="") == older[:100]


def test_only_the_admin_searches_across_users_and_bad_filters_are_named(pool):
    with new_user(pool) as user:
        pool.sample(**CHAIN, label="the admin's")
        assert user.jobs(label="admin") == []
        with pytest.raises(spinpool.NotAllowed):
            user.jobs(user="*")
        with pytest.raises(spinpool.InvalidRequest, match=r"^status: .*'queued'"):
            user.jobs(status="finished")
        with pytest.raises(TypeError, match="did you mean 'label'"):
            user.jobs(labels="a")


@pytest.mark.parametrize("release", ["this", "0.1.0"])
def test_a_list_says_which_results_converged(parts, release):
    parts.start_worker()
    pool = parts.client
    jobs = [
        pool.submit(**STUCK, seed=0, label="Stuck"),
        pool.submit(**CHAIN, sampler="gibbs", seed=0),
        pool.submit(**CHAIN, sampler="gibbs", num_reads=1, options={"num_sweeps": 1}),
        pool.submit(**CHAIN),
    ]
    assert [job.result().diagnostics.get("converged") for job in jobs] == [False, True, None, None]
    for job in jobs:
        if release == "this":
            job.discard()  # the verdict outlives the result
        else:
            parts.redis.hdel(f"spinpool:job:{job.id}", "guarantee", "converged")
    verdicts = [(job.guarantee, job.converged) for job in pool.jobs()][::-1]
    assert verdicts == [("mcmc", False), ("mcmc", True), ("mcmc", None), ("exact", None)]
    assert [job.id for job in pool.jobs(converged=True, sampler="gibbs")] == [jobs[1].id]

    def command(*words):
        return run_command("jobs", *words, env=environment_of(pool), check=True).stdout

    assert command("--label=STU", "--status=done", "--user=*").count("done, NOT converged") == 1
    assert [job["id"] for job in json.loads(command("--not-converged", "--json"))] == [jobs[0].id]


def test_jobs_can_be_found_while_redis_is_full(parts):
    store_records(parts.redis, [job := Stored("admin", "large", "done", 1.7e9)])
    parts.redis.config_set("maxmemory", 1)
    assert [found.id for found in parts.client.jobs(label="large")] == [job.id]
