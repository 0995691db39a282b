"""Cancelling many jobs at once hits those that were aimed at, and no others."""

import asyncio

import pytest

import spinpool
from spinpool_store.leases import LeaseStore
from tests.support.pools import CHAIN, Parts, environment_of, new_user, rest_client, run_command


@pytest.fixture(scope="module")
def lab():
    """Its worker takes a job only when a test says so."""
    with Parts() as parts:
        parts.worker = LeaseStore(parts.redis_url, "idle", "cpu", ["auto"])
        yield parts


@pytest.fixture
def user(lab):
    lab.worker.beat()
    with new_user(lab.client) as client:
        yield client
        client.cancel_all(), lab.client.cancel_all()


def submit(client, *labels):
    return [client.submit(**CHAIN, label=label) for label in labels]


def are_cancelled(jobs):
    return [job.status() == "cancelled" for job in jobs]


def test_a_label_must_match_whole_and_in_its_letter_case(user):
    jobs = submit(user, "run 1", "run 10", "Run 1", None, "run 1", "*", "é")
    assert [user.cancel_all(label=label) for label in ("run", "run 1", "run 1", "*", "é")] == [0, 2, 0, 1, 1]
    assert are_cancelled(jobs) == [True, False, False, False, True, True, True]


def test_all_means_queued_and_running_jobs_of_one_user(lab, user):
    mine = submit(user, *[None] * 60)
    assert lab.worker.claim().id == mine[0].id
    admins = submit(lab.client, None)

    async def cancel():
        async with spinpool.AsyncClient(user.url, user.token) as pool:
            return await pool.cancel_all()

    assert asyncio.run(cancel()) == 60 and all(are_cancelled(mine)) and are_cancelled(admins) == [False]


def test_only_the_admin_cancels_anothers_and_only_by_name(lab, user):
    jobs = submit(user, "a")
    with pytest.raises(spinpool.NotAllowed):
        user.cancel_all(user="admin")
    for name in ("nobody", "*"):
        with pytest.raises(spinpool.UserNotFound):
            lab.client.cancel_all(user=name)
    assert (lab.client.cancel_all(), are_cancelled(jobs)) == (0, [False])
    assert (lab.client.cancel_all(user=user.name), are_cancelled(jobs)) == (1, [True])


def test_a_request_with_no_clear_aim_cancels_nothing(user):
    jobs = submit(user, "a")
    unclear = [
        {},
        {"label": ""},
        {"label": None},
        {"all": True, "label": "b"},
        {"all": True, "status": "running"},
    ]
    with rest_client(user.url, user.token) as rest:
        assert {rest.post("/v1/cancellations", json=body).status_code for body in unclear} == {422}
        assert rest.post("/v1/cancellations?label=b", json={"all": True}).status_code == 422
        assert rest.delete("/v1/jobs").status_code == 422
    with pytest.raises(spinpool.InvalidRequest, match="label"):
        user.cancel_all(label="")
    assert are_cancelled(jobs) == [False]


@pytest.mark.slow
def test_the_command(user):
    jobs, env = submit(user, "a", "b", "b"), environment_of(user)
    for words in ([], ["--label="], ["--all", "--label=a"], [jobs[0].id, "--all"]):
        assert run_command("cancel", *words, env=env).returncode
    assert "exactly" in run_command("cancel", "--label=c", env=env).stdout
    assert run_command("cancel", "--label=a", env=env).stdout == "Cancelled 1 job.\n"
    assert run_command("cancel", "--all", env=env).stdout == "Cancelled 2 jobs.\n"
