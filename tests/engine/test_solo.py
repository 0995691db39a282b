"""Chains that are swept one at a time: on matrices, and few on sparse graphs."""

import numpy as np
import pytest

from spinpool import graphs
from spinpool.graphs import complete
from spinpool_engine.couplings import MatrixCouplings
from spinpool_engine.monte_carlo.effort import Effort
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble, Window
from spinpool_engine.monte_carlo.solo import DenseEnsemble, SparseEnsemble
from spinpool_engine.samplers.gibbs.run import GibbsRun
from spinpool_engine.slices import finish
from spinpool_engine.task import make_task
from tests.support.laws import law
from tests.support.problems import spin_glass
from tests.support.seeded import engine, plan, sample
from tests.support.solved import by_counts

CHAINS = 20_000
TWO_SIDES = np.array([(a, b) for a in (0, 3, 4) for b in (1, 2, 5, 6)])


@pytest.fixture(autouse=True)
def _dense_wherever_it_is_precise(monkeypatch):
    monkeypatch.setattr("spinpool_engine.monte_carlo.solo._lane_cycles", lambda task: np.inf)


def swept(kind, problem, sweeps=30):
    task = make_task(plan(**problem, sampler="gibbs", num_reads=CHAINS))
    ensemble = (
        SparseEnsemble(task, Effort(CHAINS))
        if kind == "sparse"
        else DenseEnsemble(task, Effort(CHAINS), True)
    )
    ensemble.always_redraws = kind == "dense"
    finish(ensemble.run(Window(sweeps)))
    return ensemble.reads()


def ensemble_for(*terms, **settings):
    return finish(GibbsRun(make_task(plan(*terms, sampler="gibbs", **settings))).make_ensemble())


def dense_glass(size, seed=0):
    rng = np.random.default_rng(seed)
    return {"h": rng.normal(size=size), "J": rng.normal(0, 0.3 / np.sqrt(size), (size, size))}


@pytest.mark.parametrize("kind", ["sparse", "dense", "dense, by flips"])
@pytest.mark.parametrize("edges", [complete(7), TWO_SIDES], ids=["all pairs", "bipartite"])
def test_each_row_follows_its_own_law(kind, edges):
    rows = [spin_glass(edges, seed) for seed in range(2)]
    batch = {name: np.stack([row[name] for row in rows]) for name in "hJ"}
    for row, reads in zip(rows, swept(kind, batch | {"edges": edges, "beta": 0.5}), strict=True):
        assert law(**row, beta=0.5).fits(reads)
        assert not law(**row, beta=0.6).fits(reads)


@pytest.mark.parametrize("kind", ["dense", "dense, by flips"])
def test_weights_far_below_a_step_still_count(kind):
    """Two pinned spins pull on each of the others with 20,000, and cancel. A step is then about 10."""
    small = spin_glass(complete(5))
    pulls = [(pinned, free) for pinned in (5, 6) for free in range(5)]
    whole = {
        "h": np.r_[small["h"], 2e5, -2e5],
        "edges": np.r_[small["edges"], pulls],
        "J": np.r_[small["J"], [2e4] * 10],
    }
    reads = swept(kind, whole | {"beta": 0.6})[0, :, :5]
    assert law(**small, beta=0.6).fits(reads)
    assert not law(**small, beta=0.7).fits(reads)


@pytest.mark.parametrize("form", ["edges", "matrix", "bipartite edges", "machine"])
def test_several_tiles_give_the_known_answer(form):
    def groups(beta):
        if form in ("edges", "matrix"):
            return by_counts(
                [170, 131], beta * np.array([-1, 0.5]), beta * np.array([[0.01, -0.02], [-0.02, 0.03]])
            )
        return by_counts([150, 70], beta * np.array([-1, -2]), beta * np.array([[0, 0.02], [0.02, 0]]))

    truth, wrong = groups(1), groups(1.6)
    if form == "bipartite edges":
        truth, wrong = (problem.renumbered(np.random.default_rng(0)) for problem in (truth, wrong))
    Q = np.zeros((len(truth.h),) * 2)
    Q[*truth.edges.T] = truth.J
    settings = {"num_reads": 2000, "options": {"num_sweeps": 20}, "seed": 0}
    if form == "machine":
        result = engine.sample_model(
            -Q[:150, 150:], -np.diag(truth.h[150:]), -np.diag(truth.h[:150]), **settings
        )
    else:
        terms = truth.terms | ({"edges": (), "J": Q} if form == "matrix" else {})
        assert isinstance(ensemble_for(**terms, **settings), DenseEnsemble)
        result = sample(**terms, **settings)
    assert not truth.faults(result) and wrong.faults(result)
    x = result.samples.astype(float)
    assert result.energies == pytest.approx(x @ truth.h + np.vecdot(x @ Q, x))


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_a_batch_of_matrices_is_the_same_task_as_its_edges(vartype):
    problem = dense_glass(60) | {"vartype": vartype, "beta": [[0.5], [2]], "offset": 3.0}
    problem["J"] = np.stack([problem["J"], problem["J"].T * 2, -problem["J"]])
    edges = np.argwhere(np.ones((60, 60)))
    listed = problem | {"edges": edges, "J": problem["J"].reshape(3, -1)}
    ours, theirs = make_task(plan(**problem)), make_task(plan(**listed))
    assert isinstance(ours.couplings, MatrixCouplings) and not isinstance(theirs.couplings, MatrixCouplings)
    for name, rows in (("h", "h_rows"), ("J", "J_rows")):
        assert np.allclose(*(getattr(task, name)[getattr(task, rows)] for task in (ours, theirs)))
    assert np.allclose(ours.offsets, theirs.offsets) and np.allclose(ours.coupling_sums, theirs.coupling_sums)
    result = sample(**problem, num_reads=3, options={"num_sweeps": 2})
    x = result.samples.astype(float)
    assert result.energies == pytest.approx(3 + x @ problem["h"] + np.vecdot(x @ problem["J"], x))


def test_a_fixed_run_on_a_matrix_never_lists_its_edges(monkeypatch):
    monkeypatch.setattr(MatrixCouplings, "graph", None)
    assert sample(**dense_glass(300), num_reads=5, options={"num_sweeps": 10}).samples.shape == (5, 300)


def test_the_diagnostics_tell_a_dense_glass_from_a_paramagnet():
    problem = dense_glass(300) | {"sampler": "gibbs"}
    assert sample(**problem).diagnostics["converged"]
    assert sample(**problem, beta=10, options={"num_sweeps": 200}).diagnostics["converged"] is False


def test_weights_that_would_be_rounded_too_much_go_to_wider_numbers():
    problem = dense_glass(300)
    assert isinstance(ensemble_for(**problem), DenseEnsemble)
    problem["J"][0, 1] = 1e4
    assert type(ensemble_for(**problem)) is VectorEnsemble


def test_few_reads_run_no_more_chains_than_that():
    result = sample(
        **spin_glass(graphs.chimera(4)), sampler="gibbs", num_reads=2, options={"num_sweeps": 500}
    )
    assert result.diagnostics["chains"] == 2 and result.diagnostics["converged"] is None


@pytest.mark.parametrize("sampler", ["gibbs", "anneal"])
@pytest.mark.parametrize(("problem", "reads"), [(dense_glass(300), 150), (spin_glass(graphs.chimera(8)), 3)])
def test_threads_and_slices_do_not_change_the_samples(sampler, problem, reads, monkeypatch):
    settings = {"sampler": sampler, "num_reads": reads, "options": {"num_sweeps": 70}}
    alone = sample(**problem, **settings)
    monkeypatch.setattr(engine, "threads", 3)
    monkeypatch.setattr(VectorEnsemble, "updates_per_slice", 2**18)
    shared = sample(**problem, **settings)
    assert np.array_equal(alone.samples, shared.samples) and alone.diagnostics == shared.diagnostics


@pytest.mark.parametrize(
    "problem", [dense_glass(300), spin_glass(graphs.chimera(16))], ids=["dense", "sparse"]
)
def test_common_random_numbers_keep_close_rows_close(problem):
    near = problem | {"h": problem["h"] + np.array([[0], [0.01]]), "beta": 0.2, "num_reads": 1}
    first, second = sample(**near, sampler="gibbs", common_random=True, options={"num_sweeps": 17}).samples
    assert np.mean(first != second) < 0.15
