import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinpool import graphs
from spinpool_engine.samplers import chain
from tests.support.laws import law
from tests.support.seeded import sample


@st.composite
def problems_on_paths(draw):
    order = draw(st.integers(1, 7).flatmap(lambda size: st.permutations(range(size))))
    edges = [order[i : i + 2][:: draw(st.sampled_from([1, -1]))] for i in range(len(order) - 1)]
    edges = [edge for edge in edges for _ in range(draw(st.integers(0, 2)))]
    edges += [[variable] * 2 for variable in draw(st.lists(st.sampled_from(order), max_size=2))]
    bias = st.floats(-5, 5) | st.floats(-1e4, 1e4)
    return {
        "h": [draw(bias) for _ in order],
        "edges": edges,
        "J": [draw(bias) for _ in edges],
        "vartype": draw(st.sampled_from(["SPIN", "BINARY"])),
        "offset": draw(bias),
        "beta": draw(st.floats(0, 5)),
    }


@given(problems_on_paths())
def test_ln_z_matches_enumeration_in_any_numbering(problem):
    result, truth = sample(**problem, sampler="chain", num_reads=20), law(**problem)
    assert result.log_z == pytest.approx(truth.log_z, rel=1e-12, abs=1e-9)
    assert truth.probabilities[truth.index(result.samples)].min() > 1e-9


def test_a_long_chain_has_the_known_ln_z_and_correlation():
    size = 100_000
    result = sample(np.zeros(size), graphs.chain(size), np.full(size - 1, -0.5), num_reads=3)
    assert result.log_z == pytest.approx(np.log(2) + (size - 1) * np.log(2 * np.cosh(0.5)), rel=1e-11)
    assert (result.samples[:, 1:] * result.samples[:, :-1]).mean() == pytest.approx(np.tanh(0.5), abs=0.007)


@pytest.mark.parametrize("huge", [1e3, 1e10, 1e100])
def test_a_rigid_bond_passes_small_fields_along(huge):
    result = sample([0.3, 0.2, huge], [[0, 1]], [-huge], sampler="chain", num_reads=20_000)
    assert np.array_equal(result.samples[:, 0], result.samples[:, 1])
    assert (result.samples[:, 2] == -1).all()
    assert law([0.5]).fits(result.samples[:, :1])
    assert result.log_z == pytest.approx(2 * huge + np.log(2 * np.cosh(0.5)))


def test_slicing_does_not_change_the_samples(monkeypatch):
    rng = np.random.default_rng(0)
    problem = (rng.normal(size=(5, 40)), graphs.chain(40), rng.normal(size=39))
    whole = sample(*problem, num_reads=77)
    monkeypatch.setattr(chain, "_SPINS_PER_SLICE", 1)
    sliced = sample(*problem, num_reads=77)
    assert np.array_equal(whole.samples, sliced.samples)
    assert np.array_equal(whole.log_z, sliced.log_z)
