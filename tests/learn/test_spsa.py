import numpy as np
import pytest

from spinpool.learn import spsa


def test_bounds_hold_for_every_evaluation():
    seen = []

    def loss(x):
        seen.append(x)
        return (x[0] - 3) ** 2 + (x[1] + 3) ** 2

    found = spsa.minimize(loss, [0, 0], seed=0, bounds=[(-1, 1), (-1, 1)])
    assert np.abs(seen).max() <= 1
    assert found.x == pytest.approx([1, -1], abs=0.02)


def test_a_steep_loss_converges_with_default_gains():
    assert spsa.minimize(lambda x: 1000 * x[0] ** 2, [1.0], seed=0).x == pytest.approx([0], abs=1e-6)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_a_noisy_quadratic_at_any_scale(scale):
    noise, target = np.random.default_rng(1), np.linspace(-2, 2, 20)
    found = spsa.minimize(
        lambda x: scale * (((x - target) ** 2).sum() + 0.1 * noise.normal()), np.zeros(20), seed=0
    )
    assert np.abs(found.x - target).max() < 0.2


def test_a_loss_that_is_not_a_number_is_an_error():
    with pytest.raises(FloatingPointError, match="nan"):
        spsa.minimize(lambda x: x[0] if x[0] > -3 else np.nan, [0.0], seed=0)


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    def run(rng, state, steps):
        for _ in range(steps):
            state, _ = spsa.step(rng, state, lambda points: (points**4).sum(axis=1), spsa.Gains(a=0.01))
        return state

    unbroken = run(np.random.default_rng(0), spsa.init([1, 2]), 20)
    rng, resumed_rng = np.random.default_rng(0), np.random.default_rng()
    np.savez(tmp_path / "state.npz", **run(rng, spsa.init([1, 2]), 8)._asdict())
    resumed_rng.bit_generator.state, saved = rng.bit_generator.state, np.load(tmp_path / "state.npz")
    assert np.array_equal(run(resumed_rng, spsa.State(saved["x"], int(saved["steps"])), 12).x, unbroken.x)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_the_scale_of_x_does_not_matter_either(scale):
    noise, target = np.random.default_rng(1), np.linspace(-2, 2, 20)
    found = spsa.minimize(
        lambda x: ((x / scale - target) ** 2).sum() + 0.1 * noise.normal(), np.zeros(20), seed=0
    )
    assert np.abs(found.x / scale - target).max() < 0.05


def test_probes_do_not_widen_past_a_periodic_loss():
    noise = np.random.default_rng(1)
    found = spsa.minimize(lambda x: -np.cos(x - 1.5).sum() + 0.1 * noise.normal(), [0, 0], seed=0)
    assert found.x == pytest.approx([1.5, 1.5], abs=0.1)


def test_common_random_numbers_cancel_noise():
    def loss(x, seed=None):
        return (x**2).sum() + 10 * np.random.default_rng(seed).normal()

    shared, apart = (
        spsa.minimize(f, np.ones(5), seed=0, gains=spsa.Gains(0.1), common_random=True).x
        for f in (loss, lambda x, seed: loss(x, [seed, hash(tuple(x)) % 2**32]))
    )
    assert np.abs(shared).max() < 0.01 < np.abs(apart).max()


def test_many_perturbations_average_to_the_gradient():
    slopes, gains = np.array([1.0, -2, 0, 3]), spsa.Gains(a=1, perturbations=5000)
    moved, _ = spsa.step(
        np.random.default_rng(0), spsa.init(np.zeros(4)), lambda points: points @ slopes, gains
    )
    assert -moved.x == pytest.approx(slopes, abs=0.2)
