"""With `warp` 0 the emulator is also in the contract suite."""

from functools import reduce

import numpy as np
import pytest
from scipy.linalg import expm

from spinpool import InvalidRequest, graphs
from spinpool.graphs import complete
from tests.support.laws import Law, energy, law
from tests.support.problems import spin_glass
from tests.support.seeded import engine

READS = 20_000
PAIR = {"h": [0.33, -0.52, 0.0], "edges": [[0, 1], [1, 2]], "J": [0.41, -0.9]}


def emulate(problem, beta=1.0, num_reads=READS, seed=0, **options):
    return engine.sample(
        **problem, sampler="emulator", beta=beta, num_reads=num_reads, seed=seed, options=options
    )


def felt_fields(h, **options):
    return -np.arctanh(emulate({"h": h}, **options).samples.mean(axis=0))


def quantum_law(problem, beta, gamma):
    """The diagonal of exp(-beta H), by exact diagonalisation."""
    classical, size = law(**problem), len(problem["h"])
    flips = sum(
        reduce(np.kron, [[[0, 1], [1, 0]] if i == k else np.eye(2) for i in range(size)]) for k in range(size)
    )
    weights = np.diag(expm(-beta * (np.diag(classical.energies) - gamma * flips)))
    return Law.of_energies(classical.states, -np.log(weights))


@pytest.mark.parametrize(
    ("size", "beta", "gamma"),
    [(4, 1.0, 0.7), (4, 4.0, 2.0), pytest.param(6, 1.5, 1.0, marks=pytest.mark.slow), (8, 0.8, 1.5)],
)
@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_a_transverse_field_matches_exact_diagonalisation(size, beta, gamma, vartype):
    problem = spin_glass(complete(size), seed=size) | {"vartype": vartype}
    result = emulate(problem, beta, warp=0, gamma=gamma)
    assert (result.diagnostics["engine"], result.diagnostics["converged"]) == ("path-integral", True)
    assert quantum_law(problem, beta, gamma).fits(result.samples)
    assert not quantum_law(problem, beta, 1.4 * gamma).fits(result.samples)
    assert not quantum_law(problem, 0.15 * beta, gamma).fits(result.samples)


def test_a_transverse_field_on_chimera_gives_the_same_samples_on_any_number_of_threads(monkeypatch):
    problem = spin_glass(graphs.chimera(4))
    alone = emulate(problem, 0.5, 200, gamma=1.0, warp="hardware")
    monkeypatch.setattr(engine, "threads", 3)
    assert alone.diagnostics["converged"]
    assert np.array_equal(alone.samples, emulate(problem, 0.5, 200, gamma=1.0, warp="hardware").samples)


def test_the_result_is_labelled_and_has_the_energies_of_the_problem_asked_for():
    result = emulate(PAIR)
    assert (result.sampler, result.guarantee, result.log_z) == ("emulator", "emulated", None)
    np.testing.assert_allclose(result.energies, energy(result.samples, **PAIR), atol=1e-12)
    assert not law(**PAIR).fits(result.samples)


@pytest.mark.parametrize(
    ("warp", "h", "J"),
    [
        ({"beta": 0.5}, [0.165, -0.26, 0], [0.205, -0.45]),
        ({"field_step": 0.25, "coupling_step": 0.6}, [0.25, -0.5, 0], [0.6, -1.2]),
        ({"leak": 0.3}, [0.174, -0.421, -0.156], PAIR["J"]),
        ({"susceptibility": -0.5}, [0.4366, -0.58765, -0.234], PAIR["J"]),
        ({"saturation": 0.5}, 0.5 * np.tanh(2 * np.array(PAIR["h"])), 0.5 * np.tanh(2 * np.array(PAIR["J"]))),
    ],
)
def test_each_flaw_does_what_it_says(warp, h, J):
    samples = emulate(PAIR, warp=warp).samples
    assert law(h, PAIR["edges"], J).fits(samples)
    assert not law(**PAIR).fits(samples)


def test_offsets_and_gains_are_fixed_for_each_qubit_and_drift_is_not():
    offsets = felt_fields(np.zeros(400), warp={"offset": 0.3})
    assert offsets.std() == pytest.approx(0.3, rel=0.15)
    assert felt_fields(np.zeros(50), warp={"offset": 0.3}, seed=1) == pytest.approx(offsets[:50], abs=0.06)
    assert (felt_fields(np.full(400, 0.5), warp={"gain": 0.2}) / 0.5).std() == pytest.approx(0.2, rel=0.15)
    first, second = (felt_fields(np.zeros(400), warp=0, drift=0.3, seed=seed) for seed in (0, 1))
    assert (first - second).std() == pytest.approx(0.3 * np.sqrt(2), rel=0.15)


@pytest.mark.parametrize("warp", ["hardware", "harsh", "all", 0.5])
def test_a_row_is_warped_alike_alone_and_in_a_batch(warp):
    batch = PAIR | {"h": [PAIR["h"], [1, 1, 1]], "J": [[PAIR["J"]], [[0.2, 0.2]]]}
    assert np.array_equal(emulate(batch, warp=warp).samples[0, 0], emulate(PAIR, warp=warp).samples)


def test_a_vanishing_dac_step_changes_nothing():
    assert law(**PAIR).fits(emulate(PAIR, warp={"field_step": 1e-320, "coupling_step": 1e-320}).samples)


def test_readout_noise():
    samples = emulate({"h": [-50.0] * 10}, warp=0, readout_noise=0.1).samples
    assert (samples == -1).mean() == pytest.approx(0.1, abs=0.003)


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"warp": "hrash"}, "warp"),
        ({"warp": -1}, "warp"),
        ({"warp": {"lake": 1}}, "warp.lake"),
        ({"gamma": 1000}, "gamma"),
    ],
)
def test_bad_options_are_named(options, field):
    with pytest.raises(InvalidRequest) as refusal:
        emulate(PAIR, **options)
    assert refusal.value.field == f"options.{field}"
