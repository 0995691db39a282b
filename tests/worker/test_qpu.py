"""A real QPU worker and an unmodified `DWaveSampler`, against a loopback Solver API."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import spinpool
from spinpool import graphs
from spinpool.calibration import measure
from spinpool.graphs import complete
from spinpool.learn import train, with_settings
from spinpool_engine.analysis.graph import Graph
from spinpool_engine.samplers.qpu.description import Estimate
from spinpool_worker.qpu.placement import find_tiles
from spinpool_worker.qpu.temperature import refined
from tests.support.chip import CHIPS, MICROSECONDS_A_READ, lab, working_graph
from tests.support.laws import is_measurably_wrong, law
from tests.support.pools import CHAIN, frozen, new_user, run_command, wait_until
from tests.support.problems import spin_glass
from tests.support.seeded import engine

TWO_PARTS = {"num_spin_reversal_transforms": 2}


@pytest.fixture(scope="module")
def labs():
    with lab("pegasus") as pegasus, lab("zephyr") as zephyr:
        yield {"pegasus": pegasus, "zephyr": zephyr}


@pytest.fixture
def qpu(labs, request):
    parts = labs[getattr(request, "param", "zephyr")]
    parts.chip.reset()
    return parts


on_both = pytest.mark.parametrize("qpu", CHIPS, indirect=True)


def qpu_seconds(parts):
    return float(parts.redis.hget("spinpool:usage:admin", "qpu_seconds") or 0)


def parameters_sent(parts):
    return [problem.parameters for problem in parts.chip.submissions]


def wait_for_id(parts, job, count=1):
    """Until the worker has noted the ids of this many problems."""
    wait_until(
        lambda: (
            sum(
                name.endswith(b" sent") and parts.redis.hexists(f"spinpool:notes:{job.id}", name[:-5])
                for name in parts.redis.hkeys(f"spinpool:notes:{job.id}")
            )
            >= count
        )
    )


@on_both
@pytest.mark.parametrize("edges", [graphs.chain(128), graphs.chimera(4)], ids=["chain", "C4"])
def test_marginals_come_back_right_through_embedding_packing_and_scaling(qpu, edges):
    problems = [spin_glass(edges, seed) for seed in range(3)]
    h, J = (np.array([problem[name] for problem in problems]) for name in "hJ")
    result = qpu.sample(h, edges, J, beta=0.7, num_reads=2000, options={"num_spin_reversal_transforms": 2})
    assert (result.guarantee, result.log_z) == ("hardware", None)
    assert result.diagnostics["effective_beta"] == pytest.approx(0.7, rel=0.03)
    for problem, samples in zip(problems, result.samples, strict=True):
        for beta in (0.7, 0.9):
            truth = engine.sample(**problem, beta=beta, num_reads=1, options={"marginals": True})
            assert is_measurably_wrong(samples, problem, truth) == (beta != 0.7)


@pytest.mark.parametrize("qpu", ["zephyr", pytest.param("pegasus", marks=pytest.mark.slow)], indirect=True)
def test_a_graph_that_needs_chains_keeps_its_law_and_its_reads_are_split(qpu):
    problem, before = spin_glass(complete(6)) | {"vartype": "BINARY"}, qpu_seconds(qpu)
    result = qpu.sample(**problem, beta=2.0, num_reads=20_000, options={"annealing_time": 100})
    assert law(**problem, beta=2).fits(result.samples) and not law(**problem, beta=2.3).fits(result.samples)
    assert result.diagnostics["longest_chain"] > 1
    assert {asked["auto_scale"] for asked in parameters_sent(qpu)} == {False}
    assert result.diagnostics["submissions"] == len(qpu.chip.submissions) > 3
    assert {asked["annealing_time"] for asked in parameters_sent(qpu)} == {100}
    assert result.timing["qpu_access_time"] == pytest.approx(20_000 * MICROSECONDS_A_READ / 1e6)
    assert qpu_seconds(qpu) - before == pytest.approx(result.timing["qpu_access_time"])


def test_broken_chains_are_counted_and_favour_neither_sign(qpu):
    result = qpu.sample(
        np.zeros(6), complete(6), np.zeros(15), num_reads=5000, options={"chain_strength": 0.01}
    )
    assert result.diagnostics["chain_break_fraction"] > 0.05
    assert law(np.zeros(6)).fits(result.samples)


@pytest.mark.parametrize("qpu", ["pegasus"], indirect=True)
def test_a_c4_batch_is_packed_natively_on_an_embedding_that_is_found_once(qpu):
    problem = spin_glass(graphs.chimera(4)) | {"h": np.zeros((64, 128))}
    result = qpu.sample(**problem, num_reads=1)
    assert result.diagnostics["longest_chain"] == 1
    assert 15 * len(qpu.chip.submissions) <= 64

    # Cut down to one tile, the stored embedding is what the next job uses.
    stored = {key: json.loads(qpu.redis.get(key)) for key in qpu.redis.keys("spinpool:embedding:*")}
    used = set(qpu.chip.submissions[0].qubits.tolist())
    (key,) = [key for key, tiles in stored.items() if {chain[0] for tile in tiles for chain in tile} == used]
    qpu.redis.set(key, json.dumps(stored[key][:1]))
    assert qpu.sample(**problem | {"h": np.zeros((2, 128))}, num_reads=1).diagnostics["tiles"] == [0, 0]
    qpu.redis.set(key, json.dumps(stored[key]))


def test_each_tile_has_its_own_warp_and_pairs_share_tile_and_gauge(qpu):
    qpu.chip.offsets = np.random.default_rng(0).choice([-2.0, 2.0], 10_000)  # so large that they decide
    terms = np.zeros((2, 3, 30)), graphs.chain(30), np.zeros(29)
    gauged = {"num_spin_reversal_transforms": 2}
    paired = qpu.sample(*terms, num_reads=2, common_random=True, options=gauged)
    assert paired.diagnostics["tiles"] == [[0, 1, 2]] * 2
    assert np.array_equal(paired.samples[0], paired.samples[1])
    assert not np.array_equal(paired.samples[0, 0, 0], paired.samples[0, 0, 1])

    spread, pinned = (qpu.sample(*terms, num_reads=1, options=options) for options in ({}, {"tile": 4}))
    assert len(np.unique(spread.samples.reshape(6, 30), axis=0)) == 6
    assert (pinned.samples == spread.samples[1, 1]).all() and pinned.diagnostics["tiles"] == [[4] * 3] * 2


def test_calibrate_finds_a_tiles_offsets(qpu):
    qpu.chip.offsets = np.full(10_000, 0.1 / qpu.chip.beta)
    found = measure(with_settings(qpu.client, sampler="qpu"), num_reads=2000)
    assert found.effective_beta == pytest.approx(1, rel=0.05)
    assert np.median(found.offsets) == pytest.approx(0.1, abs=0.02)


def test_nothing_is_rescaled_unless_asked(qpu):
    problem = CHAIN | {"J": [-2 * qpu.chip.beta, 0.5]}
    with pytest.raises(spinpool.InvalidRequest, match=r"problem.J: .*edge \[0, 1\].*out_of_range"):
        qpu.client.submit(**problem, sampler="qpu")
    assert not qpu.chip.submissions
    clipped, scaled = (
        qpu.sample(**problem, num_reads=5000, options={"out_of_range": how}) for how in ("clip", "scale")
    )
    assert [(r.diagnostics["clipped_terms"], r.diagnostics["scale"]) for r in (clipped, scaled)] == [
        (1, 1),
        (0, 0.5),
    ]
    assert law(**problem | {"J": [-qpu.chip.beta, 0.5]}).fits(clipped.samples)
    assert law(**problem, beta=0.5).fits(scaled.samples)


@pytest.mark.parametrize(
    "options", [{"annealing_time": 1e4}, {"anneal_schedule": [[0, 0], [5, 0.5]]}, {"tile": 5000}]
)
def test_options_that_the_device_cannot_take_are_named(qpu, options):
    with pytest.raises(spinpool.InvalidRequest) as refusal:
        qpu.sample(**CHAIN, options=options)
    assert (refusal.value.field, qpu.chip.submissions) == (f"options.{next(iter(options))}", [])


def test_a_graph_that_does_not_fit_is_refused(qpu):
    with pytest.raises(spinpool.InvalidRequest, match="no embedding"):
        qpu.sample(np.zeros(2000))


@pytest.mark.parametrize("held", ["may_answer", "may_acknowledge"])
def test_a_worker_killed_after_submitting_does_not_pay_twice(qpu, held):
    getattr(qpu.chip, held).clear()
    before, job = qpu_seconds(qpu), qpu.client.submit(**CHAIN, sampler="qpu", num_reads=3000)
    wait_until(
        lambda: (
            qpu.chip.submissions and qpu.redis.hlen(f"spinpool:notes:{job.id}") == 2 + (held == "may_answer")
        )
    )
    qpu.kill(qpu.worker)
    getattr(qpu.chip, held).set()
    qpu.restart_qpu(SPINPOOL_QPU_BETA=str(qpu.chip.beta))
    assert law(**CHAIN).fits(job.result(60).samples)
    assert len(qpu.chip.submissions) == 1
    assert qpu_seconds(qpu) - before == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("fault", "said"), [({"offline": {"loopback"}}, "offline"), ({"token": "renewed"}, "token")]
)
def test_a_fault_at_d_wave_is_named_and_passes(qpu, fault, said):
    vars(qpu.chip).update(fault)
    with pytest.raises(spinpool.JobFailed, match=said):
        qpu.sample(**CHAIN)
    qpu.chip.reset()
    assert qpu.sample(**CHAIN).guarantee == "hardware"


def test_a_rate_limit_is_waited_out(qpu):
    qpu.chip.refusals = 2
    assert qpu.sample(**CHAIN).diagnostics["submissions"] == len(qpu.chip.submissions) == 1


def test_a_changed_working_graph_gets_a_new_embedding_and_keeps_the_answers_so_far(qpu):
    qpu.chip.recalibrate(seed=1)
    assert qpu.sample(**CHAIN).diagnostics["graph_id"] == "graph1"

    qpu.chip.reset()
    qpu.chip.may_answer.clear()
    job = qpu.client.submit(**CHAIN, sampler="qpu", num_reads=6000, seed=0, options=TWO_PARTS)
    wait_for_id(qpu, job)
    qpu.chip.recalibrate(seed=0)
    qpu.chip.may_answer.set()
    result = job.result(60)
    assert (result.diagnostics["graph_ids"], len(qpu.chip.submissions)) == (["graph1", "graph0"], 2)
    assert law(**CHAIN).fits(result.samples) and not law(**CHAIN, beta=1.2).fits(result.samples)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [{"offline": {"loopback"}}, {"token": "renewed"}])
def test_a_job_that_has_paid_waits_out_a_fault_that_would_fail_a_new_one(qpu, fault):
    qpu.chip.may_answer.clear()
    job, before = qpu.client.submit(**CHAIN, sampler="qpu", options=TWO_PARTS), dict(vars(qpu.chip))
    wait_for_id(qpu, job)
    vars(qpu.chip).update(fault)
    qpu.chip.may_answer.set()
    wait_until(lambda: qpu.chip.refused >= 2)
    vars(qpu.chip).update(before)
    assert job.result(60).diagnostics["problem_ids"] == [each.status["id"] for each in qpu.chip.submissions]
    assert len(qpu.chip.submissions) == 2


def test_a_job_that_format_1_laid_out_on_unlike_tiles_gets_alike_ones(qpu):
    with frozen(qpu.worker):
        job = qpu.client.submit(
            **CHAIN | {"h": np.tile(CHAIN["h"], (2, 1))}, sampler="qpu", num_reads=3000, seed=0
        )
        unlike = [[[0], [1], [2]], [[4, 5], [6], [7]]]
        layout = {"label": "old", "graph_id": "graph0", "numbers": [0, 1], "tiles": unlike, "reads": 10_000}
        qpu.redis.hset(f"spinpool:notes:{job.id}", "note:layout", json.dumps(layout))
    result = job.result(60)
    assert result.diagnostics["longest_chain"] == 1 and len(qpu.chip.submissions) == 1
    assert all(law(**CHAIN).fits(samples) for samples in result.samples)


def test_a_problem_cancelled_at_d_wave_fails_its_job_and_is_not_billed(qpu):
    qpu.chip.may_answer.clear()
    before, job = qpu_seconds(qpu), qpu.client.submit(**CHAIN, sampler="qpu")
    wait_for_id(qpu, job)
    qpu.chip.submissions[0].status["status"] = "CANCELLED"
    with pytest.raises(spinpool.JobFailed, match="was cancelled there"):
        job.result(60)
    assert (qpu_seconds(qpu), qpu.client.usage().qpu_seconds_reserved) == (before, 0)


@pytest.mark.slow
def test_a_time_limit_withdraws_a_waiting_problem_but_never_drops_a_running_one(qpu):
    qpu.sample(**CHAIN)  # so that its tiles are known
    qpu.chip.may_answer.clear()
    before = qpu_seconds(qpu)
    with pytest.raises(spinpool.JobFailed, match="time_limit"):
        qpu.sample(**CHAIN, options={"time_limit": 1})
    assert qpu_seconds(qpu) == before and {each.status["status"] for each in qpu.chip.submissions[1:]} <= {
        "CANCELLED"
    }
    qpu.chip.held_as = "IN_PROGRESS"
    assert qpu.sample(**CHAIN, options={"time_limit": 2}).guarantee == "hardware"


def test_every_row_of_a_batch_is_programmed_alike(qpu):
    problem = spin_glass(complete(10))
    result = qpu.sample(**problem | {"h": np.tile(problem["h"], (4, 1))}, num_reads=1)
    (sent,) = qpu.chip.submissions
    assert result.diagnostics["tiles"] == [0, 1, 2, 3] and result.diagnostics["longest_chain"] > 1
    for terms in (sent.h, sent.J):
        assert not (np.unique(terms, return_counts=True)[1] % 4).any()


@pytest.mark.slow
def test_a_chip_with_real_defects_still_holds_many_chimeras_without_chains():
    chip, edges = working_graph("zephyr", 12, 150, 200, seed=3), graphs.chimera(4)
    qubits = np.array(find_tiles(Graph(128, edges), chip, {"type": "zephyr", "shape": [12, 4]}))
    assert len(qubits) >= 10 and len(np.unique(qubits)) == qubits.size == 128 * len(qubits)
    assert all(chip.has_edge(a, b) for a, b in qubits[:, edges].reshape(-1, 2).tolist())


@pytest.mark.slow
def test_beta_starts_from_the_family_is_refined_by_answers_and_outlives_the_worker():
    problem = spin_glass(graphs.chain(6))
    with lab("zephyr") as qpu:
        qpu.restart_qpu()
        qpu.chip.beta = 6.5

        def sample(**options):
            result = qpu.sample(**problem, num_reads=10_000, options=options)
            facts = result.diagnostics
            return facts["device_beta_source"], facts["device_beta"], law(**problem).fits(result.samples)

        assert sample() == ("family", 8.6, False)
        qpu.restart_qpu()
        assert sample() == ("measured", pytest.approx(6.5, rel=0.02), True)
        qpu.chip.beta = 9
        sample(annealing_time=30)
        assert sample(annealing_time=30)[1:] == (pytest.approx(9, rel=0.02), True)
        qpu.chip.beta = 6.5
        with pytest.raises(spinpool.InvalidRequest, match=r"range of 6\.[45]"):
            qpu.client.submit(**CHAIN, beta=7, sampler="qpu")
        qpu.restart_qpu(SPINPOOL_QPU_BETA="5")
        assert [sample()[:2] for _ in range(2)] == [("setting", 5)] * 2


def test_many_small_answers_give_beta_without_bias():
    rng, estimate = np.random.default_rng(0), Estimate(8.6)
    for fields in rng.uniform(-0.4, 0.4, (1500, 4)):
        against = rng.random(4) < 1 / (1 + np.exp(2 * 6.0 * np.abs(fields)))
        estimate = refined(estimate, np.where(against, 1, -1) * np.abs(fields), 8.6)
    assert estimate.beta == pytest.approx(6.0, rel=0.08)


@pytest.mark.slow
def test_the_pool_stays_on_its_chip_until_another_is_named():
    with lab("zephyr") as qpu:

        def refusal(**settings):
            return run_command("worker", "--qpu", env=qpu.env | settings, timeout=120).stderr

        qpu.chip.names = ["idle", "loopback"]  # Ocean would take the first
        qpu.restart_qpu()
        assert qpu.sample(**CHAIN).diagnostics["solver"] == "loopback"
        assert "stop them before you move it" in refusal(DWAVE_API_SOLVER="idle")
        qpu.chip.offline = {"loopback"}
        assert "DWAVE_API_SOLVER=idle" in refusal()
        qpu.restart_qpu(DWAVE_API_SOLVER="idle")
        assert qpu.sample(**CHAIN).diagnostics["solver"] == "idle"


@pytest.mark.parametrize(
    ("problem", "field"),
    [
        ({"h": [0, 0], "edges": [[0, 1], [1, 0]], "J": [5, 5]}, "problem.J"),
        ({"h": [0, 0], "edges": [[0, 1]], "J": [1], "beta": [1, 9]}, "problem.J"),
        ({"h": [60, 0], "J": [[0, 20], [0, 0]], "vartype": "BINARY"}, "problem.h"),
        ({"h": [30, 0], "edges": [[0, 1]], "J": [5], "options": {"clamp": {1: 1}}}, "problem.h"),
        (CHAIN | {"options": {"annealing_time": 1e4}}, "options.annealing_time"),
    ],
)
def test_what_is_out_of_range_is_refused_before_it_is_queued(qpu, problem, field):
    with pytest.raises(spinpool.InvalidRequest) as refusal:
        qpu.client.submit(**problem, sampler="qpu")
    assert refusal.value.field == field


def test_a_worker_with_a_bad_token_does_not_start(qpu):
    ran = run_command("worker", "--qpu", env=qpu.env | {"DWAVE_API_TOKEN": "wrong-token"}, timeout=60)
    assert (ran.returncode, "refused" in ran.stderr, "wrong-token" in ran.stderr) == (1, True, False)


def test_the_token_of_d_wave_is_never_stored_or_logged(qpu):
    qpu.sample(**CHAIN)
    stored = b"".join(path.read_bytes() for path in qpu.folder.rglob("*") if path.is_file())
    assert b"qpu_access_time" in stored and b"serves qpu" in stored
    assert qpu.chip.token.encode() not in stored


def test_qpu_quota_is_zero_until_granted_and_concurrent_jobs_cannot_overspend_it(qpu):
    with new_user(qpu.client, patience=0) as user:
        with pytest.raises(spinpool.QuotaExceeded, match=r"0\.000 left"):
            user.submit(**CHAIN, sampler="qpu")
        spinpool.Admin(qpu.client).change_user(user.name, qpu_seconds=0.5)

        def submit(_):
            with suppress(spinpool.PoolBusy):
                return user.submit(**CHAIN, sampler="qpu", num_reads=1000, options={"annealing_time": 100})

        qpu.chip.may_answer.clear()
        with ThreadPoolExecutor(12) as threads:
            accepted = list(filter(None, threads.map(submit, range(12))))
        assert 1 < len(accepted) < 5 and 0.3 < user.usage().qpu_seconds_reserved <= 0.5
        qpu.chip.may_answer.set()
        assert {job.result(60).guarantee for job in accepted} == {"hardware"}
        usage = user.usage()
        assert (usage.qpu_seconds, usage.qpu_seconds_reserved) == (pytest.approx(0.1 * len(accepted)), 0)
        with pytest.raises(spinpool.QuotaExceeded, match="needs about"):
            user.submit(**CHAIN, sampler="qpu", num_reads=10_000)


def test_a_job_that_its_embedding_makes_too_dear_sends_nothing(qpu):
    with new_user(qpu.client, qpu_seconds=0.07) as user:
        job = user.submit(np.zeros((24, 10)), complete(10), np.zeros(45), sampler="qpu", num_reads=220)
        with pytest.raises(spinpool.QuotaExceeded):
            job.result(120)
        assert (qpu.chip.submissions, user.usage().qpu_seconds, user.usage().qpu_seconds_reserved) == (
            [],
            0,
            0,
        )


def test_a_cancelled_job_pays_only_for_what_d_wave_had_begun(qpu):
    with new_user(qpu.client, qpu_seconds=5) as user:
        qpu.chip.offline = {"loopback"}
        with pytest.raises(spinpool.JobFailed, match="offline"):
            user.sample(**CHAIN, sampler="qpu")
        for held_as, outcome, seconds in (("PENDING", "CANCELLED", 0), ("IN_PROGRESS", "COMPLETED", 0.1)):
            qpu.chip.reset()
            qpu.chip.held_as = held_as
            qpu.chip.may_answer.clear()
            wait_for_id(qpu, job := user.submit(**CHAIN, sampler="qpu", num_reads=1000))
            assert job.cancel()
            wait_until(lambda held_as=held_as: qpu.chip.submissions[0].status["status"] != held_as)
            qpu.chip.may_answer.set()
            qpu.sample(**CHAIN)  # by its end, the worker is done with the other
            usage = user.usage()
            assert (qpu.chip.submissions[0].status["status"], usage.qpu_seconds_reserved) == (outcome, 0)
            assert usage.qpu_seconds == pytest.approx(seconds, rel=0.5)


@pytest.mark.parametrize("parameters", [{"annealing_time": 1e19}, {"auto_scale": b"x"}, {"x_unknown": []}])
def test_a_native_job_that_cannot_run_costs_and_holds_nothing(qpu, parameters):
    device = json.loads(qpu.redis.hget("spinpool:device", "description"))
    native = {
        "qubits": device["properties"]["qubits"][:1],
        "graph_id": device["graph_id"],
        "parameters": parameters,
    }
    before = qpu_seconds(qpu)
    with pytest.raises(
        (spinpool.JobFailed, spinpool.InvalidRequest), match=r"refused|did not run|cannot be passed"
    ):
        qpu.sample([1.0], options={"native": native}, timeout=60)
    assert (qpu_seconds(qpu), qpu.client.usage().qpu_seconds_reserved) == (before, 0)


@pytest.mark.parametrize("method", ["field-spsa", "spsa", "bbvi", "cd", "pcd"])
def test_every_trainer_works_on_the_qpu_and_counts_its_time(qpu, method):
    data, before = np.eye(4), qpu_seconds(qpu)
    start = train(engine, data, units=4, steps=1).model
    run = train(qpu.client, data, start=start, method=method, sampler="qpu", steps=2, batch=2)
    assert run.ending == "finished" and run.usage.qpu_seconds == pytest.approx(qpu_seconds(qpu) - before)
    assert run.usage.qpu_seconds > 0


def test_without_a_qpu_worker_the_job_is_refused_at_once(pool):
    with pytest.raises(spinpool.NoWorker, match="spinpool worker --qpu"):
        pool.sample(**CHAIN, sampler="qpu")


@pytest.mark.slow
def test_a_machine_on_a_graph_trains_with_one_qpu_job_a_step(qpu):
    rng = np.random.default_rng(0)
    copies = (rng.random((500, 1)) < 0.5) ^ (rng.random((500, 4)) < 0.05)
    qpu.start_worker()
    run = train(qpu.client, copies, graph="chimera(1)", sampler="qpu", steps=80, rate=0.04, checks=1)
    drawn = run.model.sample(qpu.client, sampler="qpu", num_reads=1000, seed=0)[0]
    assert (drawn.std(axis=1) == 0).mean() > 0.5  # independent bits would all agree in an eighth of the reads
    assert run.usage.qpu_seconds > 0 and run.usage.calls == 2 * 80
