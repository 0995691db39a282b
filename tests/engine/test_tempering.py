"""Ladders that start where single flips mix, and ladders that serve several betas."""

import numpy as np
import pytest

from spinpool import Engine, NotConverged, graphs
from spinpool.graphs import complete
from spinpool_engine.monte_carlo.effort import Effort
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble, Window
from spinpool_engine.samplers.tempering.run import TemperingRun
from spinpool_engine.slices import finish
from spinpool_engine.task import make_task
from tests.support.families import spin_groups
from tests.support.laws import energy, is_measurably_wrong, law
from tests.support.problems import spin_glass
from tests.support.seeded import plan, sample

GLASS = spin_glass(graphs.chimera(3))


def laid_out(**settings):
    run = TemperingRun(make_task(plan(**settings, sampler="tempering")))
    finish(run.lay_out())
    return run


def truth_of(problem, beta):
    return sample(**problem, beta=beta, sampler="exact", num_reads=1, options={"marginals": True})


def test_a_short_ladder_gives_the_law_and_ln_z():
    assert 0.1 < laid_out(**GLASS, beta=4).ladder.scales[0, 0] < 0.8
    result, truth = sample(**GLASS, beta=4, sampler="tempering", num_reads=4000), truth_of(GLASS, 4)
    assert not is_measurably_wrong(result.samples, GLASS, truth)
    assert is_measurably_wrong(result.samples, GLASS, truth_of(GLASS, 3))
    assert result.log_z == pytest.approx(truth.log_z, abs=4 * result.log_z_error) and result.log_z_error < 0.1


def test_a_fixed_run_has_one_whole_ladder():
    assert laid_out(**GLASS, beta=4, options={"num_sweeps": 100}).ladder.scales[0, 0] == 0


def test_ln_z_is_right_across_an_abrupt_transition_above_the_cold_ladder():
    """A weak group follows its own field when hot, and the strong group when cold."""
    problem = spin_groups([40, 40], [-1.5, 0.35], [[-0.1, -0.012], [-0.012, -0.06]])
    assert not problem.faults(sample(**problem.terms, sampler="tempering", num_reads=500))


@pytest.mark.parametrize("betas", [[2, 0.5, 4, 1], [3, 0, 3]])
def test_one_ladder_serves_every_beta_of_each_problem(betas):
    rows = [spin_glass(complete(8), seed) for seed in range(2)]
    batch = {name: np.stack([row[name] for row in rows])[:, None] for name in "hJ"}
    settings = batch | {"edges": complete(8), "beta": betas, "offset": 2.0, "num_reads": 8000}
    assert laid_out(**settings).task.rows == 2
    result = sample(**settings, sampler="tempering")
    for index in np.ndindex(2, len(betas)):
        row, beta = rows[index[0]], betas[index[1]]
        truth = law(**row, beta=beta, offset=2.0)
        assert truth.fits(result.samples[index])
        assert not law(**row, beta=0.7 * beta + 0.05).fits(result.samples[index])
        assert result.log_z[index] == pytest.approx(truth.log_z, abs=4 * result.log_z_error[index] + 1e-6)


def test_a_scan_across_a_glass_is_right_at_each_beta():
    betas = [1.5, 2.5, 4]
    result = sample(**GLASS, beta=betas, sampler="tempering", num_reads=1000)
    for samples, log_z, error, beta in zip(
        result.samples, result.log_z, result.log_z_error, betas, strict=True
    ):
        truth = truth_of(GLASS, beta)
        assert not is_measurably_wrong(samples, GLASS, truth) and abs(log_z - truth.log_z) < 4 * error
    assert is_measurably_wrong(result.samples[0], GLASS, truth_of(GLASS, 2.5))


def test_rows_whose_fields_were_clipped_do_not_share_a_ladder():
    problem = {"h": [100.0, 0.3], "edges": [[0, 1]], "J": [0.5]}
    result = sample(**problem, beta=[0.01, 1], sampler="tempering", num_reads=5000)
    assert law(**problem, beta=0.01).fits(result.samples[0])


def test_energies_that_follow_the_flips_are_those_of_the_states():
    ensemble = VectorEnsemble(make_task(plan(**GLASS, num_reads=64)), Effort(64), temperatures=3, snapshots=1)
    ensemble.set_ladders(np.array([[0.2], [0.6], [1.0]]))
    finish(ensemble.run(Window(31, 1, 1)))
    assert ensemble.energies()[0, :, 0, -1] == pytest.approx(
        energy(2 * ensemble.reads()[0] - 1, **GLASS), abs=1e-3
    )


def test_a_nearly_renewed_run_gets_one_round_more_than_its_default_budget(monkeypatch):
    edges = graphs.torus(12)
    J = np.random.default_rng(15).choice([-1.0, 1.0], len(edges))
    glass = {"edges": edges, "J": J, "beta": 1.2, "sampler": "tempering", "seed": 0}
    monkeypatch.setattr("spinpool_engine.monte_carlo.effort.MAX_BUDGET_SWEEPS", 512)
    assert Engine(1).sample(**glass).diagnostics["num_sweeps"] == 1024
    with pytest.raises(NotConverged):
        Engine(1).sample(**glass, options={"max_sweeps": 512})
