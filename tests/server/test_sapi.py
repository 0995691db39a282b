"""Unmodified Ocean programs against `/sapi/`. Every endpoint is on loopback."""

import base64
import json
import os
import zlib

import httpx
import numpy as np
import pytest
from dwave.cloud.api import Problems, Solvers
from dwave.cloud.api.exceptions import ResourceBadRequestError, ResourceConflictError
from dwave.cloud.api.models import ProblemJob
from dwave.cloud.exceptions import (
    CanceledFutureError,
    SolverAuthenticationError,
    SolverError,
    SolverNotFoundError,
)
from dwave.system import EmbeddingComposite
from hypothesis import given
from hypothesis import strategies as st

import spinpool
from spinpool_store.leases import LeaseStore, Outcome
from spinpool_store.scripts import stored_error
from tests.support.chip import lab, ocean_environment
from tests.support.ocean import CHIMERA, fits, ocean, pair
from tests.support.pools import CHAIN, Parts, environment_of, new_user, run_command, wait_until
from tests.support.processes import run_program


@pytest.fixture(scope="module")
def user(pool):
    with new_user(pool) as client:
        yield client


@pytest.fixture(scope="module")
def chimera(user):
    with ocean(user, solver=CHIMERA) as sampler:
        yield sampler


def test_the_printed_configuration_runs_a_program_and_the_dwave_command(pool, tmp_path):
    user = new_user(pool)
    (tmp_path / "dwave.conf").write_text(
        run_command("ocean-config", env=environment_of(user), check=True).stdout
    )
    assert (tmp_path / "dwave.conf").read_text().count(f"endpoint = {user.url}/sapi/") == 3
    env = os.environ | {"DWAVE_CONFIG_FILE": str(tmp_path / "dwave.conf"), "no_proxy": "*"}

    def run(program, *words):
        return run_program(program, *words, env=env, check=True).stdout

    program = """
import dimod
from dwave.system import DWaveSampler, EmbeddingComposite
bqm = dimod.generators.ran_r(1, 9, seed=0)
with DWaveSampler() as sampler:
    found = EmbeddingComposite(sampler).sample(bqm, num_reads=200, label="K9")
    print(sampler.solver.name, found.first.energy == dimod.ExactSolver().sample(bqm).first.energy)
"""
    assert run(program) == "spinpool-software-pegasus True\n"
    assert (user.jobs()[0].label, user.usage().jobs, user.usage().qpu_seconds) == ("K9", 1, 0)
    dwave = "from dwave.cloud.cli import cli; cli()"
    assert "Total" in run(dwave, "ping")
    assert [
        run(dwave, "solvers").count(text) for text in ("Solver: spinpool-software-", "default_beta: 6")
    ] == [3, 3]


def test_a_qpu_worker_that_finds_this_configuration_does_not_pass_software_off_as_hardware(user, parts):
    env = parts.env | ocean_environment(f"{user.url}/sapi/", user.token)
    ran = run_command("worker", "--qpu", env=env, timeout=120)
    assert (ran.returncode, "which is software" in ran.stderr) == (1, True)


@pytest.mark.parametrize(
    ("vartype", "h", "J", "parameters", "beta"),
    [
        ("SPIN", [0.05, -0.1], 0.1, {"auto_scale": False}, 6),
        ("SPIN", [0.05, -0.1], 0.1, {"beta": 0.5}, 5),
        ("SPIN", [-16, 1], -2, {"beta": 0.25}, 1 / 16),
        ("SPIN", [0, 0], -0.2, {"beta": 0.5, "answer_mode": "raw"}, 5),
        ("BINARY", [1, -1], 2, {"beta": 0.5}, 1),
    ],
)
def test_software_samples_at_its_beta_after_scaling(chimera, vartype, h, J, parameters, beta):
    bqm = pair(chimera, h, J, vartype)
    found = chimera.sample(bqm, num_reads=10_000, seed=0, **parameters)
    assert fits(found, bqm, beta) and not fits(found, bqm, 1.2 * beta)


def test_reads_and_answer_modes_mean_what_d_wave_says(chimera):
    bqm, settings = pair(chimera, [0.01, 0.03], 0), {"auto_scale": False, "num_reads": 100, "seed": 0}
    assert len(chimera.sample(bqm)) == 1
    whole, raw = (
        chimera.sample(bqm, **settings).record,
        chimera.sample(bqm, answer_mode="raw", **settings).record,
    )
    assert (len(whole), whole.num_occurrences.sum(), len(raw)) == (4, 100, 100) and (
        np.diff(whole.energy) > 0
    ).all()
    assert (chimera.sample(bqm, max_answers=2, **settings).record == whole[:2]).all()
    assert (chimera.sample(bqm, max_answers=2, answer_mode="raw", **settings).record == raw[:2]).all()


@pytest.mark.parametrize(
    "parameters",
    [
        {"x_custom": 1},
        {"num_reads": 10_001},
        {"answer_mode": "best"},
        {"auto_scale": False},
        {"max_answers": 5},
    ],
)
def test_other_parameters_are_refused_by_name(chimera, parameters):
    with pytest.raises((KeyError, SolverError), match=next(iter(parameters))):
        chimera.sample(pair(chimera, [0, 0], 1.5), **parameters).resolve()


def test_a_problem_too_hard_for_the_law_says_so_and_the_annealer_takes_it(user, chimera):
    J = dict.fromkeys(chimera.edgelist, -1)
    with ocean(user, solver=f"{CHIMERA}-anneal") as annealer:
        assert annealer.sample_ising({}, J, num_reads=20, seed=0).first.energy < -0.95 * len(J)
    with Parts() as parts:
        parts.kill(parts.start_worker())
        for name, parameters in ((CHIMERA, {"beta": 6}), (f"{CHIMERA}-boltzmann", {})):
            with ocean(parts.client, solver=name) as sampler:
                pending = sampler.sample_ising({}, J, **parameters)
                assert parts.client.job(pending.wait_id()).status() == "queued"
                assert parts.client.jobs()[0].sampler == "auto"
                store = LeaseStore(parts.redis_url, "stand-in", "cpu", ["auto"])
                store.commit(store.claim(), Outcome("failed", stored_error(spinpool.NotConverged("stuck"))))
                with pytest.raises(SolverError, match=f"use the solver {CHIMERA} without `beta`"):
                    pending.resolve()
                (message,) = Problems.from_config(sampler.client.config).get_problem_messages(
                    pending.wait_id()
                )
                assert "did not converge to the Boltzmann distribution" in message["message"]


def test_answers_can_be_fetched_later_by_their_owner_alone(chimera, pool):
    found = chimera.sample(pair(chimera, [1, 0], 1), num_reads=5, label="later")
    problem_id = found.info["problem_id"]
    assert chimera.client.retrieve_answer(problem_id).sampleset.first == found.first
    with Problems.from_config(chimera.client.config) as problems:
        assert [status.id for status in problems.list_problems(label="later")] == [problem_id]
        assert problems.get_problem_status(problem_id).solved_on
    with (
        new_user(pool) as other,
        ocean(other, solver=CHIMERA) as theirs,
        pytest.raises(SolverError, match="no problem"),
    ):
        theirs.client.retrieve_answer(problem_id).result()


def test_problems_are_listed_and_described_as_d_wave_documents(pool):
    with (
        new_user(pool) as user,
        ocean(user, solver=CHIMERA) as first,
        ocean(user, solver=f"{CHIMERA}-anneal") as second,
    ):
        bqm, problems = pair(first, [1, 0], 1), Problems.from_config(first.client.config)
        a, b, c = (
            sampler.sample(bqm, num_reads=3, label=label).info["problem_id"]
            for sampler, label in ((first, "run one"), (second, "run two"), (first, "other"))
        )
        user.sample(**CHAIN)  # a job of the pool's own is no problem of this API

        def listed(**filters):
            return [each.id for each in problems.list_problems(**filters)]

        assert (listed(), listed(max_results=2), listed(label="run")) == ([c, b, a], [c, b], [b, a])
        assert (
            listed(solver=CHIMERA, label="run", max_results=1) == listed(id=f"{a},{b}", solver=CHIMERA) == [a]
        )
        assert (listed(status="COMPLETED"), listed(status="PENDING")) == ([c, b, a], [])
        for faulty in ({"status": "DONE"}, {"timeout": 31}):
            with pytest.raises(ResourceBadRequestError, match=next(iter(faulty))):
                listed(**faulty)

        info = problems.get_problem_info(a)
        assert (info.params, info.metadata.label, info.metadata.submitted_by) == (
            {"num_reads": 3},
            "run one",
            user.name,
        )
        assert problems.get_problem_messages(a) == []
        assert problems.session.get(f"{a}/answer/").json()["answer"]["solutions"] == info.answer.solutions
        again = problems.submit_problem(ProblemJob.from_info(info))
        assert problems.get_problem(again.id, timeout=30).answer.num_variables == 2048
        with pytest.raises(ResourceConflictError):
            problems.cancel_problem(a)
        shown = Solvers.from_config(first.client.config).list_solvers(filter="none,+properties.category")
        assert [each.properties for each in shown] == [{"category": "qpu"}] * 3 + [{"category": "hybrid"}]


def test_cancel_and_quota_and_a_bad_token(parts):
    parts.kill(parts.start_worker())
    with new_user(parts.client) as user, ocean(user, solver=CHIMERA) as sampler:
        future = sampler.solver.sample_bqm(pair(sampler, [1, 0], 1))
        future.wait_id()
        future.cancel()
        with pytest.raises(CanceledFutureError):
            future.result()
        assert user.jobs()[0].status == "cancelled"
        spinpool.Admin(parts.client).change_user(user.name, cpu_seconds=0)
        with pytest.raises(SolverError, match="quota"):
            sampler.sample(pair(sampler, [1, 0], 1)).resolve()
        user.token = "wrong"
        with pytest.raises(SolverAuthenticationError), ocean(user):
            pass
    with new_user(parts.client, qpu_seconds=1) as user, pytest.raises(SolverNotFoundError), ocean(user):
        pass  # there is no QPU, and software must not stand in for it


def test_quota_decides_who_gets_the_real_qpu():
    with lab("zephyr") as qpu, new_user(qpu.client, qpu_seconds=2) as granted, new_user(qpu.client) as other:
        qpu.start_worker()
        with ocean(granted) as sampler:
            assert (sampler.solver.name, len(sampler.nodelist) < 600) == ("loopback", True)
            bqm = pair(sampler, [0.2, -0.3], 0.4, "BINARY")
            found = sampler.sample(bqm, num_reads=5000, auto_scale=False, annealing_time=30)
            assert fits(found, bqm, qpu.chip.beta) and not fits(found, bqm, 1.2 * qpu.chip.beta)
            active, *_, asked, _ = qpu.chip.submissions[0]
            assert (set(active), asked["annealing_time"]) == (set(bqm.variables), 30)
            assert found.info["timing"]["qpu_access_time"] / 1e6 == granted.usage().qpu_seconds == 0.5

            triangle = EmbeddingComposite(sampler).sample_ising(
                {}, {"ab": 50, "bc": 50, "ac": 50}, num_reads=10
            )
            assert (triangle.first.energy, qpu.chip.submissions[1].parameters["auto_scale"]) == (-50, True)
            shimmed = {"flux_biases": [0.0] * sampler.properties["num_qubits"]}
            sampler.sample(bqm, **shimmed).resolve()
            assert "auto_scale" not in qpu.chip.submissions[2].parameters
            for refused, said in (
                (shimmed, "times the limit of"),
                (shimmed | {"auto_scale": True}, "flux_biases"),
            ):
                with pytest.raises(SolverError, match=said):
                    sampler.sample(100 * bqm, **refused).resolve()
            with pytest.raises(SolverError, match="your quota has"):
                sampler.sample(bqm, num_reads=10_000, annealing_time=200).resolve()
            qpu.chip.recalibrate(seed=5)
            with pytest.raises(SolverError, match="working graph"):
                sampler.sample(bqm).resolve()
        wait_until(lambda: b"graph5" in qpu.redis.hget("spinpool:device", "version"))
        with ocean(granted) as sampler, ocean(granted, solver=CHIMERA) as by_name:
            assert [len(each.sample(pair(each, [1, 0], 1))) for each in (sampler, by_name)] == [1, 1]
        with ocean(other) as software, ocean(other, solver="loopback") as hardware:
            assert "software" in software.solver.name
            with pytest.raises(SolverError, match="no QPU quota"):
                hardware.sample(pair(hardware, [1, 0], 1)).resolve()
        assert len(qpu.chip.submissions) == 4


LIN = base64.b64encode(np.r_[1.0, np.full(2047, np.nan)].tobytes()).decode()
GOOD = {
    "solver": {"name": CHIMERA},
    "type": "ising",
    "data": {"format": "qp", "lin": LIN, "quad": ""},
    "params": {},
}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)
ANNEAL_PARAMETERS = ("annealing_time", "anneal_schedule", "h_gain_schedule", "initial_state")
PLACES = [
    "solver",
    "type",
    "data",
    "label",
    "params",
    "data.lin",
    "data.quad",
    "data.offset",
    "solver.version",
]


@pytest.fixture(scope="module")
def sapi(pool):
    with httpx.Client(
        base_url=f"{pool.url}/sapi/", headers={"X-Auth-Token": pool.token}, trust_env=False, timeout=60
    ) as client:
        yield client


@given(
    st.sampled_from(
        PLACES
        + [f"params.{name}" for name in ("beta", "seed", "num_reads", "auto_scale", *ANNEAL_PARAMETERS)]
    ),
    VALUES,
)
def test_an_odd_submission_is_taken_or_refused_clearly(sapi, place, value):
    outer, _, inner = place.partition(".")
    body = json.dumps([GOOD | {outer: GOOD[outer] | {inner: value} if inner else value}, GOOD]).encode()
    reply = sapi.post("problems/", content=zlib.compress(body), headers={"Content-Encoding": "deflate"})
    assert reply.status_code in (200, 422)
    if reply.is_success:
        assert reply.json()[0].get("error_code", 422) < 500 and "id" in reply.json()[1]


def test_every_id_that_is_polled_is_answered(sapi):
    assert [(each["id"], each["status"]) for each in sapi.get("problems/?id=a,b").json()] == [
        ("a", "FAILED"),
        ("b", "FAILED"),
    ]
