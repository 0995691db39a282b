"""An `Engine` goes wherever a pool goes, and for one seed gives what the pool gives."""

import pickle

import dimod
import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import spinpool
from spinpool import Engine, learn
from spinpool.estimator import BoltzmannEstimator
from spinpool.ocean import PoolSampler
from tests.support.laws import all_states

engine = Engine(threads=1)
BQM = dimod.BQM({"a": 0.5, ("b", 1): -0.25}, {("a", ("b", 1)): -1}, 2.0, "SPIN")
DATA = np.repeat(np.eye(3), 2, axis=1)[np.arange(60) % 3]


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sparse.csr_array])
def test_solve_takes_a_matrix(vartype, form):
    rng, states = np.random.default_rng(0), all_states(7, vartype)
    h, Q = rng.normal(size=7), rng.normal(size=(7, 7)) + 1e9 * (vartype == "SPIN") * np.eye(7)
    energies = 3 + states @ h + ((states @ Q) * states).sum(axis=1)
    found = spinpool.solve(engine, h, J=form(Q), vartype=vartype, offset=3, seed=0)
    assert found.is_optimal and found.sample.tolist() == states[energies.argmin()].tolist()
    assert found.energy == found.result.energies.min() == pytest.approx(energies.min(), abs=1e-4, rel=0)


def test_solve_searches_a_wide_matrix_as_a_pool_does(pool):
    planted = np.random.default_rng(0).choice([-1, 1], 40)
    here, pooled = (
        spinpool.solve(each, np.zeros(40), J=-np.outer(planted, planted), seed=0) for each in (engine, pool)
    )
    assert (here.is_optimal, here.energy, abs(here.sample @ planted)) == (True, -1600, 40)
    assert np.array_equal(here.result.samples, pooled.result.samples)


def test_solve_takes_a_graph():
    graph = nx.Graph([("a", "b", {"weight": 1}), ("b", "c", {"weight": -2})])
    found = spinpool.solve(engine, {"c": 0.5}, graph, seed=0)
    assert (found.energy, found.sample.tolist(), found.is_optimal) == (-3.5, [1, -1, -1], True)


@pytest.mark.parametrize(
    ("more", "cause"), [({"J": np.ones((3, 2, 2))}, "not a batch"), ({"effort": np.inf}, "effort")]
)
def test_solve_refuses(more, cause):
    with pytest.raises(spinpool.InvalidRequest, match=cause):
        spinpool.solve(engine, [0, 0], **more)


def test_training_and_its_likelihood(pool):
    recipe = {"method": "pcd", "units": 4, "steps": 10, "checks": 2}
    here, pooled = (learn.train(each, DATA, **recipe) for each in (engine, pool))
    assert np.array_equal(here.model.W, pooled.model.W) and here.usage == pooled.usage
    first, second = (learn.log_likelihood(each, here.model, DATA).values for each in (engine, pool))
    assert np.array_equal(first, second)


def test_the_wrappers_take_what_the_engine_takes():
    meter = learn.Meter(learn.with_settings(engine, num_reads=7))
    assert meter.sample([0, 0], J=np.eye(2)).energies.tolist() == [2] * 7
    assert (meter.usage.calls, meter.usage.reads) == (1, 7)


def test_pool_sampler(pool):
    samplers = PoolSampler(engine, beta=0.5), PoolSampler(pool, beta=0.5)
    dimod.testing.assert_sampler_api(samplers[0])
    here, pooled = (each.sample_many([BQM, 2 * BQM], seed=1, marginals=True, label="x") for each in samplers)
    for first, second in zip(here, pooled, strict=True):
        assert np.array_equal(first.record, second.record)
        assert first.info["marginals"] == second.info["marginals"]
        assert first.info.keys() == second.info.keys() and first.info["job_id"] is None
    assert samplers[0].parameters == samplers[1].parameters
    assert set(samplers[0].properties["samplers"]) == set(samplers[1].properties["samplers"]) - {"qpu"}
    copy = pickle.loads(pickle.dumps(samplers[0]))
    assert np.array_equal(copy.sample(BQM, seed=1).record, samplers[1].sample(BQM, seed=1).record)


def test_with_no_pool_an_engine_is_the_default(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with PoolSampler() as sampler:
        assert isinstance(sampler.pool, Engine) and sampler.sample(BQM, seed=0).first.energy == 0.75


def test_an_estimator_is_cloned_pickled_and_searched_in_other_processes():
    machine = BoltzmannEstimator(4, learning_rate=0.1, pool=engine, random_state=0)
    search = GridSearchCV(machine, {"steps": [1, 100]}, cv=2, n_jobs=2, error_score="raise").fit(DATA)
    assert search.best_params_ == {"steps": 100}
    best = search.best_estimator_
    for copy in (pickle.loads(pickle.dumps(best)), clone(best).fit(DATA)):
        assert copy.pool.threads == 1 and np.array_equal(copy.transform(DATA), best.transform(DATA))
