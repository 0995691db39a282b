"""Clamping, starting states, aggregation and time limits, on every sampler that takes them."""

import numpy as np
import pytest

from spinpool import InvalidRequest, JobFailed, TooLarge, graphs
from spinpool.graphs import complete
from tests.support.laws import Law, energy, law
from tests.support.problems import spin_glass, two_modes
from tests.support.seeded import plan, sample

RING = {
    "h": [0.3, -0.2, 0.5, 0.1, -0.4],
    "edges": [[0, 1], [1, 2], [2, 3], [3, 4], [4, 0], [2, 2], [4, 4]],
    "J": [0.6, -0.8, 0.7, 0.9, -0.5, 0.3, 0.2],
}


def conditional(problem, fixed):
    whole = law(**problem)
    agrees = (whole.states[:, list(fixed)] == list(fixed.values())).all(axis=1)
    return Law.of_energies(whole.states, np.where(agrees, whole.energies, np.inf))


@pytest.mark.parametrize("sampler", ["chain", "exact", "gibbs", "tempering", "neal"])
@pytest.mark.parametrize(("vartype", "low"), [("SPIN", -1), ("BINARY", 0)])
def test_clamping_gives_the_conditional_law_of_each_row(sampler, vartype, low):
    problem, options = RING | {"vartype": vartype}, {"clamp": {2: [1, low], 3: 1}}
    options |= {"marginals": True} if sampler == "exact" else {}
    result = sample(**problem, sampler=sampler, num_reads=5000, options=options)
    np.testing.assert_allclose(result.energies, energy(result.samples, **problem), atol=1e-12)
    for row, value in enumerate([1, low]):
        truth = conditional(problem, {2: value, 3: 1})
        assert truth.fits(result.samples[row])
        if result.guarantee == "exact":
            assert result.log_z[row] == pytest.approx(truth.log_z)
        if sampler == "exact":
            assert result.marginals[row] == pytest.approx(truth.probabilities @ truth.states)
            assert result.correlations[row] == pytest.approx(
                truth.probabilities @ truth.states[:, RING["edges"]].prod(axis=2)
            )


@pytest.mark.parametrize("sampler", ["auto", "exact", "gibbs", "tempering", "neal", "anneal"])
def test_every_variable_can_be_clamped(sampler):
    result = sample([1, 2], [[0, 1]], [4], sampler=sampler, num_reads=1, options={"clamp": {0: 1, 1: -1}})
    assert (result.samples.tolist(), result.energies.tolist()) == ([[1, -1]], [-5])


def test_aggregated_counts_keep_the_law():
    result = sample([1.0], num_reads=10_000, options={"aggregate": True})
    assert (result.samples.tolist(), result.counts.sum()) == ([[-1], [1]], 10_000)
    assert result.counts @ result.samples[:, 0] / 10_000 == pytest.approx(-0.761594, abs=0.026)


def test_aggregation_of_a_batch_matches_its_raw_samples():
    h = np.array([[9.0] * 10, [0.5] * 10])
    raw, short = (sample(h, num_reads=300, options={"aggregate": flag}) for flag in (False, True))
    for row in range(2):
        expanded = short.samples[row].repeat(short.counts[row], axis=0)
        assert sorted(expanded.tolist()) == sorted(raw.samples[row].tolist())
        assert np.array_equal(short.energies[row], energy(short.samples[row], h[row]))
    assert np.count_nonzero(short.counts[0]) == 1


@pytest.mark.parametrize("sampler", ["gibbs", "neal"])
def test_each_read_continues_from_its_own_initial_state(sampler):
    modes = np.random.default_rng(0).choice([-1, 1], (2, 70, 1)) * np.ones(16, int)
    problem = two_modes() | {"h": np.zeros((2, 16))}
    result = sample(
        **problem, sampler=sampler, num_reads=70, options={"initial_states": modes, "num_sweeps": 3}
    )
    assert np.array_equal(result.samples, modes)


@pytest.mark.parametrize("sampler", ["gibbs", "tempering", "neal", "anneal"])
def test_a_zero_in_a_qubos_start_can_flip(sampler):
    result = sample(
        [-2, -1], [[0, 1]], [0.5], vartype="BINARY", sampler=sampler, options={"initial_states": [0, 1]}
    )
    assert (result.energies.min(), result.samples[result.energies.argmin()].tolist()) == (-2.5, [1, 1])


def test_anneal_never_ends_above_its_start():
    problem = spin_glass(graphs.chimera(4))
    best = sample(**problem, beta=100, num_reads=1)
    result = sample(**problem, sampler="anneal", options={"initial_states": best.samples, "num_sweeps": 10})
    assert result.energies.max() <= best.energies[0] + 1e-9


@pytest.mark.parametrize("sampler", ["gibbs", "tempering", "neal"])
def test_a_time_limit_returns_the_samples_so_far(sampler, steady_clock):
    options = {"num_sweeps": 10**12, "time_limit": 0.06}
    result = sample(**RING, sampler=sampler, num_reads=3000, options=options)
    assert result.diagnostics["timed_out"] and result.diagnostics["converged"] is None
    assert law(**RING).fits(result.samples)


def test_a_timed_anneal_returns_low_energies(steady_clock):
    problem = spin_glass(complete(12))
    result = sample(**problem, sampler="anneal", options={"time_limit": 0.2})
    assert result.diagnostics["timed_out"]
    assert result.energies.min() == pytest.approx(law(**problem).energies.min())


def test_exact_sampling_fails_at_its_time_limit(steady_clock):
    problem = spin_glass(graphs.chimera(4)) | {"h": np.zeros((50_000, 128))}
    with pytest.raises(JobFailed, match="time_limit"):
        sample(**problem, sampler="exact", num_reads=1, options={"time_limit": 0.05})


@pytest.mark.parametrize(
    ("options", "field", "cause"),
    [
        ({"clamp": {5: 1}}, "clamp.5", "index"),
        ({"clamp": {"-1": 1}}, "clamp.-1", "index"),
        ({"clamp": {0: 0}}, "clamp.0", "-1 or 1"),
        ({"clamp": {0: [1, 1], 1: [1, 1, 1]}}, "clamp.1", "broadcast"),
        ({"initial_states": [1, 1, 0, 1, 1]}, "initial_states[2]", "-1 or 1"),
        ({"initial_states": [[1] * 5] * 3}, "initial_states", "broadcast"),
        ({"time_limit": 0}, "time_limit", "greater than 0"),
        ({"num_sweeps": 1.5}, "num_sweeps", "integer"),
        ({"num_sweeps": 5, "max_sweeps": 100}, "max_sweeps", "one of them"),
        ({"best_effort": "yes"}, "best_effort", "boolean"),
        ({"gamma": 1}, "gamma", "unknown"),
        ({"log_z": True}, "log_z", "cannot give ln Z"),
        ({"samples": False, "aggregate": True}, "aggregate", "without samples"),
    ],
)
def test_a_bad_option_is_refused_by_name(options, field, cause):
    with pytest.raises(InvalidRequest, match=cause) as refusal:
        plan(**RING, sampler="gibbs", options=options)
    assert refusal.value.field == f"options.{field}"


def test_couplings_beyond_float64_are_refused():
    with pytest.raises(InvalidRequest, match="rounding"):
        sample([0.1] * 3, complete(3), [1e20] * 3)


def test_chains_that_would_not_fit_in_memory_are_refused():
    with pytest.raises(TooLarge, match="bytes"):
        plan(np.zeros((100_000, 160), np.int8), sampler="gibbs", num_reads=1)
