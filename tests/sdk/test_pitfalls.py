"""Faults that users of similar tools report, each through the SDK and a real pool.

Those about labels are in test_ocean.py, lost jobs in store/test_faults.py, and SPSA in learn/test_spsa.py.
"""

import numpy as np
import pytest

import spinpool
from tests.support.laws import law
from tests.support.seeded import engine

READS = 20_000


def near(observed, chance):
    return abs(observed.mean() - chance) < 4 * np.sqrt(chance * (1 - chance) / len(observed))


def lowest(result):
    best = result.energies.argmin()
    return result.energies[best], result.samples[best].tolist()


@pytest.fixture(params=["auto", "neal"])
def sample(pool, request):
    return lambda *terms, **more: pool.sample(*terms, sampler=request.param, num_reads=READS, seed=0, **more)


def test_an_empty_problem(pool):
    result = pool.sample([], offset=3)
    assert (result.samples.shape, set(result.energies), result.log_z) == ((100, 0), {3}, -3)


def test_an_isolated_spin_is_sampled(sample):
    result = sample([0, 0, 0], [[0, 1]], [-1])
    assert near(result.samples[:, 2] == 1, 0.5)
    assert result.guarantee == "mcmc" or result.log_z == pytest.approx(2.513222, abs=1e-6)


def test_a_reversed_edge_adds_to_its_twin(sample):
    result = sample([0, 0], [[0, 1], [1, 0]], [1, -3])
    assert lowest(result)[0] == -2
    assert near(result.samples[:, 0] == result.samples[:, 1], 0.982014)


def test_a_self_loop_on_a_spin_is_a_constant(sample):
    result = sample([0.5, 0], [[0, 0], [0, 1]], [2, 1])
    assert lowest(result) == (0.5, [-1, 1])
    assert law([0.5, 0], [[0, 1]], [1]).fits(result.samples)


def test_the_offset_is_kept(sample):
    result = sample([1, 0], [[0, 1]], [-2], offset=7.5)
    assert lowest(result) == (4.5, [-1, -1])
    assert result.guarantee == "mcmc" or result.log_z == pytest.approx(-4.354922, abs=1e-6)


def test_a_qubo_is_sampled_in_zeros_and_ones(sample):
    result = sample([0, 0], [[0, 0], [1, 1], [0, 1]], [-1, 2, -3], vartype="BINARY")
    assert (set(result.samples.flat), lowest(result)) == ({0, 1}, (-2, [1, 1]))
    assert near(result.samples.all(axis=1), 0.657233)


def test_no_precision_is_lost_in_transit(sample, rest):
    assert lowest(sample([0.123456789012]))[0] == -0.123456789012
    job = rest.post("/v1/jobs?wait=30", json={"problem": {"h": [0.123456789012]}, "seed": 0}).json()
    assert min(job["result"]["energies"]) == -0.123456789012


def test_beta_is_not_off_by_a_factor_of_two(sample):
    assert near(sample([0.5], beta=2).samples[:, 0] == 1, 0.119203)


@pytest.mark.parametrize("seed", [0, 2**31, 2**32])
def test_a_seed_gives_the_same_distinct_reads_in_two_processes(pool, seed):
    there, here = (
        each.sample(np.zeros(20), sampler="neal", num_reads=5, seed=seed).samples for each in (pool, engine)
    )
    assert np.array_equal(there, here) and len(np.unique(there, axis=0)) == 5


def test_a_free_spin_forgets_its_start(pool):
    options = {"num_sweeps": 10, "initial_states": [1]}
    for sampler in ("gibbs", "neal"):
        assert near(
            pool.sample([0], sampler=sampler, options=options, num_reads=READS, seed=0).samples[:, 0] == 1,
            0.5,
        )


def test_scientific_notation_in_a_file(pool, tmp_path):
    (tmp_path / "rows.txt").write_text("1 2 2.5e-3\n2 3 -1E+2\n")
    assert spinpool.solve(pool, **spinpool.read(tmp_path / "rows.txt", "ising").terms).energy == -100.0025


def test_an_id_that_was_never_issued_is_not_found(pool):
    with pytest.raises(spinpool.JobNotFound):
        pool.job("never-issued").result()
