"""Families of problems that users bring, each at a small and a large size. Beta is in the terms."""

from collections.abc import Callable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from dwave.graphs import pegasus_graph, zephyr_graph

from spinpool import Result, graphs
from spinpool.graphs import complete
from tests.support import families, kaufman
from tests.support.problems import CRITICAL
from tests.support.solved import Solved, by_permutations, by_total

Generator = np.random.Generator


class Case(NamedTuple):
    terms: dict[str, Any]
    is_right: Callable[[Result], bool] | None = None  # where the answer is known

    @classmethod
    def of_spins(cls, edges: np.ndarray, J: np.ndarray, h: np.ndarray | float = 0.0) -> "Case":
        return cls({"h": np.zeros(edges.max() + 1) + h, "edges": edges, "J": J, "vartype": "SPIN"})

    @classmethod
    def of_solved(cls, problem: Solved) -> "Case":
        return cls(problem.terms, lambda result: not problem.faults(result))


def cube(side: int) -> np.ndarray:
    sites = np.arange(side**3).reshape(side, side, side)
    return np.concatenate([np.c_[sites.ravel(), np.roll(sites, -1, axis).ravel()] for axis in range(3)])


def edges_of(graph: nx.Graph) -> np.ndarray:
    return np.array(nx.convert_node_labels_to_integers(graph, ordering="sorted").edges)


def critical_ferromagnet(rng: Generator, side: int) -> Case:
    mean, variance = kaufman.energy_and_variance(side, CRITICAL)

    def is_right(result: Result) -> bool:
        return abs(result.energies.mean() / CRITICAL - mean) < 5 * np.sqrt(variance / result.energies.size)

    return Case.of_spins(graphs.torus(side), np.full(2 * side**2, -CRITICAL))._replace(is_right=is_right)


def critical_cube(rng: Generator, side: int) -> Case:
    return Case.of_spins(cube(side), np.full(3 * side**3, -0.221655))


def random_field_cube(rng: Generator, side: int) -> Case:
    """At T = 3.5, with fields of spread 1: just inside the ordered phase."""
    return Case.of_spins(cube(side), np.full(3 * side**3, -1 / 3.5), rng.normal(size=side**3) / 3.5)


def cubic_glass(rng: Generator, side: int) -> Case:
    """Couplings of +-1, at T = 1."""
    return Case.of_spins(cube(side), rng.choice([-1.0, 1.0], 3 * side**3))


def square_glass(rng: Generator, side: int) -> Case:
    """Couplings of +-1, at T = 0.8."""
    return Case.of_spins(graphs.torus(side), rng.choice([-1.25, 1.25], 2 * side**2))


def sherrington_kirkpatrick(rng: Generator, size: int) -> Case:
    """At T = 0.5."""
    edges = complete(size)
    return Case.of_spins(edges, rng.normal(0, 2 / np.sqrt(size), len(edges)))


def _chip_glass(rng: Generator, edges: np.ndarray, beta: float) -> Case:
    return Case.of_spins(
        edges, rng.uniform(-beta, beta, len(edges)), rng.uniform(-beta, beta, edges.max() + 1)
    )


def pegasus_glass(rng: Generator, size: int) -> Case:
    return _chip_glass(rng, edges_of(pegasus_graph(size)), 0.5)


def cold_pegasus_glass(rng: Generator, size: int) -> Case:
    return _chip_glass(rng, edges_of(pegasus_graph(size)), 6.0)


def zephyr_glass(rng: Generator, size: int) -> Case:
    return _chip_glass(rng, edges_of(zephyr_graph(size)), 1.0)


def chimera_glass(rng: Generator, size: int) -> Case:
    return _chip_glass(rng, graphs.chimera(size), 2.0)


def choose_a_fifth(rng: Generator, size: int) -> Case:
    return Case.of_solved(by_total(rng.normal(size=size), np.ones(size), size // 5, 20))


def assignment(rng: Generator, side: int) -> Case:
    return Case.of_solved(by_permutations(rng.uniform(0, 5, (side, side)), 10))


def knapsack(rng: Generator, items: int) -> Case:
    """Half of the weight fits. The slack is in binary, and the penalty is 2."""
    weights = rng.integers(5, 40, items)
    slack = families.slack_bits(weights.sum() // 2)
    costs = np.r_[-rng.uniform(0, 3, items), 0 * slack]
    return Case.of_solved(by_total(costs, np.r_[weights, slack], weights.sum() // 2, 2))


def independent_set(rng: Generator, size: int) -> Case:
    """On a random graph of mean degree 6."""
    edges = np.array(nx.gnm_random_graph(size, 3 * size, int(rng.integers(2**32))).edges)
    return Case(
        {"h": -rng.uniform(1, 2, size), "edges": edges, "J": np.full(3 * size, 8.0), "vartype": "BINARY"}
    )


def _of_tests(family: Callable[[Generator, int], Solved]) -> Callable[[Generator, int], Case]:
    return lambda rng, size: Case.of_solved(family(rng, size))


FAMILIES: dict[str, tuple[Callable[[Generator, int], Case], tuple[int, int]]] = {
    "critical square ferromagnet": (critical_ferromagnet, (64, 128)),
    "critical cubic ferromagnet": (critical_cube, (8, 24)),
    "cubic ferromagnet in random fields": (random_field_cube, (6, 16)),
    "cubic glass, T = 1": (cubic_glass, (6, 8)),
    "square glass, T = 0.8": (square_glass, (16, 32)),
    "SK glass, T = 0.5": (sherrington_kirkpatrick, (64, 256)),
    "Chimera glass, beta 2": (chimera_glass, (8, 16)),
    "Pegasus glass, beta 0.5": (pegasus_glass, (4, 16)),
    "Pegasus glass, beta 6": (cold_pegasus_glass, (3, 16)),
    "Zephyr glass, beta 1": (zephyr_glass, (2, 3)),
    "choose a fifth": (choose_a_fifth, (50, 200)),
    "assignment": (assignment, (10, 14)),
    "knapsack": (knapsack, (30, 60)),
    "independent set": (independent_set, (200, 2000)),
    "colouring": (_of_tests(families.colouring), (84, 420)),
    "embedded clique": (_of_tests(families.embedded_clique), (64, 196)),
    "Hopfield network": (_of_tests(families.hopfield), (60, 500)),
    "trained RBM": (_of_tests(families.trained_rbm), (58, 128)),
}
