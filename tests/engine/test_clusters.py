import numpy as np
import pytest

from spinpool import graphs
from spinpool.graphs import complete
from spinpool_engine.kernels.clusters import flip_clusters
from spinpool_engine.monte_carlo.clusters import bonds_of, clusters_help
from spinpool_engine.monte_carlo.effort import Effort
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble, wiring_of
from spinpool_engine.monte_carlo.partners import find_partners
from spinpool_engine.task import make_task
from tests.support import kaufman
from tests.support.laws import law
from tests.support.problems import CRITICAL, CRITICAL_VALUES, ferromagnet, spin_glass
from tests.support.seeded import engine, plan, sample


def disguised(problem):
    """In a random gauge and numbering."""
    rng, size = np.random.default_rng(0), len(problem["h"])
    signs, edges = rng.choice([-1, 1], size), rng.permutation(size)[problem["edges"]]
    return {"h": signs * problem["h"], "edges": edges, "J": problem["J"] * signs[edges].prod(axis=1)}


@pytest.mark.parametrize("fields", [0, 0.6])
def test_cluster_flips_alone_reach_each_rows_law(fields):
    """Rows of 25 chains share blocks, and take turns between two temperatures."""
    problem, betas = spin_glass(complete(5), fields=fields), np.tile([0.5, 1.0], 300)
    task = make_task(plan(**problem, beta=betas, sampler="gibbs", num_reads=25))
    ensemble = VectorEnsemble(task, Effort(25))
    bonds = bonds_of(task, ensemble.wiring.order)
    for spins, rows, indices in zip(
        ensemble.chains.spins, ensemble.chains.rows, ensemble.indices, strict=True
    ):
        for step in range(60):
            flip_clusters(bonds, spins[0].view(np.uint64), rows, indices, task.keys, step)
    for first, beta in enumerate(betas[:2]):
        reads = 2 * ensemble.reads()[first::2].reshape(-1, 5) - 1
        assert law(**problem, beta=beta).fits(reads) and not law(**problem, beta=1.2 * beta).fits(reads)


def test_kaufmans_solution_gives_the_known_values():
    for side, energy, _ in CRITICAL_VALUES:
        assert kaufman.energy_and_variance(side, CRITICAL)[0] / side**2 == pytest.approx(energy, abs=1e-6)


def test_a_scan_across_the_critical_point_is_quick_and_right_in_any_gauge():
    betas = CRITICAL + np.array([-0.04, 0, 0.04])
    problem = disguised(ferromagnet(graphs.torus(32)))
    result = sample(**problem, beta=betas, num_reads=500, options={"samples": False})
    assert result.sampler == "gibbs" and result.diagnostics["num_sweeps"] <= 1024

    def deviations(betas):
        truths = zip(*(kaufman.energy_and_variance(32, beta) for beta in betas), strict=True)
        names = zip(("energy", "energy_variance"), truths, strict=True)
        return np.abs([(result.moments[name] - truth) / result.moments_error[name] for name, truth in names])

    assert deviations(betas).max() < 4.5 < deviations(1.02 * betas)[0].min()


def test_slices_and_threads_do_not_change_the_samples(monkeypatch):
    terms = ferromagnet(graphs.torus(16)) | {"beta": CRITICAL, "sampler": "gibbs"}
    whole = sample(**terms)
    monkeypatch.setattr(VectorEnsemble, "updates_per_slice", 2**19)
    monkeypatch.setattr(engine, "threads", 2)
    assert whole.diagnostics["assisted"] and np.array_equal(sample(**terms).samples, whole.samples)


@pytest.mark.parametrize(
    ("problem", "helps"),
    [
        (ferromagnet(graphs.torus(8)) | {"h": np.full(64, 0.1)}, True),
        (ferromagnet(graphs.torus(8)) | {"h": np.ones(64)}, False),
        (spin_glass(graphs.torus(8), fields=0), False),
    ],
)
def test_they_are_used_without_frustration_or_strong_fields(problem, helps):
    task = make_task(plan(**disguised(problem)))
    order = wiring_of(task.graph).order
    assert clusters_help(task, order, find_partners(task, order)) == helps
