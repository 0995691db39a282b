from dataclasses import replace

import numpy as np
import pytest

from spinpool import InvalidRequest, graphs
from spinpool.learn import BoltzmannMachine, CentredMachine, log_likelihood, log_partition, train
from spinpool.learn.models import ais, likelihood
from spinpool.learn.models.ais import annealed_log_z
from spinpool.learn.models.machine import no_edges
from spinpool.learn.models.pseudo_likelihood import log_pseudo_likelihood
from tests.support.laws import all_states, machine_law
from tests.support.machines import random_model
from tests.support.seeded import engine
from tests.support.solved import by_counts


@pytest.mark.parametrize("shape", [(3, 5), (5, 3)])
@pytest.mark.parametrize("coupled", ["", "hidden", "visible", "hidden visible"])
def test_a_small_machines_likelihood_is_exact(shape, coupled):
    machine = random_model(*shape, coupled).machine()
    exact = machine_law(machine.W, machine.U, machine.L).probabilities.reshape(2 ** shape[0], -1).sum(axis=1)
    found = log_likelihood(engine, machine, all_states(shape[0], "BINARY"))
    assert found.error == 0
    assert np.exp(found.values) == pytest.approx(exact)


@pytest.mark.parametrize("coupled", ["", "hidden visible"])
def test_annealing_is_within_its_error_bar_and_tells_a_colder_machine_apart(coupled):
    machine = random_model(30, 10, coupled).machine()
    exact, colder = (log_partition(engine, m).value for m in (machine, replace(machine, W=1.02 * machine.W)))
    found = [annealed_log_z(np.random.default_rng(seed), machine, np.full(30, 0.5)) for seed in range(8)]
    scores = np.array([(each.value - exact) / each.error for each in found])
    assert 0.3 < np.sqrt(np.mean(scores**2)) < 2
    assert all(abs(each.value - colder) > 4 * each.error for each in found)


@pytest.mark.parametrize("coupled", ["", "hidden visible"])
def test_the_two_directions_bracket_the_truth_and_close_in_on_it(coupled):
    machine, rng = random_model(30, 10, coupled).machine(), np.random.default_rng(0)
    exact, data = log_partition(engine, machine).value, machine.sample(engine, num_reads=200)[0]
    hasty, slow = (annealed_log_z(rng, machine, np.full(30, 0.5), data, steps, 512) for steps in (100, 1000))
    assert hasty.reverse - exact > 2 * (slow.reverse - exact) > 0
    assert abs(slow.value - exact) < 4 * slow.error and slow.reverse - exact < 0.2


def test_a_likelihood_has_bounds_that_hold_the_exact_one(monkeypatch):
    machine = random_model(30, 10, "").machine()
    data = machine.sample(engine, num_reads=200)[0]
    exact = log_likelihood(engine, machine, data)
    assert exact.bounds == pytest.approx((exact.mean,) * 2) and str(exact).endswith("exactly")
    monkeypatch.setattr(likelihood, "_MOST_SUMMED_TERMS", 0)
    found = log_likelihood(engine, machine, data, steps=200, seed=0)
    assert exact.mean - 1 < found.reverse == found.bounds[0] < exact.mean < found.bounds[1] < exact.mean + 0.3
    with pytest.raises(InvalidRequest, match="steps: must be a whole number"):
        log_likelihood(engine, machine, data, steps=0)


@pytest.mark.parametrize(("coupled", "slack"), [("", 1e-4), ("visible", 1e-4), ("hidden visible", 0.08)])
def test_the_pseudo_likelihood_is_that_of_the_listed_law(coupled, slack):
    machine, states = random_model(4, 5, coupled).machine(), all_states(4, "BINARY")
    law = machine_law(machine.W, machine.U, machine.L).probabilities.reshape(2, 2, 2, 2, -1).sum(axis=-1)
    exact = sum(np.log(law / law.sum(axis=unit, keepdims=True)).mean() for unit in range(4))
    rows = np.tile(states, (200, 1)).astype(np.int8)
    assert log_pseudo_likelihood(np.random.default_rng(0), engine, machine, rows) == pytest.approx(
        exact, rel=slack
    )


def two_basins(visible_bias):
    """Nearly all off or nearly all on, and its exact ln Z."""
    machine = BoltzmannMachine(
        np.full((64, 64), 0.4), np.full(64, -visible_bias), np.full(64, -4.0), no_edges(), np.zeros(0)
    )
    return machine, by_counts([64, 64], [visible_bias, 4], [[0, -0.4], [-0.4, 0]]).log_z


@pytest.mark.parametrize("visible_bias", [21.2, 21.6, 22.0], ids=["on", "both", "off"])
@pytest.mark.parametrize("rates", [0.01, 0.99])
def test_annealing_counts_a_basin_that_it_did_not_start_near(visible_bias, rates):
    machine, exact = two_basins(visible_bias)
    found = log_partition(engine, machine, rates=rates, seed=0)
    assert abs(found.value - exact) < 4 * found.error < 1


def test_without_the_search_it_would_not(monkeypatch):
    monkeypatch.setattr(ais, "find_basins", lambda *_: (np.zeros((1, 128)), np.array([-1e9])))
    machine, exact = two_basins(21.2)
    found = log_partition(engine, machine, rates=0.01, seed=0)
    assert exact - found.value > 10 * found.error


def test_a_large_machine_on_a_wide_graph_has_an_estimate():
    everywhere = np.argwhere(np.triu(np.ones((30, 30)), 1))
    data = np.random.default_rng(0).integers(2, size=(5, 40))
    start = CentredMachine.random(np.random.default_rng(0), data, 30, everywhere).machine()
    machine = replace(start, W=0 * start.W, couplings=np.full(len(everywhere), -0.05))
    independent = data @ machine.visible_bias - np.logaddexp(0, machine.visible_bias).sum()
    found = log_likelihood(engine, machine, data, seed=0)
    assert 0 < found.error < 0.2
    assert abs(found.mean - independent.mean()) < 4 * found.error


def test_an_autoencoder_has_none():
    model = CentredMachine.random(
        np.random.default_rng(0), [[0, 1]], 2, graphs.chain(2), separate_decoder=True
    )
    with pytest.raises(InvalidRequest, match="autoencoder"):
        log_likelihood(engine, model.machine(), [[0, 1]])


def test_pcd_comes_near_the_best_likelihood_of_bars_and_stripes():
    patterns = [[0, 0, 0, 0], [1, 1, 1, 1]] * 2 + [[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1]]
    model = train(engine, patterns, method="pcd", units=8, validation=0).model
    assert -1.9 < log_likelihood(engine, model, patterns).mean <= -1.732867951
