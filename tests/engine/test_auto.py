"""How `auto` weighs the samplers against each other, and when it gives up."""

import numpy as np
import pytest

from spinpool import NotConverged, graphs
from spinpool.graphs import complete
from spinpool_engine.samplers.gibbs.run import GibbsRun
from tests.support.laws import is_measurably_wrong
from tests.support.problems import ferromagnet, spin_glass
from tests.support.seeded import sample
from tests.support.solved import by_counts


def signs(edges, seed=0):
    return {
        "h": np.zeros(edges.max() + 1),
        "edges": edges,
        "J": np.random.default_rng(seed).choice([-1, 1], len(edges)),
    }


@pytest.fixture
def little_patience(monkeypatch):
    monkeypatch.setattr("spinpool_engine.monte_carlo.rounds._PATIENCE", 2**20)


def test_gibbs_keeps_what_it_can_do():
    for beta in (0.005, 1):
        assert sample(**ferromagnet(complete(40), 0.02), beta=beta).sampler == "gibbs"


def test_a_glass_goes_to_tempering_without_moves(monkeypatch):
    problem = signs(graphs.grid(14))
    truth, warmer = (sample(**problem, beta=beta, options={"marginals": True}) for beta in (2, 1))
    monkeypatch.setattr("spinpool_engine.samplers.exact.AUTO_ENTRIES", 0)
    monkeypatch.setattr("spinpool_engine.samplers.auto._LAST_RESORT_ENTRIES", 0)
    result = sample(**problem, beta=2, num_reads=500)
    assert (result.sampler, result.guarantee, result.diagnostics["assisted"]) == ("tempering", "mcmc", False)
    assert not is_measurably_wrong(result.samples, problem, truth)
    assert is_measurably_wrong(result.samples, problem, warmer)


def test_tempering_keeps_a_basin_that_only_the_moves_of_gibbs_reach(monkeypatch):
    """The race is forced, by a first run that never passes."""
    judge = GibbsRun.run_round

    def never_passes(run, ensemble):
        return (yield from judge(run, ensemble)) | {"converged": False}

    monkeypatch.setattr(GibbsRun, "run_round", never_passes)
    monkeypatch.setattr("spinpool_engine.samplers.auto._GIBBS_SWEEPS", 512)
    monkeypatch.setattr("spinpool_engine.samplers.auto._TEMPERING_SWEEPS", 0)
    problem = by_counts([1, 40], [-51.5, -1], [[0, 50], [50, 0.001]])
    result = sample(**problem.terms, num_reads=500)
    assert 0.1 < problem.means[0] < 0.9 and result.sampler == "tempering" and not problem.faults(result)


def test_exact_takes_over_where_it_would_be_quicker_after_all(monkeypatch):
    monkeypatch.setattr("spinpool_engine.samplers.exact.AUTO_ENTRIES", 0)
    problem = signs(graphs.chimera(3))
    assert [sample(**problem, beta=beta).sampler for beta in (0.1, 3)] == ["gibbs", "exact"]


def test_it_fails_when_nothing_mixes():
    with pytest.raises(NotConverged, match=r"lower beta \(.* quickly up to beta [01]\.\d+\).*`max_sweeps`"):
        sample(**spin_glass(graphs.chimera(8)), beta=10, options={"max_sweeps": 64})


def test_a_hopeless_run_ends_early(little_patience):
    hopeless = spin_glass(complete(120), fields=0) | {"beta": 3, "sampler": "gibbs"}
    with pytest.raises(NotConverged, match=r"in [12],\d+ sweeps.*at its pace"):
        sample(**hopeless)


def test_a_slow_run_that_is_getting_there_is_not_ended(little_patience):
    result = sample(**spin_glass(graphs.chimera(6)), beta=2.5, sampler="gibbs")
    assert result.diagnostics["converged"] and result.diagnostics["num_sweeps"] >= 2048
