"""CD and PCD: what they learn, from which data, with how many jobs, and how they are judged."""

import numpy as np
import pytest
from scipy.sparse import coo_array, csr_array, csr_matrix

from spinpool import InvalidRequest
from spinpool.learn import CentredMachine, Meter, log_likelihood, pcd, train, with_settings
from spinpool.learn.models.machine import no_edges
from spinpool.learn.trainers import jumps, whitening
from tests.support.laws import Law, all_states, machine_law
from tests.support.machines import TEST, TRAIN, digits_error, random_model
from tests.support.seeded import engine

RBM = {"method": "pcd", "hidden": "none"}
BRIEF = RBM | {"units": 4, "steps": 5, "batch": 8}


def clusters(rows):
    """Four patterns of 300 pixels with unequal shares, blurred by flips; and the best mean log-likelihood."""
    rng, shares = np.random.default_rng(0), np.array([0.55, 0.3, 0.1, 0.05])
    patterns, kinds = rng.random((4, 300)) < 0.4, rng.choice(4, rows, p=shares)
    flips = rng.random((rows, 300)) < 0.1
    best = np.log(shares[kinds]) + np.where(flips, np.log(0.1), np.log(0.9)).sum(axis=1)
    return patterns[kinds] ^ flips, best.mean()


@pytest.mark.slow
def test_few_hidden_units_need_the_jumps_to_weigh_their_modes(monkeypatch):
    data, best = clusters(20_000)

    def shortfall():
        return best - log_likelihood(engine, train(engine, data, units=14, steps=600, **RBM).model, data).mean

    assert shortfall() < 2.5
    monkeypatch.setattr(jumps, "are_useful", lambda _: False)
    assert shortfall() > 5


@pytest.mark.parametrize("factor", [1.0, 1.2])
def test_jumps_lead_to_the_hidden_units_law_whatever_they_offer(factor):
    machine, rng = random_model(4, 3, "hidden").machine(), np.random.default_rng(0)
    joint = machine_law(*(factor * matrix for matrix in machine.matrices().values())).probabilities
    law = Law.of_energies(all_states(3, "BINARY"), -np.log(joint.reshape(16, 8).sum(axis=0)))
    hidden = np.zeros((10_000, 3))
    for _ in range(25):
        hidden = jumps.jump(rng, machine, hidden, rng.random((5, 3)))
    assert law.fits(hidden.astype(int)) == (factor == 1)


def test_whitening_caps_the_strong_directions_and_leaves_the_rest():
    rng, whitener = np.random.default_rng(0), whitening.init(60)
    axes, spreads = np.linalg.qr(rng.normal(size=(60, 60)))[0], np.r_[6, 3, np.full(58, 0.5)]
    for step in range(100):
        rows = (rng.normal(size=(1000, 60)) * spreads @ axes).astype("f")
        whitener = whitening.damp(whitener, rows, 2.0, step)
    assert (rows @ axes.T).std(axis=0) == pytest.approx(spreads * np.minimum(1, 2 / spreads**2), rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "least"),
    [({"units": 12, "sampler": "chain", "steps": 500}, -20.0), ({"units": 128}, -17.6)],
    ids=["draws", "means"],
)
def test_pcd_reaches_its_likelihood_on_the_digits(recipe, least):
    model = train(engine, TRAIN, checks=1, **RBM, **recipe).model
    assert log_likelihood(engine, model, TEST, seed=0).bounds[0] > least
    if recipe["units"] == 128:
        assert digits_error(model) < 0.070 and digits_error(model, "blackout") < 0.1095


@pytest.mark.slow
def test_pcd_trains_only_the_weights_that_a_mask_has():
    mask = np.random.default_rng(0).random((64, 12)) < 0.3
    start = CentredMachine.random(np.random.default_rng(0), TRAIN, 12, no_edges(), mask=mask).machine()
    model = train(engine, TRAIN, method="pcd", start=start, steps=300, validation=0).model
    assert np.array_equal(model.W != 0, mask)
    assert log_likelihood(engine, model, TEST).mean > log_likelihood(engine, start, TEST).mean + 2


@pytest.mark.slow
def test_pcd_learns_around_a_named_sampler_whose_law_is_not_the_machines():
    hot, means = with_settings(engine, beta=0.3), {}
    for name, pool in {"through": hot, "ideal": engine}.items():
        means[name] = digits_error(
            train(pool, TRAIN, units=16, steps=400, weight_decay=0, validation=0, **RBM).model,
            pool=hot,
            copies=2,
        )
    assert means["through"] < means["ideal"] - 0.005


@pytest.mark.parametrize(("method", "first"), [("pcd", 0), ("cd", 1)])
@pytest.mark.parametrize("k", [1, 3])
def test_a_sigmoid_takes_no_job_unless_a_sampler_is_named(method, first, k):
    recipe = BRIEF | {"method": method, "k": k}
    for pool, more in ((engine, {}), (engine, {"sampler": "auto"}), (Meter(with_settings(engine)), {})):
        assert train(pool, TRAIN, **recipe, **more).usage.calls == 0
    named = Meter(with_settings(engine, sampler="chain"))
    for pool, more in ((engine, {"sampler": "chain"}), (named, {}), (engine, {"hidden": "chain"})):
        assert train(pool, TRAIN, **recipe | more).usage.calls == 5 * (first + k) + 1  # and the examples


@pytest.mark.parametrize("method", ["cd", "pcd", "field-spsa"])
def test_weight_decay_shrinks_the_weights(method):
    recipe = RBM | {"method": method, "units": 8, "steps": 60, "batch": 32, "validation": 0}
    free, decayed = (train(engine, TRAIN, weight_decay=decay, **recipe).model.W.std() for decay in (0, 5))
    assert decayed < 0.6 * free


def test_l1_decay_clears_the_small_weights_and_keeps_the_large():
    recipe = RBM | {"units": 8, "steps": 150, "batch": 32, "validation": 0}
    free, decayed = (abs(train(engine, TRAIN, l1_decay=decay, **recipe).model.W) for decay in (0, 1))
    assert np.median(decayed) < 0.2 * np.median(free) and decayed.max() > 0.5 * free.max()


@pytest.mark.parametrize(
    ("steps", "units", "share"), [(2000, 480, 0.5), (20_000, 480, 0.05), (20_000, 40, 0.5)]
)
def test_a_long_run_of_many_hidden_units_starts_with_few_on(steps, units, share):
    model = train(engine, TRAIN, units=units, steps=steps, validation=0, callback=lambda _: True, **RBM).model
    assert model.sample_hidden(engine, TRAIN[:100]).mean() == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("method", ["pcd", "field-spsa"])
@pytest.mark.parametrize("form", [lambda x: 2.0 * x - 1, csr_matrix, coo_array, lambda x: x.astype("f")])
def test_any_form_of_the_same_data_gives_the_same_machine(method, form):
    given, plain = (train(engine, rows, **BRIEF | {"method": method}).model for rows in (form(TRAIN), TRAIN))
    assert np.array_equal(given.W, plain.W) and np.array_equal(given.prototypes, plain.prototypes)
    assert log_likelihood(engine, given, form(TEST)).mean == log_likelihood(engine, plain, TEST).mean
    completed = (
        given.complete(engine, rows, np.arange(64) < 32, seed=0) for rows in (form(TEST[:2]), TEST[:2])
    )
    assert np.array_equal(*completed)


@pytest.mark.slow
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_grey_levels_are_probabilities(form):
    grey, states = np.tile([[0.9, 0.7, 0], [0.2, 0.4, 1]], (10_000, 1)), all_states(3, "BINARY")
    model = train(engine, form(grey), units=3, steps=600, **RBM).model
    law = np.where(states[:, None], grey[:2], 1 - grey[:2]).prod(axis=2).mean(axis=1)
    assert np.exp(log_likelihood(engine, model, states).values) == pytest.approx(law, abs=0.015)


@pytest.mark.parametrize(
    ("data", "recipe", "cause"),
    [
        ([[0, 0.5], [255, 0]], {}, r"data\[1\]\[0\]: must be 0 or 1, or a probability.*not 255"),
        ([[-1, 1], [-1, 0]], {}, r"data\[1\]\[1\].*not 0"),
        ([[0, np.nan]], {}, r"data\[0\]\[1\].*not nan"),
        (csr_array([[0, 1], [0, 3]]), {}, r"data\[1\]\[1\].*not 3"),
        (csr_array([[0, 1], [0, -1]]), {}, r"data\[1\]\[1\].*not -1"),
        (coo_array(([1, 1], ([0, 0], [1, 1]))), {}, r"data\[0\]\[1\].*not 2"),
        (TRAIN.reshape(-1, 8, 8), {}, "flatten each image"),
        (TRAIN, {"method": "cd", "l1_decay": 0.1}, "l1_decay: is not a setting of CD"),
        (TRAIN, {"k": 0}, "k: "),
        (TRAIN, {"weight_decay": -1}, "weight_decay: "),
        (TRAIN, {"method": "bbvi", "k": 2}, "k: is not a setting of BBVI"),
    ],
)
def test_bad_data_or_settings_are_named(data, recipe, cause):
    with pytest.raises(InvalidRequest, match=cause):
        train(engine, data, **BRIEF | recipe)


@pytest.mark.slow
def test_sparse_data_is_never_spelled_out_whole():
    rows = np.arange(10**6)
    data = csr_array((np.ones(len(rows)), (rows, rows % 20_000)))  # 20 GB, at a byte an entry
    model = train(engine, data, **BRIEF | {"validation": 1e-5}).model
    assert model.shape == (20_000, 4)


@pytest.mark.parametrize("method", ["cd", "pcd"])
def test_they_are_validated_by_likelihood_where_it_is_cheap_and_else_by_pseudo_likelihood(method):
    same = np.tile(TRAIN[0], (20, 1))
    run = train(engine, same, method=method, units=4, steps=6, checks=2)
    assert run.measure == "negative log-likelihood" and list(run.validation) == [0, 3, 6]
    assert run.validation_loss == pytest.approx(-log_likelihood(engine, run.model, same).mean, abs=1e-4)
    run = train(engine, TRAIN, method=method, units=24, steps=40, checks=2)
    assert run.measure == "negative log pseudo-likelihood" and run.validation[40] < run.validation[0] - 3
    assert run.validation_error == pytest.approx(digits_error(run.model, copies=2), abs=0.01)


def test_patience_stops_a_machine_that_is_learning_its_data_by_heart():
    run = train(engine, TRAIN[:40], units=8, weight_decay=0, validation=0.5, patience=2, checks=100, **RBM)
    assert run.ending == "stopped early" and run.validation_loss == min(run.validation.values())
    assert run.validation_loss < run.validation[len(run.losses)]


def test_a_callback_gets_each_steps_model_and_losses_and_can_stop_the_run(tmp_path):
    seen = []
    whole = train(engine, TRAIN, callback=seen.append, **BRIEF)
    assert [(run.ending, len(run.losses)) for run in seen] == [("running", done) for done in range(1, 6)]
    assert np.array_equal(seen[-1].model.W, whole.model.W) and seen[-1].validation == whole.validation
    place = {"checkpoint": tmp_path / "c.npz"}
    stopped = train(engine, TRAIN, callback=lambda run: len(run.losses) == 2, **BRIEF | place)
    assert stopped.ending == "stopped early" and np.array_equal(stopped.model.W, seen[1].model.W)
    resumed = train(engine, TRAIN, **BRIEF | place)
    assert (
        np.array_equal(resumed.model.W, whole.model.W) and resumed.validation_error == whole.validation_error
    )
    with pytest.raises(InvalidRequest, match="with other k"):
        train(engine, TRAIN, k=2, **BRIEF | place)


def test_a_step_leaves_its_state_as_it_was():
    state = pcd.init(random_model(64, 5, "hidden visible"))
    for _ in range(2):
        (first, _), (second, _) = (pcd.step(np.random.default_rng(0), state, engine, TRAIN[:9]) for _ in "ab")
        assert np.array_equal(first.model.theta, second.model.theta)
        assert not np.array_equal(first.model.theta, state.model.theta)
        state = first
