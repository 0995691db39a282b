"""What release 805474a wrote keeps opening, and the examples of its manual keep running.

`805474a/write.py` made the files. The examples are as printed, less an assertion about what `auto` picks.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import spinpool
from spinpool import learn
from tests.support.laws import energy, law, machine_law
from tests.support.manual import run_examples
from tests.support.pools import CHAIN, Parts, Up, run_command
from tests.support.seeded import engine

RELEASE = Path(__file__).parent / "805474a"
FACTS = json.loads((RELEASE / "facts.json").read_text())


def check_the_pool(url):
    with spinpool.Client(url, FACTS["token"]) as user:
        results = {job.label: user.job(job.id).result() for job in user.jobs()}
        account, found = user.usage(), user.jobs(label="ON", status="done")
        assert user.job(found[0].id).summary().result.best_sample in FACTS["samples"]
    assert [(job.label, job.guarantee) for job in found] == [("done", "exact")]
    assert (account.name, account.quota.qpu_seconds, account.quota.period) == ("rig", 2, "week")
    assert account.total.jobs == len(results) == 8

    done = results.pop("done")
    assert (done.samples.tolist(), done.seed, done.guarantee) == (FACTS["samples"], 1, "exact")
    assert done.energies == pytest.approx(energy(done.samples, **CHAIN))

    # The others were still queued.
    assert {result.seed for result in results.values()} == {2}
    assert machine_law([[1, -1]], [[0, 0.5], [0, 0]], [[0.3]]).fits(results.pop("model").samples)
    for row, (held, samples) in enumerate(zip([1, -1], results.pop("batch").samples, strict=True)):
        rest = law([-0.2 * (row + 1) - held, 0], [[0, 1]], [0.5], beta=0.7)
        assert (samples[:, 0] == held).all() and rest.fits(samples[:, 1:])
    for label, result in results.items():
        problem = CHAIN | ({"vartype": "BINARY", "offset": 2} if label == "tempering" else {})
        assert result.sampler == label or label == "auto"
        assert result.energies == pytest.approx(energy(result.samples, **problem))
        assert [law(**problem, beta=beta).fits(result.samples) for beta in (0.7, 1)] == [True, False]
    exact = law(**CHAIN, beta=0.7)
    assert results["exact"].marginals == pytest.approx(exact.probabilities @ exact.states)


def test_its_data_folder_opens_and_its_queued_jobs_run(tmp_path):
    with Up(shutil.copytree(RELEASE / "pool", tmp_path / "pool")) as up:
        check_the_pool(up.url)
        with spinpool.Client(up.url, (RELEASE / "pool/token").read_text()) as admin:
            assert admin.usage().name == "admin"


def test_its_backup_restores_and_its_queued_jobs_run(parts):
    assert "8 jobs" in run_command("restore", RELEASE / "pool.backup", env=parts.env, check=True).stdout
    parts.start_worker()
    check_the_pool(parts.url)


def test_its_model_loads_and_samples():
    model = learn.load_model(RELEASE / "model.npz")
    assert model.W.tolist() == FACTS["W"]
    assert machine_law(model.W, model.U, model.L).fits(np.hstack(model.sample(engine, num_reads=10_000)))


def test_its_checkpoint_resumes(tmp_path):
    recipe = {"data": np.eye(4)[np.arange(20) % 4], "units": 2, "steps": 6, "batch": 4, "checks": 2}
    run = learn.train(engine, checkpoint=shutil.copy(RELEASE / "checkpoint.npz", tmp_path), **recipe)
    assert (run.ending, run.resumed_from, len(run.losses)) == ("finished", 3, 6)
    assert run.losses[:3].tolist() == FACTS["losses"]


@pytest.mark.parametrize("method", ["pcd", "cd"])
def test_its_generative_runs_end_as_they_would_have(tmp_path, method):
    recipe = {"method": method, "units": 2, "steps": 6, "batch": 4, "checks": 2}
    recipe |= {"checkpoint": shutil.copy(RELEASE / f"checkpoint-{method}.npz", tmp_path)}
    data, finished = np.eye(4)[np.arange(20) % 4], learn.load_model(RELEASE / f"finished-{method}.npz")
    with pytest.raises(spinpool.InvalidRequest, match="with other weight_decay"):
        learn.train(engine, data, weight_decay=1, **recipe)
    stopped = learn.train(engine, data, callback=lambda run: True, **recipe)
    run = learn.train(engine, data, **recipe)
    assert (stopped.resumed_from, run.resumed_from, run.measure) == (3, 4, "error per pixel")
    for name, matrix in finished.matrices().items():
        assert run.model.matrices()[name] == pytest.approx(matrix, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(RELEASE.glob("manual/*.md")), ids=lambda page: page.name)
def test_its_examples_run(page, tmp_path):
    with Parts() as parts:  # not the shared pool, where today's manual adds a user of the same name
        parts.start_worker()
        run_examples(page, tmp_path, parts.client)
