"""Couplings as a matrix, a scipy sparse matrix or a networkx graph."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import logsumexp

from spinpool import InvalidRequest, TooLarge
from spinpool.model import limits
from spinpool.model.arguments import model_terms, problem_terms
from spinpool.model.request import JobRequest
from spinpool.wire.encoding import encode_request
from spinpool.wire.packing import unpack
from tests.support.laws import Law, all_states
from tests.support.seeded import sample


def quadratic(states, h, Q):
    return states @ h + np.einsum("ri,ij,rj->r", states, Q, states)


@settings(max_examples=40)
@given(st.integers(1, 6), st.sampled_from(["SPIN", "BINARY"]), st.integers(0, 2**32))
def test_a_matrix_means_its_quadratic_form_dense_or_sparse(size, vartype, seed):
    rng, states = np.random.default_rng(seed), all_states(size, vartype)
    h, Q = rng.normal(size=size), rng.normal(size=(2, size, size)) * (rng.random((2, size, size)) < 0.6)
    how = {"vartype": vartype, "offset": 2.0, "options": {"marginals": True}}
    dense, other = (sample(h, J=matrix, **how) for matrix in (Q, sparse.coo_array(Q)))
    assert np.array_equal(dense.samples, other.samples)
    pairs = np.argwhere(np.triu((Q + Q.mT).any(axis=0), 1))
    for result in (dense, other):
        for row in range(2):
            weights = -2 - quadratic(states, h, Q[row])
            assert result.log_z[row] == pytest.approx(logsumexp(weights))
            assert result.energies[row] == pytest.approx(2 + quadratic(result.samples[row], h, Q[row]))
            products = np.exp(weights - logsumexp(weights)) @ states[:, pairs].prod(axis=2)
            assert result.correlations[row] == pytest.approx(products)


@pytest.mark.parametrize("sampler", ["auto", "gibbs", "tempering"])
@pytest.mark.parametrize("kind", [np.array, np.ndarray.tolist, sparse.csr_array, sparse.lil_matrix])
def test_a_clamped_qubo_matrix_has_its_law_through_a_pool(pool, sampler, kind):
    Q, states = np.random.default_rng(0).uniform(-1, 1, (5, 5)), all_states(5, "BINARY")
    how = {"sampler": sampler, "num_reads": 20_000, "seed": 1, "options": {"clamp": {4: 1}}}
    drawn = pool.sample([0] * 5, J=kind(Q), vartype="BINARY", **how).samples
    energies = np.where(states[:, 4], quadratic(states, np.zeros(5), Q), np.inf)
    assert Law.of_energies(states, energies).fits(drawn)
    assert not Law.of_energies(states, 1.2 * energies).fits(drawn)


def test_a_bipartite_problem_by_rest(rest):
    problem = {"h": [0.1, 0.2, 0.3], "W": [[1.0, -2.0]]}
    result = rest.post("/v1/jobs?wait=50", json={"problem": problem}).json()["result"]
    assert result["log_z"] == pytest.approx(sample(problem["h"], [[0, 1], [0, 2]], [1, -2]).log_z)


def test_matrices_stay_matrices_in_a_request():
    Q = np.ones((30, 30))
    dense = unpack(encode_request(problem_terms(np.zeros(30), (), Q, "SPIN", 0), {}))
    assert dense["problem"]["J"].shape == (30, 30) and JobRequest.parse(dense).target.form == "dense"
    assert JobRequest.parse(model_terms(Q, np.eye(30), None, None)).target.form == "bipartite"


def test_edges_and_states_are_sent_narrow_unless_that_would_change_them():
    count, size = 10_000, 64
    terms = problem_terms(np.zeros(size), np.ones((count, 2), int), np.ones(count), "SPIN", 0)
    states = np.ones((count, size))
    body = encode_request(terms, {"options": {"initial_states": states}})
    assert len(body) < 1000 + count * (16 + size // 8)
    assert 16 * limits.MAX_EDGES + 8 * limits.MAX_BATCH_FIELDS + limits.MAX_BITS // 8 < limits.MAX_BODY_BYTES
    states[3, 3] = 0.5
    assert (
        unpack(encode_request(terms, {"options": {"initial_states": states}}))["options"]["initial_states"][
            3, 3
        ]
        == 0.5
    )


@pytest.mark.parametrize("names", [[2, 0, 1], ["c", "a", "b"], [7, 3, 5]])
def test_a_graphs_nodes_are_numbers_if_they_can_be_and_else_keep_their_order(names):
    graph = nx.Graph()
    graph.add_weighted_edges_from([(names[0], names[1], 1.0), (names[1], names[2], -3.0)])
    a, b, c = names if names == [2, 0, 1] else range(3)
    h = np.array([0.5, -0.25, 2.0])
    plain, by_node = sample(h, [[a, b], [b, c]], [1, -3]), dict(zip(names, h[[a, b, c]], strict=True))
    bare = nx.Graph(list(graph.edges))
    for result in (sample(h, graph), sample(h, J=graph), sample(by_node, graph), sample(h, bare, [1, -3])):
        assert np.array_equal(result.samples, plain.samples) and result.log_z == pytest.approx(plain.log_z)


@pytest.mark.parametrize(
    ("terms", "field", "cause"),
    [
        ({"J": np.ones((2, 2))}, "J", r"shape \(3, 3\)"),
        ({"J": np.ones((1, 2))}, "J", r"shape \(3, 3\)"),
        ({"J": sparse.eye_array(2)}, "J", r"shape \(3, 3\)"),
        ({"J": np.full((3, 3), np.nan)}, "J[0][0]", "finite"),
        ({"J": sparse.eye_array(3) * 1j}, "J", "real"),
        ({"J": sparse.coo_array(([np.nan], ([2], [1])), (3, 3))}, "J[2][1]", "finite"),
        ({"J": pd.DataFrame(np.eye(3), list("abc"), list("bac"))}, "J", "its rows"),
        (
            {"h": pd.Series(0, list("cab")), "J": pd.DataFrame(np.eye(3), list("abc"), list("abc"))},
            "J",
            "of h",
        ),
        (
            {"h": pd.Series(0, list("abz")), "edges": nx.path_graph("abc"), "J": [1, 1]},
            "h",
            "unlike the graph",
        ),
        ({"edges": np.eye(3)}, "edges", "`J=`"),
        ({"edges": sparse.eye_array(3)}, "edges", "`J=`"),
        ({"edges": [[0, 1]], "J": sparse.eye_array(3)}, "J", "no edges"),
        ({"edges": nx.path_graph(3)}, "edges", "no `weight`"),
        ({"edges": nx.path_graph("ab"), "J": [1]}, "h", "3 entries for the graph's 2 nodes"),
        ({"h": {"z": 1}, "edges": nx.path_graph("ab"), "J": [1]}, "h", "not a node"),
    ],
)
def test_a_bad_matrix_or_graph_is_refused_by_name(terms, field, cause):
    with pytest.raises(InvalidRequest, match=cause) as refusal:
        sample(**{"h": [0, 0, 0]} | terms)
    assert refusal.value.field == f"problem.{field}"


@pytest.mark.parametrize("nodes", [["b", "c", "a"], [1, 2, 3]])
def test_pandas_labels_and_clamps_name_a_graphs_nodes(nodes):
    graph, h = nx.empty_graph(nodes), pd.Series([-30, 30, 0], [nodes[2], nodes[0], nodes[1]])
    result = sample(h, graph, options={"clamp": {nodes[1]: -1}})
    assert (result.samples == [-1, -1, 1]).all()
    assert np.array_equal(sample(h, graph, **result.settings).samples, result.samples)
    with pytest.raises(InvalidRequest, match="not a node"):
        sample(h, graph, options={"clamp": {0: 1}})


def test_a_clamp_that_could_name_a_node_or_a_place_is_refused():
    with pytest.raises(InvalidRequest, match="nodes or positions"):
        sample([0, 0], nx.empty_graph(["1", "2"]), options={"clamp": {"1": 1}})


def test_repeats_in_a_sparse_matrix_add_up_as_scipy_adds_them():
    Q = sparse.coo_array(([True, True], ([0, 0], [1, 1])), shape=(2, 2))
    assert sample([0, 0], J=Q).log_z == sample([0, 0], J=Q.toarray()).log_z and Q.nnz == 2


def test_a_dense_matrix_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_EDGES", 5)
    with pytest.raises(TooLarge, match=r"scipy\.sparse"):
        sample(np.zeros(4), J=np.ones((4, 4)))
