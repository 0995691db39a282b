from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from spinpool import InvalidRequest
from spinpool.learn import field_spsa, log_likelihood, train, with_settings
from tests.support.laws import Law, all_states
from tests.support.machines import TRAIN, digits_error, random_model
from tests.support.seeded import engine

JOBS_A_STEP = {"field-spsa": 1, "spsa": 1, "bbvi": 1, "cd": 2, "pcd": 1}


@cache
def by_cd():
    return train(engine, TRAIN, method="cd").model


@cache
def rough_start():
    return train(engine, TRAIN, method="cd", units=16, hidden="none", steps=20).model


@pytest.mark.parametrize(
    ("recipe", "denoise", "blackout"),
    [
        ({}, 0.056, 0.066),
        pytest.param({"separate_decoder": True}, 0.047, 0.052, marks=pytest.mark.slow),
        pytest.param({"hidden": "chimera", "sampler": "gibbs"}, 0.056, 0.066, marks=pytest.mark.slow),
    ],
    ids=["tied", "decoder", "chimera"],
)
def test_field_spsa_reaches_its_figures(recipe, denoise, blackout):
    for task, limit in {"denoise": denoise, "blackout": blackout}.items():
        assert digits_error(train(engine, TRAIN, task=task, **recipe).model, task) <= limit


@pytest.mark.slow
def test_cd_reaches_its_figures():
    assert digits_error(by_cd()) <= 0.072
    assert 0.097 < digits_error(by_cd(), "blackout") <= 0.107


@pytest.mark.slow
@pytest.mark.parametrize("method", ["spsa", "bbvi"])
def test_a_pure_black_box_method_improves_on_cd(method):
    run = train(engine, TRAIN, method=method, task="blackout", start=by_cd())
    assert digits_error(run.model, "blackout") <= 0.097


def test_field_spsa_learns_nothing_from_a_sampler_that_ignores_its_input():
    deaf = SimpleNamespace(sample=lambda h, *rest, **settings: engine.sample(0 * h, *rest, **settings))
    assert digits_error(train(deaf, TRAIN, steps=200).model, pool=deaf) > 0.12


@pytest.mark.slow
def test_training_through_a_warp_wins_back_most_of_its_cost():
    device = with_settings(engine, sampler="emulator")
    ideal, through = (train(pool, TRAIN, separate_decoder=True).model for pool in (engine, device))
    harmed = digits_error(ideal, pool=device)
    assert harmed - digits_error(through, pool=device) >= 0.75 * (harmed - digits_error(ideal)) > 0.001


@pytest.mark.parametrize("method", ["cd", "pcd"])
def test_likelihood_trainers_learn_couplings_that_one_hidden_unit_cannot_stand_in_for(method):
    states = all_states(5, "BINARY")
    law = Law.of_energies(states, -2.0 * (states[:, 1:] == states[:, :-1]).sum(axis=1))
    data = np.random.default_rng(0).choice(states, 4000, p=law.probabilities)
    best = np.log(law.probabilities[law.index(data)]).mean()
    coupled, plain = (
        log_likelihood(
            engine,
            train(engine, data, method=method, units=1, visible=graph, steps=600, rate=0.05).model,
            data,
        ).mean
        for graph in ("chain", "none")
    )
    assert plain < best - 0.1 and coupled > best - 0.02


def test_the_gradient_through_coupled_visible_units_is_that_of_the_exact_error():
    model, hidden, target = (
        random_model(3, 2, "visible"),
        np.array([1, 0], np.int8),
        np.array([1, 0, 1], np.int8),
    )

    def exact_error(theta):
        machine, states = model.at(theta).machine(), all_states(3, "BINARY")
        law = Law.of_energies(
            states, -states @ machine.W @ hidden - ((states @ machine.L) * states).sum(axis=1)
        )
        return ((law.probabilities @ states - target) ** 2).sum()

    exact = model.split(
        np.array(
            [
                exact_error(model.theta + d) - exact_error(model.theta - d)
                for d in 1e-5 * np.eye(len(model.theta))
            ]
        )
        / 2e-5
    )
    rows = np.tile(hidden, (2, 5000, 1)), np.tile(target, (5000, 1))
    found = field_spsa._coupled(np.random.default_rng(0), engine, model, model.machine(), *rows)
    assert found.by_field.mean(axis=(0, 1)) == pytest.approx(exact.visible_bias, abs=0.01)
    assert found.by_coupling == pytest.approx(exact.visible_couplings, abs=0.01)
    assert np.abs(exact.visible_couplings).max() > 0.04


@pytest.mark.parametrize("method", JOBS_A_STEP)
@pytest.mark.parametrize("visible", ["none", "chain"])
def test_the_jobs_of_a_step_and_that_a_seed_repeats_a_run_on_any_pool(pool, method, visible):
    recipe = {
        "method": method,
        "visible": visible,
        "hidden": "chain",
        "steps": 3,
        "batch": 8,
        "validation": 0,
    }
    there, here = (train(each, TRAIN, start=rough_start(), **recipe) for each in (pool, engine))
    assert np.array_equal(there.state.model.theta, here.state.model.theta)
    more = visible != "none"
    assert there.usage.calls == 3 * (JOBS_A_STEP[method] + more) + 1 + more  # and the examples at the end


@pytest.mark.parametrize("method", JOBS_A_STEP)
@pytest.mark.parametrize("sampler", ["chain", "exact", "gibbs", "tempering", "neal", "anneal", "emulator"])
def test_every_trainer_works_on_every_sampler(method, sampler):
    recipe = {"method": method, "hidden": "chain", "steps": 3, "batch": 4, "validation": 0}
    run = train(engine, TRAIN, start=rough_start(), sampler=sampler, **recipe)
    assert run.ending == "finished" and run.model.couplings.any()


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ({"method": "cd", "separate_decoder": True}, "separate decoder"),
        ({"hidden": "chimera", "units": 12}, "not a graph on 12 units"),
        ({"hidden": [[0, 5]], "units": 4}, "one of the 4 units"),
        ({"hidden": [[1, 1]]}, "two different units"),
        ({"metod": "cd"}, "did you mean 'method'"),
        ({"patience": 2, "validation": 0}, "needs validation"),
    ],
)
def test_a_bad_recipe_is_named(recipe, cause):
    with pytest.raises(InvalidRequest, match=cause):
        train(engine, TRAIN, **recipe)
