"""Steps between checks are cheap only where a short, plain run is right."""

from types import SimpleNamespace

import numpy as np
import pytest

from spinpool import graphs
from spinpool.learn import train, with_settings
from spinpool.learn.trainers.sweep_tuning import CHECK_EVERY, TunedSampler
from tests.support.seeded import engine

DATA = np.random.default_rng(0).integers(2, size=(40, 12))
TORUS = graphs.torus(6)
DEVICES = [
    {"sampler": "gibbs"},
    pytest.param({"sampler": "tempering"}, marks=pytest.mark.slow),
    {"sampler": "emulator", "options": {"engine": "gibbs", "warp": 0}},
]


def recorded(log):
    def sample(*terms, **settings):
        result = engine.sample(*terms, **settings)
        log.append(result.diagnostics)
        return result

    return SimpleNamespace(sample=sample)


def magnetisations(device, steps):
    """Of a ferromagnet on 0/1 units, for each step's coupling and field as they would be on spins."""
    pool, effort, found = with_settings(engine, beta=2, **device), {}, []
    for step, (J, h) in enumerate(steps):
        tuned = TunedSampler(pool, effort, step)
        terms = np.full((24, 36), 2 * h - 8 * J), TORUS, np.full(len(TORUS), 4 * J)
        found.append(2 * tuned.sample(*terms, vartype="BINARY", num_reads=1, seed=step).samples.mean() - 1)
        effort = tuned.effort
    return found


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("first", [(-1, 0.03), (-1, 5), (-0.01, 0.03)], ids=["same", "fields", "couplings"])
def test_no_step_uses_a_stuck_sampler_whatever_the_check_saw(device, first):
    assert magnetisations(device, [first, (-1, 0.03), (-1, 0.03)])[1:] == pytest.approx([-0.974] * 2, abs=0.3)


@pytest.mark.parametrize("options", [{}, {"max_sweeps": 4096}])
def test_effort_is_fixed_between_checks_of_mixing(options):
    log = []
    recipe = {"steps": CHECK_EVERY + 2, "validation": 0, "units": 8}
    train(recorded(log), DATA, sampler="gibbs", options=options, **recipe)
    assert [found["adaptive"] for found in log[:4]] == [True, True, False, False]
    assert log[2]["num_sweeps"] == log[0]["num_sweeps"] // 4
    assert 4 <= sum(found["adaptive"] for found in log) < CHECK_EVERY / 4


def test_a_number_of_sweeps_that_the_caller_set_is_kept():
    log = []
    train(recorded(log), DATA, sampler="gibbs", options={"num_sweeps": 300}, steps=3, validation=0, units=8)
    assert {found["num_sweeps"] for found in log} == {300}


def test_a_calls_own_settings_and_options_win():
    echo = SimpleNamespace(sample=lambda *_, **settings: settings)
    pool = with_settings(echo, beta=2, sampler="gibbs", options={"max_sweeps": 64, "best_effort": True})
    assert pool.sample([], [], [], beta=3, options={"max_sweeps": 128}) == {
        "beta": 3,
        "sampler": "gibbs",
        "options": {"max_sweeps": 128, "best_effort": True},
    }
