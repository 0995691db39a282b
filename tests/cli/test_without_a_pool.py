"""With no pool, commands sample in their own process, on a machine that has only the `engine` extra."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import spinpool
from spinpool.learn import load_model
from spinpool.wire.announcement import Announcement, announcement_path
from tests.support.pools import environment_of, free_port

# Windows lacks the first line's modules. The others come with other extras, or serve only to reach a pool.
ABSENT = """fcntl grp pwd resource termios uvloop
redis rq fastapi matplotlib sklearn psutil httpx spinpool_server spinpool_store spinpool_worker"""
PROGRAM = """
import os, signal, sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
for name in ("fork", "getuid", "killpg", "nice", "sched_getaffinity", "sched_setaffinity", "setsid"):
    delattr(os, name)
for name in ("SIGALRM", "SIGHUP", "SIGKILL", "SIGUSR1", "alarm", "pthread_sigmask", "setitimer"):
    delattr(signal, name)
from spinpool.cli.main import main
main()
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "a.qubo").write_text("p qubo 0 3 2 2\n0 0 -1\n2 2 0.25\n0 1 -3\n1 2 1\n")

    def run(*words, absent=ABSENT, env=()):
        command, env = [sys.executable, "-c", PROGRAM, absent, *words], os.environ | dict(env)
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def reply(ran):
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def test_solve_loads_nothing_of_training(run):
    found = reply(run("solve", "a.qubo", "--json", absent=f"{ABSENT} spinpool.learn spinpool.calibration"))
    assert (found["energy"], found["sample"], found["is_optimal"]) == (-4, [1, 1, 0], True)


def test_sample_gives_what_a_pool_gives_in_a_file_that_loads(run, pool, tmp_path):
    words = "sample", "a.qubo", "--seed=3", "--json"
    here = reply(run(*words, "--out=found.npz"))
    pooled = reply(run(*words, absent="numba", env=environment_of(pool)))
    saved = spinpool.Result.load(tmp_path / "found.npz")
    assert here["samples"] == pooled["samples"] == saved.samples.tolist()
    assert (saved.seed, saved.log_z, saved.timing) == (3, here["log_z"], here["timing"])
    assert json.loads(np.load(tmp_path / "found.npz")["timing"].item()) == here["timing"]


def test_train_writes_all_but_the_pictures(run, tmp_path):
    np.save(tmp_path / "data.npy", np.eye(4)[np.arange(40) % 4])
    ran = run("train", "data.npy", "--out=run", "--steps=5", "--units=3", "--json")
    assert reply(ran)["files"] == ["run/model.npz", "run/curves.csv"]
    assert "pip install matplotlib" in ran.stderr
    assert load_model(tmp_path / "run/model.npz").W.shape == (4, 3)


def test_calibrate_measures_the_emulator(run):
    found = reply(run("calibrate", '--option=warp={"beta": 0.5}', "--reads=2000", "--json"))
    assert found["effective_beta"] == pytest.approx(0.5, rel=0.05) and found["picture"] is None


def test_with_no_engine_either_it_says_what_to_install(run):
    ran = run("solve", "a.qubo", absent=f"{ABSENT} numba")
    assert ran.returncode == 1 and "pip install '.[engine]'" in ran.stderr and "spinpool login" in ran.stderr


@pytest.mark.parametrize("named_by", ["environment", "login"])
def test_a_named_pool_that_does_not_answer_is_an_error(run, named_by):
    url, token = f"http://127.0.0.1:{free_port()}", "a-token-for-tests"
    if named_by == "login":
        Announcement(url=url, token=token).publish("login")
    env = {"SPINPOOL_URL": url, "SPINPOOL_TOKEN": token} if named_by == "environment" else {}
    ran = run("solve", "a.qubo", absent="", env=env)
    assert (ran.returncode, ran.stdout) == (1, "") and url in ran.stderr


def test_a_damaged_login_is_named(run):
    (path := announcement_path("login")).parent.mkdir(parents=True)
    path.write_text("{")
    ran = run("solve", "a.qubo")
    assert ran.returncode == 1 and ran.stderr.endswith("log in or start your pool again\n")
    assert str(path) in ran.stderr
