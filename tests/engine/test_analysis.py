import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spinpool import InvalidRequest, graphs
from spinpool.model.problem import Problem
from spinpool_engine.analysis import orders
from spinpool_engine.analysis.elimination import find_buckets
from spinpool_engine.analysis.graph import Graph, graph_of
from spinpool_engine.monte_carlo.partners import find_partners
from spinpool_engine.slices import finish
from spinpool_engine.task import make_task
from tests.support.problems import ferromagnet
from tests.support.seeded import plan, sample


def band(size, width):
    return np.concatenate([np.c_[np.arange(size - k), np.arange(k, size)] for k in range(1, width + 1)])


@given(st.integers(1, 24), st.integers(0, 80), st.integers(0, 2**32))
def test_the_greedy_order_takes_a_variable_of_least_degree(size, count, seed):
    graph = Graph(size, np.random.default_rng(seed).integers(size, size=(count, 2)))
    left = nx.empty_graph(size)
    left.add_edges_from(graph.edges.tolist())
    for variable in finish(orders.greedy(graph, by_fill=False)).tolist():
        assert left.degree(variable) == min(degree for _, degree in left.degree)
        left.add_edges_from(nx.complete_graph(list(left[variable])).edges)
        left.remove_node(variable)
    assert not left


@given(st.integers(1, 20), st.integers(0, 40), st.integers(0, 2**32))
def test_partners_form_a_forest_of_the_strongest_bonds(size, count, seed):
    rng = np.random.default_rng(seed)
    task = make_task(plan(np.zeros(size), rng.integers(size, size=(count, 2)), rng.normal(size=count)))
    order, graph = rng.permutation(size), nx.empty_graph(size)
    graph.add_weighted_edges_from(zip(*np.argsort(order)[task.graph.edges.T], np.abs(task.J[0]), strict=True))
    found, stiffness = find_partners(task, order), task.coupling_sums[order]
    links = {frozenset(link) for link in enumerate(found.parents.tolist()) if link[0] != link[1]}
    assert links == set(map(frozenset, nx.maximum_spanning_tree(graph).edges))
    assert (found.ranks[found.parents] <= found.ranks).all()
    for spin in range(size):
        assert stiffness[found.hubs[spin]] == stiffness[list(graph[spin]) or [spin]].max()
        assert stiffness[found.roots[spin]] == stiffness[list(nx.node_connected_component(graph, spin))].max()


@pytest.mark.parametrize(
    ("edges", "width"),
    [
        (band(3000, 12), 12),
        (np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(14, 60)).edges), 14),
        (np.c_[np.zeros(50_000, int), np.arange(1, 50_001)], 1),
    ],
    ids=["band", "strip", "star"],
)
def test_nearly_the_true_width_is_found_in_any_numbering(edges, width):
    size = edges.max() + 1
    buckets = finish(find_buckets(Graph(size, np.random.default_rng(0).permutation(size)[edges])))
    assert np.diff(buckets.scope_starts).max() in (width, width + 1)


def test_a_large_tree_is_analysed_in_slices_and_sampled_exactly():
    size = 250_000
    edges = np.c_[np.arange(1, size) // 3, np.arange(1, size)]
    assert len(list(find_buckets(Graph(size, edges)))) > 10
    result = sample(**ferromagnet(edges), num_reads=1)
    assert result.sampler == "exact"
    assert result.log_z == pytest.approx(np.log(2) + (size - 1) * np.log(2 * np.cosh(1)))


@pytest.mark.parametrize(
    ("edges", "reason"),
    [
        (band(20_000, 12), "with 239,922 edges on 20,000 variables"),
        (graphs.torus(30), "best elimination order found has width"),
        (np.random.default_rng(0).integers(20_000, size=(50_000, 2)), "no elimination order was found"),
    ],
    ids=["band", "torus", "random"],
)
def test_a_wide_graph_is_refused_with_the_reason(edges, reason):
    with pytest.raises(InvalidRequest, match=reason):
        sample(**ferromagnet(edges), sampler="exact", num_reads=1)


def test_a_pool_refuses_a_wide_graph_as_it_does_any_bad_request(rest):
    problem = {name: np.asarray(values).tolist() for name, values in ferromagnet(graphs.torus(30)).items()}
    reply = rest.post("/v1/jobs?wait=200", json={"problem": problem, "sampler": "exact"}, timeout=200)
    assert (reply.status_code, reply.json()["field"]) == (422, "problem.edges")


def test_small_graphs_push_out_a_large_one_only_when_they_are_many(monkeypatch):
    monkeypatch.setattr("spinpool_engine.analysis.graph._KEPT_WEIGHT", 20_000)
    large = Problem.parse(ferromagnet(graphs.torus(200)))
    kept = graph_of(large)
    graph_of(Problem.parse({"h": [0]}))
    assert graph_of(large) is kept
    for size in range(10):
        graph_of(Problem.parse({"h": [0] * size}))
    assert graph_of(large) is not kept
