"""What every sampler of the Boltzmann law must do. The reference is enumeration."""

import itertools

import numpy as np
import pytest

from spinpool_engine.samplers.table import SAMPLERS
from tests.support.laws import energy, law
from tests.support.seeded import engine

READS = 20_000
BOLTZMANN = [name for name, spec in SAMPLERS.items() if spec.guarantee in (None, "exact", "mcmc", "emulated")]

rng = np.random.default_rng(0)
COMPLETE = list(itertools.combinations(range(6), 2))
ON_PATHS = {
    "shuffled path": {
        "h": rng.uniform(-0.6, 0.6, 6),
        "edges": [[3, 0], [5, 1], [0, 5], [1, 4], [2, 4]],
        "J": [0.9, -0.7, 0.5, -0.8, 0.6],
    },
    "two paths and a free spin": {
        "h": [0.4, -0.5, 0.0, 0.3, 0.1, -0.6],
        "edges": [[0, 4], [1, 3], [3, 5]],
        "J": [-1.0, 0.8, -0.9],
    },
    "qubo with repeats and a loop": {
        "vartype": "BINARY",
        "h": [-1.0, 2.0, 0.5, -1.5],
        "edges": [[0, 1], [1, 0], [2, 2], [1, 2], [3, 2]],
        "J": [-2.0, -1.0, 1.0, -1.5, 2.5],
        "offset": 3.0,
    },
}
WITH_LOOPS = {
    "complete": {"h": rng.uniform(-0.5, 0.5, 6), "edges": COMPLETE, "J": rng.uniform(-0.5, 0.5, 15)},
    "frustrated triangle": {"h": [0.3, 0.0, -0.2], "edges": [[0, 1], [1, 2], [0, 2]], "J": [0.8] * 3},
    "zero-field ring": {"h": [0.0] * 4, "edges": [[0, 1], [1, 2], [2, 3], [3, 0]], "J": [-0.5] * 4},
}
PROBLEMS = ON_PATHS | WITH_LOOPS
CASES = [(name, case) for name in BOLTZMANN for case in (ON_PATHS if name == "chain" else PROBLEMS)]


def sample_with(*terms, sampler, **settings):
    options = {"warp": 0} if sampler == "emulator" else {}
    return engine.sample(*terms, sampler=sampler, options=options, **settings)


@pytest.fixture(params=BOLTZMANN)
def sample(request):
    return lambda *terms, **settings: sample_with(*terms, sampler=request.param, **settings)


@pytest.mark.parametrize("beta", [0.7, 1.0])
@pytest.mark.parametrize(("sampler", "case"), CASES)
def test_only_the_true_temperature_passes(sampler, case, beta):
    problem = PROBLEMS[case]
    truth = law(**problem, beta=beta)
    for factor in (1.0, 0.85, 1.15):
        result = sample_with(**problem, sampler=sampler, beta=factor * beta, num_reads=READS, seed=7)
        assert truth.fits(result.samples) == (factor == 1.0)


@pytest.mark.parametrize(("sampler", "case"), CASES)
def test_energies_and_ln_z_are_those_of_the_problem(sampler, case):
    problem = PROBLEMS[case]
    for reads in (3, 50):
        result = sample_with(**problem, sampler=sampler, beta=0.8, num_reads=reads)
        assert set(result.samples.flat) <= ({0, 1} if problem.get("vartype") else {-1, 1})
        np.testing.assert_allclose(result.energies, energy(result.samples, **problem), atol=1e-12)
    assert result.guarantee == SAMPLERS[result.sampler].guarantee
    if result.guarantee == "exact":
        assert result.log_z == pytest.approx(law(**problem, beta=0.8).log_z, abs=1e-12)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_each_row_of_a_batch_has_its_own_law(sample, vartype):
    rng, edges = np.random.default_rng(1), [[2, 0], [0, 1]]
    h, J, offset = rng.uniform(-1, 1, (3, 3)), rng.uniform(-1, 1, (2, 1, 2)), np.array([1.0, 2.0, 3.0])
    result = sample(h, edges, J, vartype=vartype, offset=offset, num_reads=5000)
    assert result.samples.shape == (2, 3, 5000, 3)
    for i, j in np.ndindex(2, 3):
        truth = law(h[j], edges, J[i, 0], vartype, offset[j])
        assert truth.fits(result.samples[i, j])
        np.testing.assert_allclose(result.energies[i, j], truth.energies[truth.index(result.samples[i, j])])
        if result.guarantee == "exact":
            assert result.log_z[i, j] == pytest.approx(truth.log_z)


def test_one_read_each_of_many_rows_is_a_sample_of_the_law(sample):
    problem = ON_PATHS["shuffled path"]
    result = sample(**problem | {"h": np.tile(problem["h"], (1200, 1))}, num_reads=1)
    assert law(**problem).fits(result.samples[:, 0])
    assert not law(**problem, beta=1.4).fits(result.samples[:, 0])


def test_successive_reads_are_independent(sample):
    samples = sample([0.2, -0.1], [[0, 1]], [-0.9], num_reads=2 * READS).samples
    pairs = law([0.2, -0.1] * 2, [[0, 1], [2, 3]], [-0.9] * 2)
    assert pairs.fits(samples.reshape(READS, 4))


@pytest.mark.parametrize("seed", [0, 2**31, 2**32, 2**63 - 1])
def test_a_seed_fixes_the_samples(sample, seed):
    first, again, other = (sample(np.zeros(20), num_reads=5, seed=s) for s in (seed, seed, seed ^ 1))
    assert first.seed == seed
    assert np.array_equal(first.samples, again.samples)
    assert not np.array_equal(first.samples, other.samples)
    assert len(np.unique(first.samples, axis=0)) == 5


def test_rows_share_random_numbers_only_when_asked_and_only_along_the_first_axis(sample):
    h, edges, J = np.zeros((2, 3, 30)), [[0, 1]], [0.4]
    apart, shared = (sample(h, edges, J, num_reads=5, common_random=flag).samples for flag in (False, True))
    assert len(np.unique(apart.reshape(6, -1), axis=0)) == 6
    assert np.array_equal(shared[0], shared[1])
    assert len(np.unique(shared[0].reshape(3, -1), axis=0)) == 3


def test_beta_zero_is_uniform(sample):
    result = sample([5.0, -3.0, 1e10], [[0, 1]], [-1e10], beta=0, num_reads=READS)
    assert law([0, 0, 0]).fits(result.samples)


@pytest.mark.parametrize("beta", [1, 50])
@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_a_huge_bias_does_not_drown_a_small_one(sample, vartype, beta):
    problem = {"h": [1e10, 0.1 / beta, -1e10, 0.4 / beta], "edges": [[0, 1], [1, 3]], "J": [0.3 / beta] * 2}
    result = sample(**problem, vartype=vartype, beta=beta, num_reads=READS)
    assert law(**problem, vartype=vartype, beta=beta).fits(result.samples)


def test_an_empty_problem(sample):
    result = sample([], offset=3, num_reads=2)
    assert result.samples.shape == (2, 0)
    assert result.energies.tolist() == [3, 3]
    assert result.log_z == -3 or (result.log_z is None and result.guarantee != "exact")
