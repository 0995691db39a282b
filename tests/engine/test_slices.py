import threading

import numpy as np
import pytest

from spinpool import graphs
from spinpool.graphs import complete
from spinpool_engine.slices import LONG_STEPS, finish, punctually
from spinpool_engine.work import work
from tests.support.laws import energy
from tests.support.problems import spin_glass
from tests.support.seeded import fields, sample


def test_it_yields_while_a_long_step_runs():
    gate = threading.Event()

    def blocked():
        yield LONG_STEPS
        gate.wait()
        return 7

    slices = punctually(blocked())
    next(slices), next(slices)
    gate.set()
    assert finish(slices) == 7


def test_a_long_steps_error_reaches_the_caller():
    def failing():
        yield LONG_STEPS
        raise KeyError

    with pytest.raises(KeyError):
        finish(punctually(failing()))


@pytest.mark.parametrize(
    ("edges", "settings", "is_long"),
    [
        (graphs.torus(200), {"sampler": "gibbs", "num_reads": 1, "options": {"num_sweeps": 1}}, True),
        (complete(23), {"sampler": "exact", "num_reads": 1}, True),
        (complete(10), {}, False),
    ],
)
def test_only_heavy_jobs_ask_for_a_thread(edges, settings, is_long):
    assert (LONG_STEPS in work(fields(**spin_glass(edges), **settings))) == is_long


@pytest.mark.parametrize("reads", [1, 5, 40])
@pytest.mark.parametrize("shares_J", [True, False])
def test_energies_do_not_depend_on_their_slices(monkeypatch, reads, shares_J):
    rng, edges = np.random.default_rng(0), complete(9)
    h, J = rng.normal(size=(50, 9)), rng.normal(size=(1 if shares_J else 50, len(edges)))
    whole = sample(h, edges, J, num_reads=reads)
    monkeypatch.setattr("spinpool_engine.energies._TERMS_PER_SLICE", 1)
    assert np.array_equal(sample(h, edges, J, num_reads=reads).energies, whole.energies)
    for row in range(50):
        assert whole.energies[row] == pytest.approx(
            energy(whole.samples[row], h[row], edges, J[row % len(J)])
        )


def test_a_time_limit_cuts_the_scouts_short_and_gives_no_verdict(monkeypatch):
    monkeypatch.setattr("spinpool_engine.monte_carlo.scouts._VISITS_PER_SLICE", 1)
    found = sample(**spin_glass(complete(30)), beta=0.2, options={"time_limit": 1e-9}).diagnostics
    assert (found["converged"], found["timed_out"], found["num_sweeps"]) == (None, True, 1)
