from types import SimpleNamespace

import numpy as np
import pytest

from spinpool.demo import digits
from spinpool.learn import (
    CentredMachine,
    corruption,
    field_spsa,
    plain_spsa,
    reconstruction_error,
    with_settings,
)
from spinpool.learn.effort import CHECK_EVERY
from tests.support import in_process

TRAIN, VALIDATION = np.split(digits.load()[0], [1200])


def train(trainer, pool, steps, *settings):
    rng = np.random.default_rng(0)
    state = trainer.init(CentredMachine.random(rng, TRAIN))
    for _ in range(steps):
        batch = TRAIN[rng.integers(len(TRAIN), size=128)]
        state, _ = trainer.step(rng, state, pool, batch, corruption.flip(rng, batch), *settings)
    return state.model


def error(model, pool=in_process):
    clean = np.tile(VALIDATION, (5, 1))
    return reconstruction_error(
        pool, model.machine(), clean, corruption.flip(np.random.default_rng(1), clean), seed=0
    )


def test_field_spsa_learns_from_the_samples_and_not_without_them():
    deaf = SimpleNamespace(sample=lambda h, *rest, **settings: in_process.sample(0 * h, *rest, **settings))
    schedule = field_spsa.Schedule(steps=200)
    assert error(train(field_spsa, in_process, 200, schedule)) < 0.06
    assert error(train(field_spsa, deaf, 200, schedule), deaf) > 0.12


def test_plain_spsa_lowers_the_error():
    before, after = (error(train(plain_spsa, in_process, steps)) for steps in (0, 500))
    assert before > 0.125
    assert after < 0.115


@pytest.mark.parametrize("trainer", [field_spsa, plain_spsa])
def test_a_step_is_one_job_and_a_seed_repeats_a_run_on_any_pool(pool, trainer):
    before = pool.submit([0]).id
    assert np.array_equal(train(trainer, pool, 5).theta, train(trainer, in_process, 5).theta)
    assert pool.jobs(limit=6)[5].id == before


@pytest.mark.parametrize("trainer", [field_spsa, plain_spsa])
def test_monte_carlo_effort_is_fixed_between_checks_of_mixing(trainer):
    verdicts = []

    def sample(*terms, **settings):
        result = in_process.sample(*terms, **settings)
        verdicts.append((result.diagnostics["converged"], result.diagnostics["num_sweeps"]))
        return result

    train(trainer, with_settings(SimpleNamespace(sample=sample), sampler="gibbs"), CHECK_EVERY + 2)
    assert [step for step, (converged, _) in enumerate(verdicts) if converged] == [0, CHECK_EVERY]
    assert verdicts[1] == (None, verdicts[0][1] // 4)
