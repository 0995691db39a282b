"""Problems with hidden basins are answered rightly or refused, through every sampler that sweeps."""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import dimod
import numpy as np
import pytest

from spinpool import NotConverged
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble
from spinpool_engine.monte_carlo.search import Search
from spinpool_engine.samplers.neal.run import _NealEnsemble
from tests.support import adversarial, families
from tests.support.families import in_three_forms, known_failures
from tests.support.seeded import engine, sample
from tests.support.solved import by_counts

FAILURES = known_failures()
WEIGHTED, SWITCH = FAILURES["weighted independent set"], FAILURES["big-M switch"]


@pytest.fixture
def no_scouts(monkeypatch):
    monkeypatch.setattr("spinpool_engine.monte_carlo.scouts._place", lambda *_, **__: ())


@pytest.mark.parametrize(
    ("name", "sampler"),
    [
        pytest.param(*case, marks=[pytest.mark.slow] * (case == ("random independent set", "tempering")))
        for case in itertools.product(FAILURES, ["auto", "gibbs", "tempering", "neal"])
    ],
)
def test_problems_that_fool_random_starts_are_answered_rightly(name, sampler):
    result = sample(**FAILURES[name].terms, sampler=sampler, num_reads=200)
    assert result.diagnostics["converged"] and not FAILURES[name].faults(result)


@pytest.mark.parametrize("name", FAILURES)
def test_without_scouts_they_pass_as_converged_and_the_test_sees_it(name, no_scouts):
    result = sample(**FAILURES[name].terms, sampler="gibbs", num_reads=200)
    assert result.diagnostics["converged"] and "means" in FAILURES[name].faults(result)


def test_the_test_sees_a_wrong_temperature_in_each_statistic():
    result = sample(**WEIGHTED.terms, sampler="tempering", beta=0.8, num_reads=2000)
    assert WEIGHTED.faults(result) == ["means", "correlations", "ln Z"]


def test_an_independent_set_on_a_random_bipartite_graph_takes_the_heavy_side():
    edges = np.argwhere(np.random.default_rng(0).random((60, 60)) < 0.2) + np.array([0, 60])
    bqm = dimod.generators.maximum_weight_independent_set(edges.tolist(), enumerate([2] * 60 + [1] * 60))
    h, (first, second, J), _ = bqm.to_numpy_vectors(range(120))
    energies = sample(h, np.c_[first, second], J, vartype="BINARY", beta=2, num_reads=1000).energies
    assert energies.mean() == pytest.approx(-120 / (1 + np.exp(-4)), abs=0.5)


@pytest.mark.parametrize("family", families.FAMILIES)
def test_each_family_is_right_in_any_numbering_and_gauge(family):
    for seed, problem in enumerate(in_three_forms(family, 40, seed=0)):
        result = sample(**problem.terms, num_reads=256, seed=seed)
        assert result.diagnostics["converged"] and not problem.faults(result)


@pytest.mark.parametrize(
    "family",
    [
        pytest.param(each, marks=[pytest.mark.slow] * (place % 5 > 0))
        for place, each in enumerate(adversarial.TUNED)
    ],
)
def test_a_short_run_on_a_family_made_to_fool_it_is_right_or_flagged(family):
    problem, options = in_three_forms(family, 80, seed=0)[2], {"best_effort": True, "max_sweeps": 512}
    result = sample(**problem.terms, sampler="gibbs", num_reads=256, options=options)
    assert not (result.diagnostics["converged"] and problem.faults(result))


def test_each_row_of_a_batch_finds_its_own_basin():
    rows = [by_counts([1, 25], [-depth, -1], [[0, 50], [50, 0.01]]) for depth in (10, 30, 32, 40, 5)]
    result = sample(**SWITCH.terms | {"h": [row.h for row in rows]}, sampler="gibbs", num_reads=500)
    for row, samples in zip(rows, result.samples, strict=True):
        assert not row.faults(SimpleNamespace(samples=samples, log_z=None))
    singles = sample(**SWITCH.terms | {"h": [rows[0].h, rows[3].h] * 20}, sampler="gibbs", num_reads=1)
    assert singles.samples[:, 0, 0].tolist() == [0, 1] * 20


def test_a_clamp_can_change_which_basin_matters():
    """The last variable, when on, takes away the switch's reward."""
    h, edges, J = np.r_[SWITCH.h, 0], np.r_[SWITCH.edges, [[0, 26]]], np.r_[SWITCH.J, 30]
    result = sample(h, edges, J, vartype="BINARY", sampler="gibbs", options={"clamp": {26: [0, 1]}})
    assert result.samples[:, :, 0].mean(axis=1) == pytest.approx([1, 0], abs=0.02)


def test_the_emulator_finds_the_basin_too():
    result = sample(**WEIGHTED.terms, sampler="emulator", options={"warp": 0}, num_reads=500)
    assert result.diagnostics["engine"] == "gibbs" and not WEIGHTED.faults(result)


def test_path_integrals_refuse_what_they_cannot_mix():
    with pytest.raises(NotConverged):
        sample(**WEIGHTED.terms, sampler="emulator", options={"warp": 0, "gamma": 0.1, "max_sweeps": 128})


@pytest.mark.parametrize("sampler", ["gibbs", "tempering", "neal"])
def test_a_fixed_run_in_the_wrong_basin_is_not_marked_converged(sampler):
    result = sample(**SWITCH.terms, sampler=sampler, options={"num_sweeps": 512})
    assert result.samples[:, 0].mean() < 0.5 and result.diagnostics["converged"] is False


def test_a_fixed_run_takes_no_read_from_a_scout():
    shallow = replace(SWITCH, h=np.r_[-15, SWITCH.h[1:]])
    assert not sample(**shallow.terms, sampler="gibbs", options={"num_sweeps": 512}).samples[:, 0].any()


def test_an_estimate_of_ln_z_below_a_bound_is_refused(no_scouts, monkeypatch):
    monkeypatch.setattr(Search, "assist", lambda *_: iter(()))
    with pytest.raises(NotConverged, match="below a lower bound"):
        sample(**SWITCH.terms, sampler="tempering", options={"max_sweeps": 2048})


@pytest.mark.parametrize("sampler", ["gibbs", "tempering", "neal"])
def test_slices_and_threads_do_not_change_an_assisted_run(sampler, monkeypatch):
    problem = families.narrow_well(np.random.default_rng(0), 30)
    terms = problem.terms | {"h": [problem.h, 0.99 * problem.h, 1.01 * problem.h], "sampler": sampler}
    whole = sample(**terms)
    monkeypatch.setattr(VectorEnsemble, "updates_per_slice", 2**17)
    monkeypatch.setattr(_NealEnsemble, "updates_per_slice", 2**15)
    monkeypatch.setattr("spinpool_engine.monte_carlo.scouts._VISITS_PER_SLICE", 1)
    monkeypatch.setattr(engine, "threads", 2)
    assert whole.diagnostics["assisted"]
    assert (sample(**terms).samples == whole.samples).all()


@pytest.mark.slow
def test_a_jump_to_a_phase_outlives_its_own_success():
    """Chains that it frees look like neither phase."""
    problem = families.switched_count(np.random.default_rng(1), 90)
    result = sample(**problem.terms, sampler="gibbs", options={"max_sweeps": 8192})
    assert not problem.faults(result)
