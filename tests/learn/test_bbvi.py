import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.stats import beta

from spinpool import InvalidRequest, graphs
from spinpool.learn import Meter, bbvi, ising_bbvi, with_settings
from tests.support.observations import dense_glass
from tests.support.seeded import engine


@pytest.mark.parametrize(("heads", "tosses"), [(0, 20), (14, 20), (700, 1000)])
def test_a_coins_posterior_is_the_exact_one(heads, tosses):
    found = bbvi.fit(
        lambda p: heads * np.log(p[:, 0]) + (tosses - heads) * np.log1p(-p[:, 0]), [(0, 1)], seed=0
    )
    exact = heads + 1, tosses - heads + 1
    assert (found.c1[0], found.c2[0]) == pytest.approx(exact, rel=0.02)
    assert found.mean == pytest.approx(found.c1 / (found.c1 + found.c2))
    assert np.ravel(found.interval(0.9)) == pytest.approx(beta.interval(0.9, *exact), abs=0.005)


def test_bounds_are_kept_and_scale_the_answer():
    def log_joint(theta):
        assert (theta >= [-100, 2]).all() and (theta <= [300, 2.5]).all()
        return -0.5 * (((theta - [40, 2.1]) / [5, 0.01]) ** 2).sum(axis=1)

    found = bbvi.fit(log_joint, [(-100, 300), (2, 2.5)], seed=0)
    assert found.mean == pytest.approx([40, 2.1], rel=0.005)
    assert found.sd == pytest.approx([5, 0.01], rel=0.05)


@pytest.mark.parametrize(("size", "correlation", "noise"), [(2, 0.9, 0), (10, 0.8, 0), (30, 0, 3)])
def test_correlated_parameters_get_their_marginal_widths_and_noise_adds_none(size, correlation, noise):
    precision, rng = np.linalg.inv(0.01 * toeplitz(correlation ** np.arange(size))), np.random.default_rng(1)

    def log_joint(theta):
        return -0.5 * (theta @ precision * theta).sum(axis=1) + noise * rng.normal(size=len(theta))

    # Independent factors alone have under 0.6 of this where there is a correlation.
    assert bbvi.fit(log_joint, [(-2, 2)] * size, seed=0).sd == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize(
    ("log_joint", "bounds", "error", "cause"),
    [
        (lambda t: t[:, 0] * np.nan, [(0, 1)], FloatingPointError, "log joint is nan"),
        (lambda t: 0.0, [(0, 1)], ValueError, "one number for each point, but 32"),
        (lambda t: t[:, 0], [(0, 1), (0, np.inf)], ValueError, r"bounds\[1\]"),
        (lambda t: t[:, 0], (0, 1), ValueError, "pair for each parameter"),
    ],
)
def test_bad_input_is_named(log_joint, bounds, error, cause):
    with pytest.raises(error, match=cause):
        bbvi.fit(log_joint, bounds, seed=0)


def test_a_chain_is_recovered_from_samples_alone_and_not_from_those_of_a_wrong_temperature():
    truth, edges = np.random.default_rng(0).uniform(-0.7, 0.7, 31), graphs.chain(16)
    observed = engine.sample(truth[:16], edges, truth[16:], num_reads=2000).samples
    meter = Meter(engine)
    right, wrong = (
        ising_bbvi.fit(pool, observed, edges, seed=0) for pool in (meter, with_settings(engine, beta=1.5))
    )
    assert np.sqrt(np.mean((right.mean - truth) ** 2)) <= 0.06 < np.sqrt(np.mean((wrong.mean - truth) ** 2))
    assert meter.usage.calls == 500


def _chain(seed, pool, count=2000, size=0.7):
    truth, edges = np.random.default_rng(seed).uniform(-size, size, 31), graphs.chain(16)
    observed = pool.sample(truth[:16], edges, truth[16:], num_reads=count, seed=seed).samples
    return truth, ising_bbvi.fit(pool, observed, edges, seed=seed, steps=100)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "count", "size"),
    [
        ({}, 2000, 0.7),
        ({}, 50, 1.0),
        ({"beta": 0.6}, 2000, 0.7),
        ({"sampler": "emulator", "options": {"warp": 0.3}}, 2000, 0.5),
    ],
    ids=["ideal", "wide against the bounds", "too hot", "warped"],
)
def test_intervals_hold_what_the_sampler_was_given(settings, count, size):
    covered = []
    for truth, posterior in (
        _chain(seed, with_settings(engine, **settings), count, size) for seed in range(16)
    ):
        low, high = posterior.interval(0.95)
        covered.append((low < truth) & (truth < high))
    assert 0.92 < np.mean(covered) < 0.98  # with no linear response, they hold about 0.85


@pytest.mark.slow
def test_fifty_dense_spins_get_intervals_that_hold():
    h, _, J, observed = dense_glass(0)
    low, high = ising_bbvi.fit(engine, observed, steps=30, seed=0).interval(0.95)
    assert 0.925 < np.mean((low < np.r_[h, J]) & (np.r_[h, J] < high)) < 0.975
    assert np.mean(high - low) < 0.07


def test_strong_couplings_are_found_by_default_and_a_bound_that_cuts_them_off_is_reported(recwarn):
    edges, truth = graphs.chain(3), np.array([0.2, 0.0, -0.3, 1.8, -1.5])
    observed = engine.sample(truth[:3], edges, truth[3:], num_reads=2000, seed=0).samples
    posterior = ising_bbvi.fit(engine, observed, edges, steps=50, seed=0)
    assert (abs(posterior.mean - truth) < 4 * posterior.sd).all() and not recwarn
    with pytest.warns(UserWarning, match="beyond bound=1,"):
        ising_bbvi.fit(engine, observed, edges, bound=1, steps=50, seed=0)


def test_too_few_steps_for_a_device_are_reported():
    observed = engine.sample(np.zeros(4), graphs.chain(4), np.zeros(3), num_reads=5000).samples
    with pytest.warns(UserWarning, match="still moving"):
        ising_bbvi.fit(
            with_settings(engine, sampler="emulator"), observed, graphs.chain(4), bound=4, steps=2, seed=0
        )


@pytest.mark.parametrize(
    ("size", "settings", "cause"),
    [
        (101, {}, "use `fit_ising`"),
        (2, {"bound": 0}, "bound: must be positive"),
        (2, {"steps": 0}, "steps: must"),
    ],
)
def test_bad_settings_are_named(size, settings, cause):
    with pytest.raises(InvalidRequest, match=cause):
        ising_bbvi.fit(engine, np.ones((200, size)), **settings)


def test_observations_must_be_spins():
    with pytest.raises(InvalidRequest, match=r"observed\[0\]\[1\]: must be -1 or \+1"):
        ising_bbvi.fit(engine, [[1, 0], [1, 1]], [[0, 1]])


def test_the_qubit_example_finds_its_angles():
    script = Path(__file__).parents[2] / "examples" / "qubit_angles.py"
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout
    true, found, low, high = np.array(re.findall(r"\d\.\d+", printed), float).reshape(3, 4).T
    assert found == pytest.approx(true, abs=0.06)
    assert high - low == pytest.approx(2 * 1.96 / np.sqrt(2000), rel=0.1)  # a shot's Fisher information is 1
