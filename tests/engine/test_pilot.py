"""A slow run for many reads converges with a few chains, and then copies them."""

import numpy as np
import pytest

from spinpool import graphs
from spinpool.graphs import complete
from spinpool_engine.monte_carlo.effort import SNAPSHOTS, Effort
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble, Window
from spinpool_engine.monte_carlo.pilot import narrow
from spinpool_engine.slices import finish
from spinpool_engine.task import make_task
from tests.support.laws import is_measurably_wrong
from tests.support.problems import spin_glass
from tests.support.seeded import engine, plan, sample

GLASS = spin_glass(graphs.chimera(2))
SLOW = {"gibbs": 2.0, "tempering": 5.0}


@pytest.fixture
def regroupings(monkeypatch):
    counts, regroup = [], VectorEnsemble.regroup
    monkeypatch.setattr(
        VectorEnsemble, "regroup", lambda self, *args: counts.append(args[0].chains) or regroup(self, *args)
    )
    return counts


@pytest.mark.parametrize("sampler", SLOW)
def test_each_row_has_its_own_law(sampler, regroupings):
    rows = [GLASS, GLASS | {"J": -GLASS["J"]}]
    result = sample(
        **GLASS | {"J": [row["J"] for row in rows]}, beta=SLOW[sampler], sampler=sampler, num_reads=6000
    )
    assert regroupings == [128, result.diagnostics["chains"]]
    for row, samples in zip(rows, result.samples, strict=True):
        right, wrong = (
            sample(**row, beta=factor * SLOW[sampler], num_reads=1, options={"marginals": True})
            for factor in (1, 0.8)
        )
        assert not is_measurably_wrong(samples, row, right)
        assert is_measurably_wrong(samples, row, wrong)


@pytest.mark.parametrize("sampler", SLOW)
def test_copies_of_a_chain_are_no_more_alike_than_other_reads(sampler, regroupings):
    spins = sample(**GLASS, beta=SLOW[sampler], sampler=sampler, num_reads=8192).samples.astype(float)
    loose = spins[:, spins.std(axis=0) > 0.5]
    scores = (loose - loose.mean(axis=0)) / loose.std(axis=0)
    assert loose.size and regroupings
    for lag in (128, regroupings[-1]):  # copies of one chain, and reads of one copy
        assert np.abs((scores[lag:] * scores[:-lag]).mean(axis=0)).max() < 0.06


def test_a_lone_chain_in_another_basin_stays():
    """It is neither deeper than the rest, nor among the first or the last."""
    edges, starts = complete(8), np.ones((1024, 8))
    starts[600] = -1
    terms = {"h": np.full(8, -0.1), "edges": edges, "J": np.full(len(edges), -3.0)}
    task = make_task(plan(**terms, sampler="gibbs", num_reads=1024, options={"initial_states": starts}))
    ensemble = VectorEnsemble(task, Effort(1024), snapshots=SNAPSHOTS)
    ensemble.start_from_given_states()
    finish(ensemble.run(Window(0, 1, SNAPSHOTS)))
    finish(narrow(ensemble))
    assert ensemble.chains.spins.shape[0] == 2 and (ensemble.chains.spins[:, 0, :-1] == 0).sum() == 8
    assert (ensemble.chains.ups == SNAPSHOTS * (ensemble.chains.spins[:, 0, :-1] > 0)).all()
    assert np.unique(ensemble.energies().round(2)).tolist() == [-84.8, -83.2]


@pytest.mark.parametrize("options", [{"best_effort": True, "max_sweeps": 256}, {"time_limit": 0.05}])
def test_a_run_that_may_end_unconverged_has_no_pilot(options, regroupings):
    result = sample(**GLASS, beta=5, sampler="gibbs", num_reads=1000, options=options)
    assert len(result.samples) == 1000 and not regroupings


def test_slices_and_threads_change_nothing(monkeypatch):
    terms = GLASS | {"beta": SLOW["gibbs"], "sampler": "gibbs", "num_reads": 1500}
    whole = sample(**terms)
    monkeypatch.setattr(VectorEnsemble, "updates_per_slice", 2**17)
    monkeypatch.setattr("spinpool_engine.monte_carlo.ensemble._COPIED_BYTES", 1)
    monkeypatch.setattr("spinpool_engine.monte_carlo.pilot._COUNTS_PER_SLICE", 1)
    monkeypatch.setattr(engine, "threads", 2)
    assert whole.diagnostics["chains"] == 375 and (sample(**terms).samples == whole.samples).all()
