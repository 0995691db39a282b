"""Users, their tokens, their quotas and their usage."""

import csv
import io
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

import spinpool
from spinpool.files.spreadsheet import write_csv
from tests.support.pools import (
    CHAIN,
    TOKEN,
    Parts,
    environment_of,
    frozen,
    lasting,
    new_user,
    rest_client,
    run_command,
    wait_until,
)


def test_a_user_has_only_their_own_jobs_and_the_admin_has_all(pool):
    with new_user(pool) as owner, new_user(pool) as other:
        job = owner.submit(**lasting(600))
        theirs = other.job(job.id)
        for attempt in (
            theirs.status,
            theirs.summary,
            theirs.cancel,
            theirs.discard,
            lambda: other.jobs(before=job.id),
        ):
            with pytest.raises(spinpool.JobNotFound):
                attempt()
        for attempt in (lambda: other.jobs(user=owner.name), lambda: other.usage(owner.name)):
            with pytest.raises(spinpool.NotAllowed):
                attempt()
        assert other.jobs() == other.status().jobs == []
        assert (
            [each.user for each in pool.status().jobs if each.id == job.id]
            == [each.user for each in pool.jobs(user=owner.name)]
            == [owner.name]
        )
        assert pool.job(job.id).cancel()


def test_two_users_may_use_the_same_key(pool):
    with (
        new_user(pool) as user,
        rest_client(pool.url, user.token) as theirs,
        rest_client(pool.url, pool.token) as ours,
    ):
        replies = [
            each.post("/v1/jobs", json={"problem": CHAIN}, headers={"Idempotency-Key": "one"})
            for each in (theirs, ours)
        ]
    assert len({reply.json()["id"] for reply in replies}) == 2


def test_only_the_admin_manages_users(pool):
    with new_user(pool) as user:
        admin = spinpool.Admin(user)
        for attempt in (
            admin.users,
            lambda: admin.add_user("x"),
            lambda: admin.change_user(user.name, qpu_seconds=9),
            lambda: admin.rotate_token(user.name),
        ):
            with pytest.raises(spinpool.NotAllowed):
                attempt()
        assert user.usage().quota.model_dump() == {"cpu_seconds": None, "qpu_seconds": 0, "period": "month"}


def test_disabling_and_rotating_take_effect_at_once_and_lose_nothing(pool):
    admin = spinpool.Admin(pool)
    with new_user(pool, cpu_seconds=50, qpu_seconds=2) as user:
        job = user.submit(**CHAIN)
        admin.change_user(user.name, disabled=True)
        with pytest.raises(spinpool.BadToken, match="disabled"):
            user.jobs()
        changed = admin.change_user(user.name, disabled=False, period="week")
        assert (changed.quota.cpu_seconds, changed.quota.qpu_seconds, changed.period_start.weekday()) == (
            50,
            2,
            0,
        )
        assert user.jobs()
        with spinpool.Client(pool.url, admin.rotate_token(user.name).token) as renewed:
            with pytest.raises(spinpool.BadToken):
                user.jobs()
            assert renewed.job(job.id).result().guarantee == "exact"


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("POST /v1/users", {"name": "Admin"}, 409),
        ("POST /v1/users", {"name": "=1+1"}, 422),
        ("POST /v1/users", {"name": "a:b"}, 422),
        ("POST /v1/users", {"name": "a\n"}, 422),
        ("POST /v1/users", {"name": "a", "quota": {"qpu_seconds": None}}, 422),
        ("POST /v1/users", {"name": "a", "quota": {"cpu_seconds": -1}}, 422),
        ("POST /v1/users", {"name": "a" * 20_000}, 413),
        ("PATCH /v1/users/nobody", {}, 404),
        ("PATCH /v1/users/admin", {"disabled": True}, 403),
        ("POST /v1/users/admin/token", None, 403),
    ],
)
def test_a_bad_change_is_refused(rest, route, body, status):
    assert rest.request(*route.split(), json=body).status_code == status


def test_a_taken_name_keeps_its_token(rest, pool):
    added = rest.post("/v1/users", json={"name": "Zoë's rig"}).json()
    assert [
        rest.post("/v1/users", json={"name": name}).status_code for name in ("Zoë's rig", "ZOË'S RIG")
    ] == [409, 409]
    assert spinpool.Client(pool.url, added["token"]).usage().name == added["name"] == "Zoë's rig"


def test_cpu_quota_stops_a_running_job_fails_the_queue_and_renews():
    """The worker takes one job at a time, so only the first is ever started and billed."""
    with Parts(worker_bytes=0) as parts, new_user(parts.client, cpu_seconds=0.4, period="day") as user:
        worker = parts.start_worker()
        parts.client.sample(**lasting(0.01))
        with frozen(worker):  # or the first could use the quota up before the last is accepted
            jobs = [user.submit(**lasting(600)) for _ in range(3)]
        for job in jobs:
            with pytest.raises(spinpool.QuotaExceeded, match="CPU"):
                job.result(60)
        assert 0.4 <= wait_until(lambda: user.usage().total.cpu_seconds) < 1.5
        with pytest.raises(spinpool.QuotaExceeded):
            user.submit(**CHAIN)
        ledger, yesterday = f"spinpool:ledger:{user.name}", int(time.time() // 86400) - 1
        entries = {
            b"%d:%s" % (yesterday, field.split(b":")[1]): value
            for field, value in parts.redis.hgetall(ledger).items()
        }
        parts.redis.delete(ledger), parts.redis.hset(ledger, mapping=entries)
        assert user.sample(**CHAIN).guarantee == "exact"
        assert (user.usage().jobs, user.usage().total.jobs) == (1, sum(job.attempts for job in user.jobs()))


def test_usage_as_csv_and_as_metrics_shows_a_user_only_their_own(pool, rest):
    with new_user(pool) as user, rest_client(pool.url, user.token) as theirs:
        user.sample(**CHAIN), user.sample(**CHAIN), pool.sample(**CHAIN)
        own, everyone = (
            list(csv.DictReader(io.StringIO(each.get("/v1/usage?format=csv").content.decode("utf-8-sig"))))
            for each in (theirs, rest)
        )
        assert [(row["user"], row["jobs"]) for row in own] == [(user.name, "2")]
        assert {"admin", user.name} <= {row["user"] for row in everyone}
        families = {
            family.name: family.samples
            for family in text_string_to_metric_families(theirs.get("/metrics").text)
        }
    assert [(s.labels["user"], s.value) for s in families["spinpool_billed_jobs"]] == [(user.name, 2)]
    assert {s.labels["worker_class"]: s.value for s in families["spinpool_workers"]} == {"cpu": 1, "qpu": 0}
    assert any(
        s.labels == {"route": "submit_job", "code": "200"} and s.value >= 3
        for s in families["spinpool_http_requests"]
    )


def test_text_in_a_spreadsheet_is_never_a_formula():
    write_csv(file := io.StringIO(), [["=1+1", " @x", "\t-1", "a;=b", "", -1.5]])
    assert file.getvalue() == '"\'=1+1","\' @x","\'\t-1","a;=b","",-1.5\r\n'


def test_the_request_rate_is_limited_for_each_user_apart():
    with Parts(user_rate=2) as parts, new_user(parts.client) as other:
        first, *others = (parts.rest.get("/v1/jobs") for _ in range(40))
        refusals = {(each.status_code, each.headers["Retry-After"]) for each in others if each.is_error}
        assert (first.status_code, refusals) == (200, {(429, "1")})
        assert other.jobs() == parts.client.jobs() == []


def test_logs_are_json_with_job_ids_and_no_token_is_logged_or_stored(tmp_path):
    with Parts(log_level="DEBUG") as parts, (parts.folder / "log").open("a") as log:
        parts.kill(parts.server)
        parts.start_server(stderr=log), parts.start_worker(stderr=log)
        with new_user(parts.client) as user:
            job = user.submit(**CHAIN)
        wait_until(lambda: "job ended" in (parts.folder / "log").read_text())
        lines = [json.loads(line) for line in (parts.folder / "log").read_text().splitlines()]
        assert {line["message"] for line in lines if line.get("job") == job.id} == {
            "job accepted",
            "job ended",
        }
        stored = b"".join(path.read_bytes() for path in parts.folder.rglob("*") if path.is_file())
        assert (
            user.name.encode() in stored
            and user.token.encode() not in stored
            and TOKEN.encode() not in stored
        )


def test_the_commands_of_an_admin_and_a_user(pool, tmp_path):
    def admin(*words):
        return run_command("users", *words, env=environment_of(pool), check=True).stdout

    def user(*words, **options):
        return run_command(*words, env={"XDG_STATE_HOME": str(tmp_path)}, **options)

    token = json.loads(admin("add", "rig-2", "--qpu-seconds=3", "--cpu-seconds=9", "--json"))["token"]
    changed = run_command("users", "quota", "rig-2", "--qpu-seconds=3", env=environment_of(pool), check=True)
    assert "No QPU worker" in changed.stderr
    assert "rig-2" in admin("list") and "(no limit)" in admin("quota", "rig-2", "--cpu-seconds=inf")
    assert "does not know" in user("login", pool.url, input="wrong\n").stderr and not list(
        tmp_path.rglob("*.json")
    )
    assert "as rig-2" in user("login", pool.url, input=f"{token}\n").stdout
    assert [path.stat().st_mode & 0o077 for path in tmp_path.rglob("*.json")] == [0]

    with spinpool.Client(pool.url, token) as client:
        (job := client.submit(**CHAIN, label="\x1b[2Jrun\n7")).result()
    assert r"\x1b[2Jrun\n7" in user("jobs").stdout
    assert "chain (exact)" in user("status", job.id).stdout and "gibbs" in user("status").stdout
    assert "0.00 of 3" in user("usage").stdout and json.loads(user("usage", "--json").stdout)["jobs"] == 1
    assert '"rig-2"' in user("usage", "--csv").stdout and "already ended" in user("cancel", job.id).stdout
    admin("disable", "rig-2")
    assert "disabled" in user("jobs").stderr
    (tmp_path / "dwave.conf").touch()
    assert "dwave.conf" in user("logout", cwd=tmp_path).stderr
    assert "no pool found" in user("jobs").stderr


def test_one_user_cannot_fill_the_server_with_unfinished_uploads(pool):
    go_on, sent = threading.Event(), threading.Semaphore(0)

    def upload(rest):
        def pieces():
            yield from [b" " * 2**20] * 120
            sent.release()
            go_on.wait(60)

        return rest.post("/v1/jobs", content=pieces()).status_code

    with new_user(pool) as user, rest_client(pool.url, user.token) as rest, ThreadPoolExecutor(5) as threads:
        replies = [threads.submit(upload, rest) for _ in range(5)]
        assert all(sent.acquire(timeout=60) for _ in replies)
        assert user.sample(**CHAIN).guarantee == "exact"
        go_on.set()
    assert {reply.result() for reply in replies} == {422, 429}
