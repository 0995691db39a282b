import json
import os

import numpy as np
import pytest
from matplotlib.image import imread
from sklearn.datasets import load_digits

from spinpool.learn import load_model
from tests.support.machines import TRAIN, digits_error
from tests.support.pools import environment_of, run_command
from tests.support.processes import run_program

CTRL_C_IN_THE_30TH_CALL = """
import itertools, os, signal, spinpool
from spinpool.cli.main import main

def sample(*terms, calls=itertools.count(1), sample=spinpool.Client.sample, **settings):
    if next(calls) == 30:
        os.kill(os.getpid(), signal.SIGINT)
    return sample(*terms, **settings)

spinpool.Client.sample = sample
main()
"""


@pytest.fixture
def env(pool):
    return environment_of(pool)


@pytest.fixture
def data(tmp_path):
    np.save(tmp_path / "digits.npy", TRAIN)
    return tmp_path / "digits.npy"


def test_with_no_pool_it_writes_everything(data, tmp_path):
    report = json.loads(
        run_command("train", data, "--out", tmp_path / "a", "--steps=100", "--json", check=True).stdout
    )
    assert digits_error(load_model(tmp_path / "a/model.npz")) == pytest.approx(
        report["validation_error"], abs=0.005
    )
    assert report["validation_error"] < 0.065
    assert [imread(picture).std() > 0 for picture in (tmp_path / "a").glob("*.png")] == [True] * 3
    assert len((tmp_path / "a/curves.csv").read_text().splitlines()) == 102


@pytest.mark.slow
def test_pcd_on_grey_levels_draws_a_sheet_of_samples(tmp_path):
    np.save(tmp_path / "grey.npy", load_digits().data)
    words = (
        "--method=pcd",
        "--grey=16",
        "--units=32",
        "--hidden=none",
        "--steps=200",
        "--k=2",
        "--weight-decay=0",
    )
    ran = run_command("train", tmp_path / "grey.npy", "--out", tmp_path, *words, check=True)
    assert "to the sampler" not in ran.stdout and "The validation loss is 2" in ran.stdout
    assert "negative log pseudo-likelihood" in ran.stdout
    assert imread(tmp_path / "samples.png").std() > 0.2


@pytest.mark.slow
def test_ctrl_c_keeps_the_model_and_the_same_command_ends_the_same(data, tmp_path, env):
    words = ["train", str(data), "--steps=32", "--units=16", "--json", "--out"]
    ran = run_program(CTRL_C_IN_THE_30TH_CALL, *words, tmp_path / "a", env=os.environ | env)
    report = json.loads(ran.stdout)
    assert (ran.returncode, report["ending"]) == (130, "interrupted")
    assert load_model(tmp_path / "a/model.npz").W.shape == (64, 16)
    resumed, _ = (
        json.loads(run_command(*words, tmp_path / name, env=env, check=True).stdout) for name in "ab"
    )
    assert resumed["resumed_from"] == report["steps"] > 0
    first, second = (load_model(tmp_path / name / "model.npz").matrices() for name in "ab")
    assert all(np.array_equal(first[name], second[name]) for name in "WUL")


def test_a_model_is_continued_but_never_overwritten(data, tmp_path, env):
    (tmp_path / "edges.txt").write_text("0 1\n2 3\n")
    run_command(
        "train",
        data,
        "--out",
        tmp_path / "a",
        "--method=cd",
        "--steps=5",
        "--units=4",
        "--hidden",
        tmp_path / "edges.txt",
        env=env,
        check=True,
    )
    words = ["train", data, "--method=bbvi", "--steps=5", "--init", tmp_path / "a/model.npz", "--out"]
    refused = run_command(*words, tmp_path / "a", env=env)
    assert refused.returncode == 1 and "belongs to a run with other method" in refused.stderr
    run_command(*words, tmp_path / "b", env=env, check=True)
    first, second = (load_model(tmp_path / name / "model.npz") for name in "ab")
    assert np.array_equal(first.W, second.W) and second.edges.tolist() == [[0, 1], [2, 3]]
    assert np.load(tmp_path / "b/posterior.npz")["c1"].shape == (6,)


def test_faults_are_messages(data, tmp_path, env):
    (tmp_path / "grey.csv").write_text("0,1\n3,0\n")
    for words, cause in (
        ([tmp_path / "grey.csv"], "row 2, column 1 is 3"),
        ([data, "--rate=1e30"], "diverged in step 1"),
    ):
        ran = run_command("train", *words, "--out", tmp_path / "a", env=env)
        assert ran.returncode == 1 and cause in ran.stderr and "Traceback" not in ran.stderr
