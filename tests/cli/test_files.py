import csv
import json
import re

import dimod
import numpy as np
import pytest
from matplotlib.image import imread

import spinpool
from spinpool.graphs import complete
from tests.support.files import INSTANCES, needs_instances
from tests.support.laws import energy, law
from tests.support.pools import environment_of, run_command
from tests.support.problems import spin_glass

# Each file's published value, as the command reports it, and how near `solve` has to come.
PUBLISHED = {
    "G1.txt": ("cut", 11624, 0),
    "G11.txt": ("cut", 564, 0),
    "G14.txt": ("cut", 3064, 0.002),
    "t2g10_5555": ("cut", 6049461, 0),
    "gka1b.sparse": ("energy", -133, 0),
    "bqp50-1.sparse": ("energy", -2098, 0),
    "bqp50_1.qubo": ("energy", 2098, 0),
    "bqp250_1.qubo": ("energy", 45607, 0),
    "chimera128_001.txt": ("energy", -210.933333, 1e-7),
    "chimera512_J124_001.txt": ("energy", -2309, 0.002),
    "fl_i_2.json": ("energy", -23.333333, 1e-7),
    "rfm4_i_1.json": ("energy", -14.25, 0),
    "002s.json": ("energy", -6.669, 1e-9),
    "002s.qubo": ("energy", -6.669, 1e-9),
    "002s.qh": ("energy", -3.7, 1e-9),
    "labs004.qs.xz": ("energy", 2, 0),
    "karate.gph": ("cut", 61, 0),
    "karate.lp.xz": ("energy", 20, 0),
}


@pytest.fixture
def run(pool):
    return lambda *words, **options: run_command(*words, env=environment_of(pool), **options)


@needs_instances
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name == "G14.txt")) for name in PUBLISHED]
)
def test_solve_reaches_the_published_value(run, name):
    (what, value, slack), maximize = PUBLISHED[name], name.startswith("bqp") and name.endswith(".qubo")
    found = json.loads(
        run("solve", INSTANCES / name, "--seed=0", "--json", *["--maximize"] * maximize, check=True).stdout
    )
    assert found[what] == pytest.approx(value, rel=slack)
    terms = spinpool.read(INSTANCES / name, maximize=False).terms
    assert energy(found["sample"], **terms) == pytest.approx(found["energy"])


@needs_instances
@pytest.mark.parametrize(("name", "log_z"), [("Grids_11.uai", 390.077166), ("Grids_12.uai", 697.881206)])
def test_sample_gives_the_grids_ln_z(run, name, log_z):
    assert json.loads(run("sample", INSTANCES / name, "--json", check=True).stdout)["log_z"] == pytest.approx(
        log_z, abs=2e-6
    )


def test_the_advice_of_a_refusal_leads_to_the_right_value(run, tmp_path):
    (file := tmp_path / "q.csv").write_text("1,0,-2\n0,1,3\n0,0,-1\n")
    advice = re.search(r"--format \w+ with --vartype BINARY", run("solve", file).stderr)[0]
    assert "-2 (proven optimal)" in run("solve", file, *advice.replace(" with", "").split()).stdout


def test_an_lp_file_is_solved_in_its_own_terms(run, tmp_path):
    (file := tmp_path / "a.lp").write_text("Maximize\n obj: 3 x + 2 y + [ -8 x * y ] / 2 - 1\nBin\n x y\nEnd")
    found = json.loads(run("solve", file, "--json").stdout)
    assert (found["energy"], found["is_maximized"]) == (2, True)
    assert dict(zip(found["variables"], found["sample"], strict=True)) == {"x": 1, "y": 0}
    assert "lowest energy  -1 " in run("solve", file, "--minimize").stdout


def test_one_problem_of_an_or_library_file(run, tmp_path):
    (file := tmp_path / "bqp.txt").write_text("2\n1 1\n1 1 -7\n2 3\n1 1 3\n1 2 -2\n2 2 2\n")
    assert "--problem N" in run("solve", file).stderr
    lowest = run("solve", file, "--problem=1")
    assert "lowest energy  -7" in lowest.stdout and "give --maximize" in lowest.stderr
    assert "maximum        3" in run("solve", file, "--problem=2", "--maximize").stdout


def test_solve_proves_a_narrow_problem_and_searches_a_wide_one(pool):
    narrow = spin_glass(complete(10)) | {"vartype": "BINARY", "offset": 1e6}
    found = spinpool.solve(pool, **narrow, seed=0)
    assert found.is_optimal and found.energy == pytest.approx(law(**narrow).energies.min(), abs=1e-9)
    planted = np.random.default_rng(0).choice([-1, 1], 40)
    found = spinpool.solve(
        pool, np.zeros(40), complete(40), -planted[complete(40)].prod(axis=1), offset=2, seed=0
    )
    assert (found.is_optimal, found.energy, abs(found.sample @ planted)) == (True, 2 - 780, 40)


def test_results_go_to_each_kind_of_file(run, tmp_path):
    bqm = dimod.BQM({"=A1": 1, 0: -0.5, "0": 0.25}, {("=A1", 0): 1}, 2, "SPIN")
    (tmp_path / "model.bqm").write_bytes(bqm.to_file().read())
    for kind in ("json", "csv", "npz"):
        words = (
            "--seed=1",
            "--reads=50",
            "--out",
            tmp_path / f"new/found.{kind}",
            "--histogram",
            tmp_path / "energies.png",
        )
        assert "chain (exact)" in run("sample", tmp_path / "model.bqm", *words, check=True).stdout
    found, arrays = json.loads((tmp_path / "new/found.json").read_text()), np.load(tmp_path / "new/found.npz")
    headings, *rows = csv.reader((tmp_path / "new/found.csv").read_text("utf-8-sig").splitlines())
    assert (
        bqm.energies((found["samples"], found["variables"])).tolist()
        == found["energies"]
        == arrays["energies"].tolist()
    )
    assert np.array_equal(np.array(rows, float), np.c_[arrays["energies"], arrays["samples"]])
    assert (
        headings
        == ["energy", *(json.dumps(label) for label in found["variables"])]
        == ["energy", *arrays["variables"]]
    )
    assert imread(tmp_path / "energies.png").std() > 0


def test_the_summary_offers_what_the_file_leaves_open(run, tmp_path):
    (file := tmp_path / "a.json").write_text("3 3\n1 2 1\n2 3 1\n1 3 -1\n")
    assert "--format maxcut" in run("solve", file).stderr
    assert "cut            2" in run("solve", file, "--format=maxcut").stdout
    assert "drop --maximize" in run("solve", file, "--format=maxcut", "--maximize").stderr
    assert "give --maximize" in run("solve", file, "--format=biqmac").stderr
    assert (
        "maximum        2"
        in run("solve", file, "--format=biqmac", "--maximize", "--out", tmp_path / "a.csv").stdout
    )
    held = json.loads(run("sample", file, "--format=maxcut", '--option=clamp={"3": -1}', "--json").stdout)
    assert {sample[2] for sample in held["samples"]} == {-1}
    assert "overwrite" in run("solve", file, "--format=biqmac", "--out", file).stderr
