"""QUBOs as people write them. Each takes a random generator and a size."""

import itertools
from collections.abc import Callable

import dimod
import networkx as nx
import numpy as np
from dimod import generators
from numpy.random import Generator

from tests.support import qubos

Model = dimod.BinaryQuadraticModel
Family = Callable[[Generator, int], Model]


def _seed(rng: Generator) -> int:
    return int(rng.integers(2**31))


def _graph(rng: Generator, size: int, degree: float) -> nx.Graph:
    return nx.gnm_random_graph(size, int(size * degree / 2), _seed(rng))


def _penalised(model: dimod.ConstrainedQuadraticModel, penalty: float | None = None) -> Model:
    return dimod.cqm_to_bqm(model, penalty)[0]


def _with_permutation(costs: np.ndarray, penalty: float) -> Model:
    """`costs` is a matrix over the cells of a square, each row and column of which must hold one 1."""
    side = round(len(costs) ** 0.5)
    lines = qubos.lines(side)
    model = Model(costs + penalty * (lines.T @ lines - 4 * np.eye(side**2)), "BINARY")
    model.offset = 2 * side * penalty
    return model


def tour(distances: np.ndarray) -> Model:
    """The longest distance is the penalty."""
    return _with_permutation(np.kron(distances, np.roll(np.eye(len(distances)), 1, axis=1)), distances.max())


def full_qubo(rng: Generator, size: int) -> Model:
    return Model(np.triu(rng.integers(-100, 101, (size, size))).astype(float), "BINARY")


def sherrington_kirkpatrick(rng: Generator, size: int) -> Model:
    return Model(np.zeros(size), np.triu(rng.normal(0, size**-0.5, (size, size)), 1), 0, "SPIN")


def planted_wishart(rng: Generator, size: int, alpha: float = 0.8) -> Model:
    """Hamze and others (2020), in a random gauge. The lowest energy is 0."""
    patterns = rng.normal(size=(size, int(alpha * size)))
    patterns = (patterns - patterns.mean(axis=0)) * rng.choice([-1, 1], (size, 1))
    J = patterns @ patterns.T / size
    return Model(np.zeros(size), np.triu(J, 1), J.trace() / 2, "SPIN")


def random_tour(rng: Generator, cities: int) -> Model:
    return tour(qubos.distances(cities, rng))


def knapsack(rng: Generator, items: int) -> Model:
    return _penalised(generators.random_knapsack(items, _seed(rng)))


def colouring(rng: Generator, nodes: int) -> Model:
    return generators.vertex_coloring(_graph(rng, nodes, 8.2), range(4))


def assignment(rng: Generator, side: int) -> Model:
    return _with_permutation(np.diag(rng.uniform(0, 10, side**2)), 10)


def independent_set(rng: Generator, nodes: int) -> Model:
    graph = _graph(rng, nodes, 12)
    return generators.maximum_independent_set(graph.edges, graph.nodes)


def number_partition(rng: Generator, size: int) -> Model:
    numbers = rng.integers(1, 10**6, size).astype(float)
    return Model(np.zeros(size), np.triu(2 * np.outer(numbers, numbers), 1), numbers @ numbers, "SPIN")


def graph_bisection(rng: Generator, nodes: int) -> Model:
    model = generators.combinations(nodes, nodes // 2, strength=4)
    model.update(Model(nx.laplacian_matrix(_graph(rng, nodes, 6)).toarray().astype(float), "BINARY"))
    return model


def multi_knapsack(rng: Generator, items: int) -> Model:
    return _penalised(generators.random_multi_knapsack(items, 4, _seed(rng)))


def quadratic_assignment(rng: Generator, side: int) -> Model:
    distances, flows = qubos.distances(side, rng), np.triu(rng.integers(0, 10, (side, side)), 1)
    return _with_permutation(np.kron(distances, flows), distances.mean() * flows.sum() * 2 / side)


def factoring(rng: Generator, bits: int) -> Model:
    model = generators.multiplication_circuit(bits)
    product = int(np.prod(rng.integers(2 ** (bits - 1), 2**bits, 2) | 1))
    model.fix_variables({f"p{bit}": product >> bit & 1 for bit in range(2 * bits)})
    return model


def not_all_equal_3sat(rng: Generator, size: int) -> Model:
    return generators.random_nae3sat(size, int(2.1 * size), seed=rng)


def bin_packing(rng: Generator, items: int) -> Model:
    return _penalised(generators.bin_packing(rng.integers(10, 30, items).tolist(), 64))


def quadratic_knapsack(rng: Generator, items: int) -> Model:
    weights, profits = rng.integers(1, 50, items), np.triu(rng.integers(0, 20, (items, items)), 1)
    values = rng.integers(1, 100, items)
    return _penalised(generators.quadratic_knapsack(values, weights, profits + profits.T, weights.sum() // 3))


def graph_partition(rng: Generator, nodes: int) -> Model:
    return _penalised(generators.graph_partition(_graph(rng, nodes, 6), 4), 6)


def paint_shop(rng: Generator, cars: int) -> Model:
    return generators.random_binary_paint_shop_problem(cars, _seed(rng))


def frustrated_loops(rng: Generator, side: int) -> Model:
    lattice = nx.grid_graph([side] * 3, periodic=True)
    return generators.frustrated_loop(lattice, side**3 // 3, seed=_seed(rng))


def maximal_matching(rng: Generator, nodes: int) -> Model:
    return generators.min_maximal_matching(_graph(rng, nodes, 5))


def salesperson(rng: Generator, cities: int) -> Model:
    return generators.traveling_salesperson(
        nx.from_numpy_array(qubos.distances(cities, rng) + 1 - np.eye(cities))
    )


def portfolio(rng: Generator, assets: int) -> Model:
    """A tenth of the assets, for high returns at a low risk."""
    model, loadings = (
        generators.combinations(assets, assets // 10, strength=20),
        rng.normal(0, 0.3, (assets, 8)),
    )
    model.update(Model(loadings @ loadings.T - np.diag(rng.uniform(0, 2, assets)), "BINARY"))
    return model


def set_partition(rng: Generator, sets: int) -> Model:
    """Cover each element once, at the least cost."""
    covers = rng.random((sets // 8, sets)) < 24 / sets
    gram = covers.T.astype(float) @ covers
    return Model(30 * (gram - 2 * np.diag(gram.diagonal())) + np.diag(rng.uniform(1, 10, sets)), "BINARY")


def weighted_clique(rng: Generator, nodes: int) -> Model:
    strangers = [pair for pair in itertools.combinations(range(nodes), 2) if rng.random() < 0.2]
    return generators.maximum_weight_independent_set(strangers, enumerate(rng.integers(1, 200, nodes)))


TUNED: dict[Family, tuple[int, int]] = {
    random_tour: (15, 40),
    knapsack: (40, 200),
    colouring: (100, 600),
    assignment: (12, 40),
    independent_set: (200, 3000),
    number_partition: (40, 300),
    graph_bisection: (100, 600),
    multi_knapsack: (15, 60),
    quadratic_assignment: (12, 25),
    factoring: (7, 12),
    not_all_equal_3sat: (200, 5000),
}
UNTUNED: dict[Family, tuple[int, int]] = {
    bin_packing: (8, 20),
    quadratic_knapsack: (40, 200),
    graph_partition: (40, 200),
    paint_shop: (300, 10_000),
    frustrated_loops: (6, 14),
    maximal_matching: (60, 500),
    salesperson: (12, 35),
    portfolio: (100, 600),
    set_partition: (160, 1200),
    weighted_clique: (150, 1000),
}
