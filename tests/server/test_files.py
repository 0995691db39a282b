"""Problem files that are sent to the pool, and results that come back as files."""

import csv
import gzip
import io
import json

import numpy as np
import pytest

import spinpool
from spinpool.model.result import Result
from tests.support.pools import CHAIN, environment_of, new_user, rest_client, run_command, wait_until

# Its maximum is 3 + 2 + 10, with the first and the last at 1.
PROFIT = "Maximize\n obj: 3 x + 2 y + 2 z + [ -8 x * y - 8 y * z ] / 2 + 10\nBinary\n x y z\nEnd\n"
TRIANGLE = "3 3\n1 2 1\n2 3 2\n1 3 4\n"  # its largest cut is 6


def send(rest, action, name, text, **query):
    return rest.post(f"/v1/files/{action}", params={"name": name} | query, content=text)


def run(rest, *what, **query):
    reply = send(rest, *what, **query)
    assert reply.status_code == 202, reply.text
    rest.get(f"/v1/jobs/{reply.json()['id']}?wait=300")
    return rest.get(f"/v1/jobs/{reply.json()['id']}/summary").json()


def download(rest, job_id, kind):
    return rest.get(f"/v1/jobs/{job_id}/result.{kind}").raise_for_status().content


def cells(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig")), quoting=csv.QUOTE_NONNUMERIC))


def test_a_solution_is_in_the_files_own_terms(rest):
    job = run(rest, "solve", "profit.lp.gz", gzip.compress(PROFIT.encode()))
    assert (job["label"], job["file"]["variables"]) == ("profit.lp.gz", ["x", "y", "z"])
    assert job["file"]["is_maximized"] and job["result"]["diagnostics"]["is_optimal"]
    assert (job["result"]["lowest_energy"], job["result"]["best_sample"]) == (-15, [1, 0, 1])
    assert cells(download(rest, job["id"], "csv")) == [["energy", "x", "y", "z"], [15, 1, 0, 1]]
    arrays = np.load(io.BytesIO(download(rest, job["id"], "npz")))
    assert (arrays["energy"], arrays["sample"].tolist(), list(arrays["variables"])) == (
        15,
        [1, 0, 1],
        [*"xyz"],
    )

    job = run(rest, "solve", "triangle.mc", TRIANGLE)
    assert cells(download(rest, job["id"], "csv"))[1][:2] == [-5, 6]


@pytest.mark.slow
def test_downloads_are_the_files_that_the_command_writes(pool, rest, tmp_path):
    (tmp_path / "triangle.mc").write_text(TRIANGLE)
    job = run(rest, "sample", "triangle.mc", TRIANGLE, seed=3, beta=0.2, num_reads=40_000)
    for kind in ("csv", "npz"):
        words = "--seed=3", "--beta=0.2", "--reads=40000", f"--out={tmp_path}/theirs.{kind}"
        run_command("sample", tmp_path / "triangle.mc", *words, env=environment_of(pool), check=True)
    assert download(rest, job["id"], "csv") == (tmp_path / "theirs.csv").read_bytes()
    ours, theirs = np.load(io.BytesIO(download(rest, job["id"], "npz"))), np.load(tmp_path / "theirs.npz")
    assert set(ours) == set(theirs)
    for name in ("samples", "energies", "cuts", "variables", "log_z", "seed", "guarantee"):
        assert (ours[name].dtype, ours[name].tolist()) == (theirs[name].dtype, theirs[name].tolist())


def test_an_ambiguous_file_gets_the_commands_message_and_can_be_answered(rest):
    matrix = "-1,3,0,0\n0,-2,0,0\n0,0,1,0\n0,0,0,1\n"
    refusal = send(rest, "describe", "q.csv", matrix)
    assert refusal.status_code == 422
    assert refusal.json()["detail"].startswith("q.csv: ") and "--vartype BINARY" in refusal.text
    assert send(rest, "describe", "q.csv", matrix, vartype="BINARY").json()["num_variables"] == 4
    assert (
        run(rest, "solve", "q.csv", matrix, vartype="BINARY", maximize=True)["result"]["lowest_energy"] == -2
    )
    for _ in range(2):  # a warning is not held back the second time
        notes = send(rest, "describe", "a.qubo", "My problem\np qubo 0 1 1 0\n0 0 -1\n").json()["notes"]
        assert len(notes) == 2 and "My problem" in notes[0] and "so it is minimised" in notes[1]


@pytest.mark.parametrize(
    ("name", "query", "field"),
    [
        ("../a.mc", {}, "name"),
        ("..", {}, "name"),
        ("é" * 200, {}, "name"),
        ("a.mc", {"reads": 5}, "reads"),
        ("a.mc", {"beta": "nan"}, "beta"),
        ("a.mc", {"sampler": "gibs"}, "sampler"),
    ],
)
def test_bad_settings_are_named(rest, name, query, field):
    reply = send(rest, "sample", name, TRIANGLE, **query)
    assert (reply.status_code, reply.json()["field"]) == (422, field)


def test_names_in_a_csv_are_never_formulas(rest):
    import dimod

    names = ["=1+1", "@a", "-2+3", 'b,"c"\n']
    model = dimod.BQM(dict.fromkeys(names, 1.0), {}, 0, "BINARY")
    job = run(rest, "sample", "names.json", json.dumps(model.to_serializable()), num_reads=1)
    heading, _ = cells(download(rest, job["id"], "csv"))
    assert set(heading) == {"energy", "'=1+1", "'@a", "'-2+3", names[3]}


@pytest.mark.parametrize(
    ("batch", "size", "reads", "options"),
    [
        ((), 3, 1, {}),
        ((), 40_001, 3, {"marginals": True}),
        ((2, 3), 7, 6001, {}),
        ((2,), 3, 500, {"aggregate": True}),
        ((), 5, 9, {"samples": False}),
    ],
)
def test_any_result_comes_back_whole_as_a_file(pool, rest, tmp_path, batch, size, reads, options):
    job = pool.submit(np.random.default_rng(0).normal(size=(*batch, size)), num_reads=reads, options=options)
    result, summary = job.result(), job.summary().result
    (tmp_path / "result.npz").write_bytes(download(rest, job.id, "npz"))
    np.testing.assert_equal(dict(Result.load(tmp_path / "result.npz")), dict(result))

    heading, *lines = cells(download(rest, job.id, "csv"))
    columns = dict(zip(heading, np.array(lines).T, strict=True))
    assert np.array_equal(columns.pop("energy"), result.energies.ravel())
    if batch:
        assert np.array_equal(columns.pop("row"), np.arange(np.prod(batch)).repeat(result.energies.shape[-1]))
        assert summary.rows.log_z == result.log_z.ravel().tolist()
    else:
        means = result.samples.mean(axis=0) if result.marginals is None else result.marginals
        assert summary.means == pytest.approx(means[:200])
    if result.counts is not None:
        assert np.array_equal(columns.pop("count"), result.counts.ravel())
    assert np.array_equal(np.transpose(list(columns.values())).ravel(), result.samples.ravel())


def test_a_files_job_is_private_and_leaves_nothing_behind(parts):
    parts.start_held_worker()
    with new_user(parts.client) as other, rest_client(parts.url, other.token) as stranger:
        job_id = send(parts.rest, "solve", "profit.lp", PROFIT).json()["id"]
        assert "has no result" in parts.rest.get(f"/v1/jobs/{job_id}/result.csv").json()["detail"]
        parts.release()
        parts.client.job(job_id).result()
        assert stranger.get(f"/v1/jobs/{job_id}/result.csv").status_code == 404
    parts.client.job(job_id).discard()
    assert parts.rest.get(f"/v1/jobs/{job_id}/result.npz").status_code == 410
    parts.redis.zadd("spinpool:expiries", {job_id: 0})
    wait_until(lambda: not parts.redis.keys(f"*{job_id}"))
    assert parts.client.usage().stored_bytes == 0


def test_usage_by_day_and_the_admins_unlimited_qpu_time(pool, rest):
    with new_user(pool) as user, rest_client(pool.url, user.token) as theirs:
        user.sample(**CHAIN)
        (day,) = theirs.get("/v1/usage/days").json()
        assert (day["user"], day["jobs"]) == (user.name, 1) and day in rest.get("/v1/usage/days").json()
        assert theirs.get("/v1/usage/days?since=2999-01-01").json() == []
        assert theirs.get("/v1/usage/days?user=admin").status_code == 403
    admin = spinpool.Admin(pool)
    assert admin.change_user("admin", qpu_seconds=1).quota.qpu_seconds == 1
    assert admin.change_user("admin", qpu_seconds=None).quota.qpu_seconds is None
    with pytest.raises(spinpool.InvalidRequest, match="only the admin"):
        admin.change_user(user.name, qpu_seconds=None)
