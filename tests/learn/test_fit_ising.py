import warnings
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

from spinpool import InvalidRequest, NotConverged, graphs
from spinpool.learn import fit_ising, with_settings
from spinpool.learn.inverse_ising import fit as fitting
from tests.support.laws import all_states
from tests.support.observations import dense_glass
from tests.support.seeded import engine

GIBBS = with_settings(engine, sampler="gibbs")


def _statistics(spins, edges):
    return np.c_[spins, spins[:, edges].prod(axis=2)].astype(float)


def _by_enumeration(spins, edges):
    """The maximum of the likelihood and its standard errors, by Newton's method over every state."""
    table, target = (
        _statistics(all_states(spins.shape[1], "SPIN"), edges),
        _statistics(spins, edges).mean(axis=0),
    )
    theta = np.zeros(len(target))
    for _ in range(60):
        chances = np.exp(-table @ theta)
        inverse = np.linalg.inv(np.cov(table.T, aweights=chances, ddof=0))
        theta += inverse @ (chances @ table / chances.sum() - target) / 2
    return theta, np.sqrt(inverse.diagonal() / len(spins))


def _z_scores(fit, h, J):
    return (np.r_[fit.h, fit.J] - np.r_[h, J]) / np.r_[fit.h_error, fit.J_error]


def _rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize(("pool", "tolerance"), [(engine, 0.02), (GIBBS, 0.2)], ids=["exact", "gibbs"])
def test_it_is_the_maximum_of_the_likelihood_even_on_the_wrong_graph(pool, tolerance):
    """There the pseudolikelihood's maximum is several standard errors away."""
    spins, edges = dense_glass(0, 9, 5000, 1.2)[3], graphs.grid(3)
    (best, errors), fit = _by_enumeration(spins, edges), fit_ising(pool, spins, edges)
    assert (fit.method, fit.edges.tolist()) == ("likelihood", edges.tolist())
    assert _rms(_z_scores(fit, best[:9], best[9:])) < tolerance
    assert np.r_[fit.h_error, fit.J_error] == pytest.approx(errors, rel=0.06)


def test_through_a_sampler_that_is_too_cold_it_finds_what_that_one_must_be_given():
    h, _, J, spins = dense_glass(1, 8, 5000)
    fit = fit_ising(with_settings(engine, beta=1.5), spins)
    assert _rms(_z_scores(fit, h / 1.5, J / 1.5)) < 1.3 < 3 < _rms(_z_scores(fit, h, J))


def test_a_sampler_need_give_nothing_but_samples():
    class Bare:
        def sample(self, h, edges, J, *, num_reads, seed, **_):
            return SimpleNamespace(samples=engine.sample(h, edges, J, num_reads=num_reads, seed=seed).samples)

    h, _, J, spins = dense_glass(1, 6, 2000)
    assert 0.6 < _rms(_z_scores(fit_ising(Bare(), spins), h, J)) < 1.4


def test_a_seed_fixes_the_fit_and_a_networkx_graph_gives_its_edges():
    spins = dense_glass(0, 6, 500)[3]
    first, second = fit_ising(GIBBS, spins, nx.path_graph(6), 3), fit_ising(GIBBS, spins, graphs.chain(6), 3)
    assert np.array_equal(first.matrix(), second.matrix()) and first.matrix()[1, 0] == first.J[0]


@pytest.mark.slow
def test_fifty_dense_spins_get_intervals_that_hold():
    h, _, J, spins = dense_glass(0)
    fit, truth = fit_ising(engine, spins), np.r_[h, J]
    low, high = fit.interval(0.95)
    assert 0.925 < np.mean((low < truth) & (truth < high)) < 0.975
    assert _rms(fit.J - J) < 0.0135


def test_errors_without_the_whole_matrix_are_nearly_the_same(monkeypatch):
    spins = dense_glass(0, 10, 3000, 0.6)[3]
    whole = fit_ising(engine, spins)
    monkeypatch.setattr(fitting, "MOST_FEATURES", 0)
    local = fit_ising(engine, spins)
    ratios = np.r_[local.h_error / whole.h_error, local.J_error / whole.J_error]
    assert ratios == pytest.approx(1, abs=0.1)


@pytest.mark.slow
def test_spins_that_are_seldom_up_get_errors_that_hold():
    rng, edges = np.random.default_rng(0), graphs.complete(30)
    J = rng.normal(scale=0.1, size=len(edges))
    h = 1.7 + np.bincount(edges.ravel(), J.repeat(2))
    spins = engine.sample(h, edges, J, num_reads=20_000, options={"num_sweeps": 50}).samples
    fit = fit_ising(engine, spins)
    assert (spins > 0).mean() < 0.05 and fit.method == "likelihood"
    assert 0.85 < _rms(_z_scores(fit, h, J)) < 1.15


@pytest.mark.slow
def test_a_cold_ferromagnet_gets_the_datas_share_of_each_basin():
    edges, h = graphs.complete(30), np.full(30, 0.02)
    spins = engine.sample(h, edges, np.full(len(edges), -0.06), num_reads=4000).samples
    fit = fit_ising(engine, spins)
    drawn = engine.sample(fit.h, fit.edges, fit.J, num_reads=20_000).samples
    assert (drawn.sum(axis=1) > 0).mean() == pytest.approx((spins.sum(axis=1) > 0).mean(), abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(("size", "spread"), [(40, 0.7), (18, 1.3)], ids=["Monte Carlo", "exact"])
def test_spikes_that_come_together_give_no_model_in_which_every_neuron_fires(size, spread):
    rng = np.random.default_rng(3)
    spikes = rng.random((8000, size)) < 0.02 * np.exp(rng.normal(scale=spread, size=(8000, 1))).clip(max=20)
    fit = fit_ising(engine, 2 * spikes.astype(int) - 1)
    drawn = engine.sample(fit.h, fit.edges, fit.J, num_reads=8000).samples > 0
    assert fit.method == "likelihood" and drawn.mean() == pytest.approx(spikes.mean(), rel=0.15)


def test_a_constant_spin_and_a_copied_one_give_finite_values_with_large_errors():
    spins = dense_glass(0, 5, 1000)[3]
    spins[:, 0], spins[:, 1] = 1, spins[:, 2]
    fit = fit_ising(engine, spins)
    drawn = engine.sample(fit.h, fit.edges, fit.J, num_reads=5000).samples
    assert (drawn[:, 0] == 1).mean() > 0.995 and (drawn[:, 1] == drawn[:, 2]).mean() > 0.995
    assert fit.J_error[0] > 0.5 and fit.J_error[-1] < 0.1


def test_sparsity_finds_a_grid_among_all_pairs():
    rng, edges = np.random.default_rng(0), graphs.grid(5)
    h, J = rng.normal(scale=0.2, size=25), rng.choice([-1, 1], len(edges)) * rng.uniform(0.2, 0.7, len(edges))
    fit = fit_ising(engine, engine.sample(h, edges, J, num_reads=2000).samples, sparse=True)
    order = np.lexsort(edges.T[::-1])
    assert fit.edges.tolist() == edges[order].tolist()
    assert 0.6 < _rms(_z_scores(fit, h, J[order])) < 1.4


def test_sparsity_warns_when_missed_edges_inflate_the_rest():
    edges = graphs.torus(5)
    spins = engine.sample(edges=edges, J=np.full(len(edges), -0.42), num_reads=5000).samples
    with pytest.warns(UserWarning, match="too few to find all the edges"):
        assert fit_ising(engine, spins[:200], sparse=True).J.mean() < -0.6
    with warnings.catch_warnings(action="error"):
        assert fit_ising(engine, spins, sparse=True).J.mean() == pytest.approx(-0.42, abs=0.02)


def test_sparsity_may_leave_no_edge():
    fit = fit_ising(engine, np.random.default_rng(0).choice([-1, 1], (500, 6)), sparse=5)
    assert fit.edges.shape == (0, 2) and fit.h_error == pytest.approx(500**-0.5, rel=0.05)


def test_a_model_that_cannot_be_sampled_gets_the_pseudolikelihoods_maximum_and_says_so():
    class Stuck:
        def sample(self, *terms, **settings):
            raise NotConverged("the chains disagree")

    h, _, J, spins = dense_glass(0, 8, 3000)
    with pytest.warns(UserWarning, match="pseudolikelihood.*chains disagree"):
        fit = fit_ising(Stuck(), spins)
    assert fit.method == "pseudolikelihood" and 0.6 < _rms(_z_scores(fit, h, J)) < 1.4


@pytest.mark.parametrize(
    ("spins", "more", "cause"),
    [
        ([[1, 0], [1, 1]], {}, r"spins\[0\]\[1\]: must be -1 or \+1 \(for 0/1 data"),
        ([[1, np.nan], [1, 1]], {}, "must be -1 or"),
        ([1, -1], {}, "must have shape"),
        (np.ones((3, 5000)), {}, "each row should be one observation"),
        (np.ones((3, 3)), {"edges": [[0, 3]]}, "must index one of the 3"),
        (np.ones((3, 3)), {"edges": [[1, 1]]}, "two different"),
        (np.ones((3, 3)), {"edges": [[0, 1], [1, 2], [1, 0]]}, r"edges\[2\]: repeats"),
        (np.ones((3, 3)), {"sparse": -1}, "sparse: must be"),
    ],
)
def test_bad_input_is_named(spins, more, cause):
    with pytest.raises(InvalidRequest, match=cause):
        fit_ising(engine, spins, **more)
