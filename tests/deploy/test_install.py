"""The project installs and runs away from its checkout."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from zipfile import ZipFile

import pytest

import spinpool

ROOT = Path(__file__).parents[2]
CAN_INSTALL = shutil.which("uv") and shutil.which("git") and (ROOT / ".git").exists()
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CAN_INSTALL, reason="needs uv and git")]


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)


def install(folder, requirement):
    for words in (
        ["venv", "env"],
        ["pip", "install", "-p", "env", "-c", ROOT / "constraints.txt", requirement],
    ):
        ran = run("uv", *words, cwd=folder)
        assert ran.returncode == 0, ran.stderr
    return folder / "env" / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, so that is tested too."""
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--out-dir", folder, cwd=ROOT).check_returncode()
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_dashboard_with_its_libraries_and_their_licences(wheel):
    folder = ROOT / "server/spinpool_server/dashboard"
    wanted = {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}
    for name, library in json.loads((folder / "vendor/libraries.json").read_text()).items():
        assert any(file.startswith("LICENSE") for file in library["files"])
        wanted |= {Path("vendor", name, Path(file).name) for file in library["files"]}
    with ZipFile(wheel) as archive:
        for path in wanted:
            assert archive.read(f"spinpool_server/dashboard/{path}") == (folder / path).read_bytes()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_install(tmp_path, wheel, source):
    url = wheel.as_uri() if source == "wheel" else f"git+{ROOT.as_uri()}"
    ran = run(
        install(tmp_path, f"spinpool[all] @ {url}") / "spinpool", "demo", "--steps=60", "--json", cwd=tmp_path
    )
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout)["test_error"] < 0.07


def test_the_base_install_is_a_working_client_and_no_more(tmp_path, wheel, pool):
    scripts = install(tmp_path, wheel)
    program = f"""
import importlib.util, spinpool, spinpool.learn
assert not any(map(importlib.util.find_spec, ["numba", "fastapi", "redis"]))
print(spinpool.Client({pool.url!r}, {pool.token!r}).sample([1.0]).guarantee)
"""
    assert run(scripts / "python", "-c", program, cwd=tmp_path).stdout == "exact\n"
    for command, extra in {"up": "all", "demo": "all", "server": "server", "worker": "worker"}.items():
        assert f"`{extra}` extra" in run(scripts / "spinpool", command, cwd=tmp_path).stderr


def test_the_engine_alone_samples_and_brings_no_service(tmp_path, wheel):
    scripts = install(tmp_path, f"spinpool[engine] @ {wheel.as_uri()}")
    program = """
import importlib.util, spinpool
assert not any(map(importlib.util.find_spec, ["redis", "rq", "fastapi"]))
with spinpool.Engine() as engine:
    for name in engine.samplers():
        result = engine.sample([20.0, 0.0], [[0, 1]], [20.0], sampler=name, num_reads=3, seed=0)
        assert result.samples.tolist() == [[-1, 1]] * 3, name
print(len(engine.samplers()))
"""
    ran = run(scripts / "python", "-c", program, cwd=tmp_path)
    assert ran.stdout == f"{len(spinpool.Engine().samplers())}\n", ran.stderr
    (tmp_path / "a.qubo").write_text("p qubo 0 2 2 1\n0 0 -1\n1 1 2\n0 1 -3\n")
    assert (
        json.loads(run(scripts / "spinpool", "solve", "a.qubo", "--json", cwd=tmp_path).stdout)["energy"]
        == -2
    )
