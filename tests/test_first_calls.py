"""What a newcomer's first calls get: short forms that work, and advice on mistakes."""

import warnings

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import coo_array, csr_array

import spinpool
from spinpool import learn


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, csr_array])
def test_a_matrix_needs_no_fields(form, pool):
    Q = form(np.array([[-1.0, 3.0], [0.0, -2.0]]))
    for sampler in (spinpool.Engine(), pool):
        assert sampler.sample(J=Q, seed=0) == sampler.sample([0, 0], J=Q, seed=0)
        assert spinpool.solve(sampler, J=Q, vartype="BINARY").sample.tolist() == [0, 1]


def test_edges_need_no_fields(pool):
    problem = {"edges": [[0, 3]], "J": [-1], "seed": 0}
    assert spinpool.Engine().sample(**problem) == pool.sample(**problem) == pool.sample([0] * 4, **problem)


def test_a_graph_needs_no_fields():
    result = spinpool.Engine().sample(edges=nx.Graph([("a", "b", {"weight": -50})]), seed=0)
    assert set(map(tuple, result.samples.tolist())) == {(1, 1), (-1, -1)}


@pytest.mark.parametrize(
    ("settings", "is_boltzmann"),
    [
        ({}, True),
        ({"sampler": "gibbs"}, True),
        ({"sampler": "gibbs", "options": {"num_sweeps": 2}}, False),
        ({"sampler": "anneal"}, False),
        ({"sampler": "emulator"}, False),
    ],
)
def test_a_result_says_whether_it_is_boltzmann(settings, is_boltzmann):
    assert (
        spinpool.Engine().sample([0.1, 0], [[0, 1]], [0.3], seed=0, **settings).is_boltzmann is is_boltzmann
    )


def train(engine):
    return learn.train(engine, np.eye(20), units=2, steps=1)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda engine: spinpool.solve(np.eye(2)), "must be an Engine or a Client"),
        (lambda engine: spinpool.solve(engine, np.eye(2)), "as J=Q"),
        (lambda engine: engine.sample(edges=[[0, 10**12]], J=[1]), "limit"),
        (lambda engine: engine.sample([0, 0], [[0, 1]], -1), "one for each edge"),
        (lambda engine: engine.sample(0, [[0, 1]], [-1]), "one for each variable"),
        (lambda engine: engine.sample([0], temperature=2), "one over the temperature"),
        (lambda engine: engine.sample([0], options={"seed": 2}), "argument of the call itself"),
        (lambda engine: engine.sample(J={(0, 1): 1}), "keys as `edges`"),
        (lambda engine: learn.log_likelihood(engine, train(engine), np.eye(20)), r"not Run.*`\.model`"),
        (lambda engine: train(engine).model.complete(engine, np.ones(20), np.ones(20)), r"as \[x\]"),
        (lambda engine: engine.sample(J=coo_array((10**12, 10**12))), "limit"),
        (lambda engine: engine.sample(np.zeros((2, 2)), [[0, 3]], [1]), "flatten it"),
        (lambda engine: learn.train(engine, np.eye(4), hidden=16), "give units=16"),
        (
            lambda engine: train(engine).model.complete(engine, np.eye(20), known=range(10)),
            "True or False for each of the 20",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:h has shape")
def test_a_newcomers_mistake_gets_advice(mistake, advice):
    with pytest.raises(spinpool.InvalidRequest, match=advice):
        mistake(spinpool.Engine())


def test_a_matrix_in_the_place_of_the_fields_gets_a_warning():
    Q = [[-1, 3], [0, -2]]
    with pytest.warns(UserWarning, match="J=Q") as caught:
        spinpool.Engine().sample(Q)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        spinpool.Engine().sample(Q, edges=[])
        spinpool.Engine().sample([*Q, [0, 0]])


@pytest.mark.parametrize("edges", [None, [[0, 1], [1, 2]]])
def test_transposed_observations_get_a_warning(edges):
    engine, spins = spinpool.Engine(), np.random.default_rng(0).choice([-1, 1], (8, 3))
    with pytest.warns(UserWarning, match="3 observations of 8 spins"):
        learn.fit_ising(engine, spins.T, edges)
    with warnings.catch_warnings(action="error"):
        learn.fit_ising(engine, spins, edges)
        learn.fit_ising(engine, spins.T, spinpool.graphs.chain(8))


@pytest.mark.parametrize("settings", [{"beta": 2}, {"sampler": "emulator", "options": {"warp": "harsh"}}])
def test_a_likelihood_through_a_device_is_the_ideal_machines_and_says_so(settings):
    engine, data = spinpool.Engine(), np.eye(6)
    machine = learn.train(engine, data, method="pcd", units=30, steps=5).model
    with pytest.warns(UserWarning, match="ideal machine"):
        found = learn.log_likelihood(learn.with_settings(engine, **settings), machine, data)
    assert found.mean == learn.log_likelihood(engine, machine, data).mean


def test_a_machines_draws_say_whether_they_are_boltzmann():
    machine = train(engine := spinpool.Engine()).model
    assert machine.sample(engine, num_reads=5).is_boltzmann
    assert not machine.sample(engine, num_reads=5, sampler="emulator").is_boltzmann
