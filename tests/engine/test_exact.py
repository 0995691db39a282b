from pathlib import Path

import dimod
import numpy as np
import pytest
from dwave.graphs import chimera_elimination_order, chimera_graph
from dwave.samplers import TreeDecompositionSampler
from hypothesis import given
from hypothesis import strategies as st

from spinpool import InvalidRequest, graphs
from spinpool.graphs import complete
from spinpool_engine.analysis.exact_cost import find_method
from spinpool_engine.analysis.graph import graph_of
from spinpool_engine.analysis.segments import Segments
from spinpool_engine.samplers import exact
from spinpool_engine.slices import finish
from spinpool_engine.task import make_task
from tests.support.laws import is_measurably_wrong, law
from tests.support.problems import CRITICAL, CRITICAL_VALUES, ferromagnet, spin_glass
from tests.support.seeded import plan, sample

MARGINALS = {"sampler": "exact", "options": {"marginals": True}}


@st.composite
def small_problems(draw):
    size = draw(st.integers(1, 12))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    edges = rng.integers(size, size=(draw(st.integers(0, 90)), 2))
    scale = draw(st.sampled_from([0.3, 3, 1000]))
    return {
        "h": rng.normal(0, scale, size),
        "edges": edges,
        "J": rng.normal(0, scale, len(edges)),
        "vartype": draw(st.sampled_from(["SPIN", "BINARY"])),
        "beta": draw(st.sampled_from([0, 0.5, 1, 50])),
    }


@given(small_problems())
def test_ln_z_and_moments_match_enumeration_on_any_graph(problem):
    result, truth = sample(**problem, **MARGINALS), law(**problem)
    assert result.log_z == pytest.approx(truth.log_z, rel=1e-12)
    np.testing.assert_allclose(result.marginals, truth.probabilities @ truth.states, atol=1e-8)
    products = truth.states[:, problem["edges"]].prod(axis=2)
    np.testing.assert_allclose(result.correlations, truth.probabilities @ products, atol=1e-8)
    assert truth.probabilities[truth.index(result.samples)].min() > 1e-12


@pytest.mark.parametrize("sampler", ["auto", "exact"])
def test_a_clipped_field_still_counts_in_ln_z(sampler):
    problem = {"h": [1000.0, 0.1, 0.2], "edges": complete(3), "J": [0.3] * 3}
    assert sample(**problem, sampler=sampler).log_z == pytest.approx(law(**problem).log_z, rel=1e-12)


def test_our_chimera_is_d_waves():
    assert {frozenset(edge) for edge in graphs.chimera(3, 2).tolist()} == set(
        map(frozenset, chimera_graph(3, 2).edges)
    )


@pytest.mark.parametrize("beta", [0, 1, 20, 50])
def test_ln_z_of_chimera_agrees_with_ocean(beta):
    problem = spin_glass(graphs.chimera(4))
    bqm = dimod.BQM.from_numpy_vectors(problem["h"], (*problem["edges"].T, problem["J"]), 0, "SPIN")
    peer = TreeDecompositionSampler().sample(
        bqm, beta=beta, elimination_order=chimera_elimination_order(4), marginals=False
    )
    assert sample(**problem, beta=beta).log_z == pytest.approx(peer.info["log_partition_function"], rel=1e-11)


def damaged_chimera(shape, renumbered, seed):
    """With three qubits and six couplers missing."""
    rng, edges = np.random.default_rng(seed), graphs.chimera(*shape)
    size = edges.max() + 1
    edges = rng.permutation(edges[~np.isin(edges, rng.choice(size, 3)).any(axis=1)])[6:]
    edges = rng.permutation(size)[edges] if renumbered else edges
    return {"h": rng.uniform(-1, 1, size), "edges": edges, "J": rng.uniform(-1, 1, len(edges))}


@pytest.mark.parametrize("renumbered", [False, True])
@pytest.mark.parametrize("shape", [(4, 4), (5, 4), (4, 7)])
def test_the_transfer_matrix_agrees_with_elimination(shape, renumbered):
    problem = damaged_chimera(shape, renumbered, seed=1)
    assert finish(find_method(plan(**problem).small_graph)).chimera is not None
    for beta in (0.7, 8):
        truth = sample(**problem, **MARGINALS, beta=beta, num_reads=1)
        result = sample(**problem, sampler="exact", beta=beta, num_reads=20_000)
        assert result.log_z == pytest.approx(truth.log_z, rel=1e-12)
        assert not is_measurably_wrong(result.samples, problem, truth)
        too_cold = sample(**problem, sampler="exact", beta=1.1 * beta, num_reads=20_000)
        assert is_measurably_wrong(too_cold.samples, problem, truth)


@pytest.mark.parametrize("beta", [5, 10, 20, 30, 50, 1000])
@pytest.mark.parametrize("huge", [1, 1e10])
def test_cold_or_badly_scaled_chimeras_do_not_underflow(beta, huge):
    problem = spin_glass(graphs.chimera(4), seed=2)
    problem["J"] = np.sign(problem["J"])
    problem["h"][5] *= huge
    problem["J"][300] *= huge
    truth = sample(**problem, **MARGINALS, beta=beta, num_reads=1)
    result = sample(**problem, sampler="exact", beta=beta, num_reads=2000)
    assert result.log_z == pytest.approx(truth.log_z, rel=1e-13)
    assert not is_measurably_wrong(result.samples, problem, truth)


@pytest.mark.parametrize(("side", "energy", "log_z"), CRITICAL_VALUES[:2])
def test_the_critical_ising_model(side, energy, log_z):
    result = sample(**ferromagnet(graphs.torus(side)), **MARGINALS, beta=CRITICAL)
    assert result.log_z == pytest.approx(log_z, abs=1e-10)
    assert -result.correlations.sum() / side**2 == pytest.approx(energy, abs=1e-12)


def test_a_published_ground_state():
    path = Path(__file__).parents[3] / "shared" / "instances" / "chimera128_001.txt"
    if not path.exists():
        pytest.skip("the public instances are absent")
    rows = np.loadtxt(path)
    ends, is_field = rows[:, :2].astype(int) - 1, rows[:, 0] == rows[:, 1]
    h = np.bincount(ends[is_field, 0], rows[is_field, 2], 128)
    for settings in ({"sampler": "exact", "beta": 200}, {"sampler": "anneal", "num_reads": 5000}):
        result = sample(h, ends[~is_field], rows[~is_field, 2], **settings)
        assert result.energies.min() == pytest.approx(-210.933333, abs=1e-4)


@pytest.mark.parametrize("edges", [graphs.torus(10), graphs.chimera(4)], ids=["torus", "C4"])
def test_auto_is_exact_on_one_torus_or_c4_in_any_numbering(edges):
    for seed in range(5):
        shuffled = np.random.default_rng(seed).permutation(edges.max() + 1)[edges]
        assert sample(**spin_glass(shuffled), num_reads=1).sampler == "exact"


def test_auto_leaves_a_batch_over_its_budget_to_gibbs():
    problem = spin_glass(graphs.torus(10))
    assert (
        sample(**problem | {"h": np.zeros((1000, 100))}, num_reads=1, options={"num_sweeps": 1}).sampler
        == "gibbs"
    )


def test_auto_is_not_exact_where_that_could_miss_the_time_limit(steady_clock):
    problem = spin_glass(graphs.torus(10))
    assert [sample(**problem, options={"time_limit": s}).sampler for s in (0.01, 100)] == ["gibbs", "exact"]


def test_too_wide_a_graph_is_refused_with_its_width_and_an_alternative():
    with pytest.raises(InvalidRequest, match=r"width 39.*`gibbs`"):
        plan(**ferromagnet(complete(40)), sampler="exact")


@pytest.mark.parametrize(
    "edges", [graphs.grid(12), graphs.torus(7), graphs.chimera(2, 12)], ids=["grid", "torus", "chimera"]
)
def test_recomputed_tables_give_the_very_same_answer(edges, monkeypatch):
    problem = spin_glass(edges) | {"sampler": "exact", "beta": [0.5, 2], "options": {"marginals": True}}
    whole, graph = sample(**problem), graph_of(plan(**problem).problem)
    method = finish(find_method(graph))
    starts = [*range(0, graph.size, 5), graph.size]
    segments = Segments(starts, int(np.diff(method.buckets.odds_starts[starts]).max()), checkpoints=3)
    monkeypatch.setitem(graph.analyses, find_method, method._replace(segments=segments))
    again = sample(**problem)
    assert np.array_equal(whole.samples, again.samples) and np.array_equal(
        whole.correlations, again.correlations
    )
    assert np.array_equal(whole.marginals, again.marginals) and again.log_z == pytest.approx(whole.log_z)


def test_auto_recomputes_tables_only_for_exact_statistics():
    problem = spin_glass(graphs.grid(22)) | {"beta": 0.3}
    assert sample(**problem).sampler == "gibbs"
    assert finish(exact.suits(make_task(plan(**problem, options={"log_z": True}))))


@pytest.mark.slow
def test_an_open_lattice_of_22_by_22():
    """With no fields, ln Z is a determinant (Kac and Ward)."""
    side, edges = 22, graphs.grid(22)
    J = np.random.default_rng(0).normal(0, 0.5, len(edges))
    arcs, weights = np.r_[edges, edges[:, ::-1]], np.tile(np.tanh(-J), 2)
    places = arcs // side + 1j * (arcs % side)
    headings = places[:, 1] - places[:, 0]
    follows = (arcs[:, 1, None] == arcs[:, 0]) & (arcs[:, 0, None] != arcs[:, 1])
    turns = follows * np.exp(0.5j * np.angle(headings / headings[:, None])) * weights
    log_z = (
        side**2 * np.log(2) + np.log(np.cosh(J)).sum() + np.linalg.slogdet(np.eye(len(arcs)) - turns)[1] / 2
    )
    result = sample(np.zeros(side**2), edges, J, sampler="exact", num_reads=1000)
    assert result.log_z == pytest.approx(log_z, abs=1e-8)
    by_sweeps = sample(np.zeros(side**2), edges, J, sampler="gibbs", num_reads=1000).energies
    assert abs(result.energies.mean() - by_sweeps.mean()) < 4 * by_sweeps.std() * np.sqrt(2 / 1000)
