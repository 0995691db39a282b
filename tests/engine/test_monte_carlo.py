import os
import subprocess
import sys

import numpy as np
import pytest

from spinpool import graphs
from spinpool.graphs import complete
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble
from tests.support.laws import law
from tests.support.problems import CRITICAL, CRITICAL_VALUES, ferromagnet, spin_glass
from tests.support.seeded import engine, sample


@pytest.mark.parametrize("sampler", ["gibbs", "tempering"])
@pytest.mark.parametrize(("side", "energy", "log_z"), CRITICAL_VALUES)
def test_the_critical_ising_model(sampler, side, energy, log_z):
    result = sample(**ferromagnet(graphs.torus(side)), sampler=sampler, beta=CRITICAL, num_reads=2000)
    per_spin = result.energies / side**2
    assert per_spin.mean() == pytest.approx(energy, abs=4 * per_spin.std() / np.sqrt(2000))
    if sampler == "tempering" and log_z:
        assert result.log_z == pytest.approx(log_z, abs=4 * result.log_z_error)
        assert result.log_z_error < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_tempering_gets_a_cold_spin_glass_right_by_default(seed):
    problem = spin_glass(graphs.chimera(4), seed) | {"beta": 3}
    truth = sample(**problem, options={"marginals": True})
    result = sample(**problem, sampler="tempering", num_reads=2000)
    assert np.sqrt(np.mean((result.samples.mean(axis=0) - truth.marginals) ** 2)) < 0.03


@pytest.mark.parametrize("sampler", ["gibbs", "tempering"])
def test_one_read_each_of_rows_with_their_own_couplings(sampler):
    problems = [spin_glass(complete(5), seed) for seed in range(3)]
    h, J = (np.tile([problem[name] for problem in problems], (3000, 1)) for name in "hJ")
    options = {"num_sweeps": 100}
    samples = sample(h, complete(5), J, sampler=sampler, beta=0.6, num_reads=1, options=options).samples[:, 0]
    for first, problem in enumerate(problems):
        assert law(**problem, beta=0.6).fits(samples[first::3])
        assert not law(**problem, beta=0.75).fits(samples[first::3])


@pytest.mark.parametrize("sampler", ["tempering", "exact", "auto"])
@pytest.mark.parametrize("beta", [1, 50])
def test_huge_couplings_beside_small_terms(sampler, beta):
    """A frustrated rigid triangle: only the small terms choose among its six ground states."""
    edges = [[0, 1], [1, 2], [0, 2], [2, 3]]
    problem = {"h": np.array([0.1, 0.5, -0.3, 0.2]) / beta, "edges": edges, "J": [1e10] * 3 + [0.4 / beta]}
    truth = law(problem["h"], edges, [1e3] * 3 + [0.4 / beta], beta=beta)
    assert truth.fits(sample(**problem, sampler=sampler, beta=beta, num_reads=10_000).samples)


def test_gibbs_resolves_a_small_field_where_huge_couplings_cancel():
    result = sample([-3e10, 0.4, 3e10], [[0, 1], [1, 2]], [1e10, 1e10], sampler="gibbs", num_reads=10_000)
    assert law([0.4]).fits(result.samples[:, 1:2])


@pytest.mark.parametrize("sampler", ["gibbs", "tempering", "neal", "anneal", "exact"])
def test_threads_and_slices_do_not_change_the_samples(sampler, monkeypatch):
    problem = spin_glass(graphs.chimera(3))
    problem |= {
        "h": np.outer([1, 2, 3], problem["h"]),
        "beta": 0.3,
        "num_reads": 50 if sampler == "neal" else 20_000,
    }
    options = {"num_sweeps": 100} if sampler == "anneal" else {}
    alone = sample(**problem, sampler=sampler, options=options)
    monkeypatch.setattr(engine, "threads", 3)
    monkeypatch.setattr(VectorEnsemble, "updates_per_slice", 2**20)
    shared = sample(**problem, sampler=sampler, options=options)
    assert np.array_equal(alone.samples, shared.samples)
    assert alone.diagnostics == shared.diagnostics


@pytest.mark.slow  # it compiles twice more
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="names x86 processors")
def test_the_instruction_set_does_not_change_the_samples():
    program = """
import hashlib
from spinpool import graphs
from tests.support.seeded import engine, sample
from spinpool.graphs import complete
from tests.support.problems import spin_glass
for name, edges in (("gibbs", graphs.chimera(2)), ("chain", graphs.chain(50))):
    print(hashlib.sha256(sample(**spin_glass(edges), sampler=name, beta=0.5).samples).hexdigest())
"""
    targets = [{}, *({"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": ""} for name in ("haswell", "generic"))]
    runs = [
        subprocess.Popen([sys.executable, "-c", program], env=os.environ | target, stdout=subprocess.PIPE)
        for target in targets
    ]
    printed = {run.communicate()[0] for run in runs}
    assert len(printed) == 1 and len(printed.pop().split()) == 2


@pytest.mark.parametrize("scale", [1e-8, 1, 1e10])
@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_anneal_finds_ground_states_at_any_scale(scale, vartype):
    problems = [spin_glass(complete(14), seed) for seed in range(4)]
    h, J = (
        np.array([p[name] * scale**row for row, p in zip([0, 1, 1, 1], problems, strict=True)])
        for name in "hJ"
    )
    result = sample(h, complete(14), J, sampler="anneal", vartype=vartype, num_reads=20)
    assert result.guarantee == "heuristic"
    for row, energies in enumerate(result.energies):
        assert energies.min() == pytest.approx(
            law(h[row], complete(14), J[row], vartype).energies.min(), rel=1e-9
        )


def test_anneal_minds_small_terms_beside_huge_ones():
    problem = {"h": [0.1, 0.2, 1e10, -0.1], "edges": [[0, 1], [1, 3]], "J": [-1e10, 0.05]}
    assert sample(**problem, sampler="anneal").energies.min() == pytest.approx(
        law(**problem).energies.min(), abs=1e-3
    )
