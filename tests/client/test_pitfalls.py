"""Faults that users of similar tools report, each through the SDK and a real pool."""

import numpy as np
import pytest

from tests.support.laws import law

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


def test_a_free_spin_mixes_in_a_few_sweeps(pool):
    result = pool.sample([0], sampler="neal", options={"num_sweeps": 10}, num_reads=READS, seed=0)
    assert near(result.samples[:, 0] == 1, 0.5)
