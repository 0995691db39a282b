"""Sweeps in bytes, for terms that are small whole multiples of one unit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinpool import graphs
from spinpool.graphs import complete
from spinpool_engine.monte_carlo.counting import unit_of
from spinpool_engine.monte_carlo.effort import Effort
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble, Window
from spinpool_engine.slices import finish
from spinpool_engine.task import make_task
from tests.support.laws import energy, law
from tests.support.seeded import plan, sample

COPIES = 6  # make it large enough to be counted


def whole_glass(seed, unit=0.3):
    rng = np.random.default_rng(seed)
    return {
        "h": unit * rng.integers(-3, 4, 6),
        "edges": complete(6),
        "J": unit * rng.choice([-2, -1, 1, 2], 15),
    }


def copies_of(problem):
    edges = (problem["edges"] + 6 * np.arange(COPIES)[:, None, None]).reshape(-1, 2)
    return {"h": np.tile(problem["h"], COPIES), "edges": edges, "J": np.tile(problem["J"], COPIES)}


@pytest.mark.parametrize("sampler", ["gibbs", "tempering"])
@pytest.mark.parametrize("seed", range(2))
def test_the_law_and_ln_z(sampler, seed):
    small = whole_glass(seed)
    assert unit_of(make_task(plan(**copies_of(small)))) == pytest.approx(0.3)
    result = sample(**copies_of(small), sampler=sampler, num_reads=5000)
    assert law(**small).fits(result.samples.reshape(-1, 6))
    assert not law(**small, beta=1.1).fits(result.samples.reshape(-1, 6))
    if sampler == "tempering":
        assert result.log_z == pytest.approx(COPIES * law(**small).log_z, abs=4 * result.log_z_error)


def test_chances_below_one_in_65536_are_kept():
    """Of 17 million draws, 104 should go against the field."""
    problem = {"h": np.full(1024, 6.0), "edges": [[0, 1]], "J": [6.0]}
    ups = (
        sample(**problem, sampler="gibbs", num_reads=2**14, options={"num_sweeps": 1}).samples[:, 2:] > 0
    ).sum()
    assert 70 < ups < 140


@given(st.integers(0, 1000), st.sampled_from([6, 24]), st.sampled_from([1, 2]))
def test_energies_are_those_of_the_states(seed, side, temperatures):
    rng, edges = np.random.default_rng(seed), graphs.torus(side)
    problem = {"h": rng.integers(-3, 4, side**2), "edges": edges, "J": rng.integers(-3, 4, len(edges))}
    task = make_task(plan(**problem, sampler="gibbs", beta=0.1, num_reads=70, seed=seed))
    ensemble = VectorEnsemble(task, Effort(70), temperatures=temperatures, snapshots=1)
    finish(ensemble.run(Window(4, 1, 1)))
    assert unit_of(task) == 1
    assert ensemble.energies()[..., -1].ravel() == pytest.approx(
        0.1 * energy(2 * ensemble.reads()[0] - 1, **problem)
    )


@pytest.mark.parametrize("change", [{"h": 0.31}, {"h": 6.0}, {"J": 1e-3}])
def test_other_terms_have_no_unit(change):
    problem = copies_of(whole_glass(0))
    for name, value in change.items():
        problem[name][-1] = value
    assert unit_of(make_task(plan(**problem))) == 0
