"""Seeded problems, from easy to hopeless, small enough in width to be solved exactly."""

import numpy as np

from spinpool import graphs
from spinpool.graphs import complete

CRITICAL = np.log(1 + np.sqrt(2)) / 2  # the square lattice's beta
# There, for the periodic L x L ferromagnet: L, E / N and ln Z.
CRITICAL_VALUES = [
    (4, -1.565623787638318, 15.521915458755),
    (8, -1.491589107439707, 60.141780789069),
    (16, -1.453064852813477, None),
]


def spin_glass(edges, seed=0, fields=1.0):
    rng = np.random.default_rng(seed)
    return {
        "h": fields * rng.uniform(-1, 1, edges.max() + 1),
        "edges": edges,
        "J": rng.uniform(-1, 1, len(edges)),
    }


def ferromagnet(edges, field=0.0):
    return {"h": np.full(edges.max() + 1, field), "edges": edges, "J": -np.ones(len(edges))}


def two_modes(size=16):
    """Both modes matter, in the ratio 1 to e^1.6, and single flips never get from one to the other."""
    return ferromagnet(complete(size), 0.8 / size)


def _hidden_ferromagnet(rng):
    """Two modes that the magnetisation does not show."""
    signs, edges = rng.choice([-1, 1], 14), complete(14)
    return {"h": rng.uniform(0, 0.1) * signs, "edges": edges, "J": -signs[edges].prod(axis=1) / 4}


def _weak_and_strong_clusters(rng):
    """The weak cluster's own field leads it the wrong way."""
    edges = graphs.chimera(1, 2)
    return {"h": np.repeat([rng.uniform(0.3, 0.48), -1], 8), "edges": edges, "J": -np.ones(len(edges))}


def _rigid_pairs(rng):
    problem = spin_glass(graphs.torus(4), rng.integers(2**32))
    problem["J"][rng.choice(32, 2, replace=False)] *= 1e10
    return problem


def _memories(rng):
    """Hopfield's network: many deep valleys."""
    patterns, edges = rng.choice([-1, 1], (3, 18)), complete(18)
    return {
        "h": rng.normal(0, 0.05, 18),
        "edges": edges,
        "J": -patterns[:, edges].prod(axis=2).sum(axis=0) / 18,
    }


def _signs(edges, rng):
    return {"h": np.zeros(edges.max() + 1), "edges": edges, "J": rng.choice([-1.0, 1.0], len(edges))}


FAMILIES = {
    "C4 glass": (lambda rng: spin_glass(graphs.chimera(4), rng.integers(2**32)), (0.5, 1, 2, 3, 5, 10)),
    "C3 signs": (lambda rng: _signs(graphs.chimera(3), rng), (0.3, 0.6, 1, 1.5, 2, 4)),
    "torus glass": (lambda rng: spin_glass(graphs.torus(7), rng.integers(2**32), 0.2), (0.5, 1, 2, 4, 8, 20)),
    "dense glass": (lambda rng: spin_glass(complete(16), rng.integers(2**32)), (0.2, 0.5, 1, 1.5, 2, 5)),
    "two modes": (lambda rng: two_modes(), (0.05, 0.1, 0.13, 0.16, 0.3, 1)),
    "torus ferromagnet": (lambda rng: ferromagnet(graphs.torus(8), 0.01), (0.2, 0.4, 0.45, 0.5, 0.6, 1)),
    "hidden ferromagnet": (_hidden_ferromagnet, (0.3, 0.5, 0.7, 1, 2, 4)),
    "weak and strong": (_weak_and_strong_clusters, (0.3, 0.6, 1, 1.5, 3, 8)),
    "memories": (_memories, (0.5, 1, 1.5, 2, 3, 6)),
    "rigid pairs": (_rigid_pairs, (0.1, 0.3, 1, 2, 10, 50)),
}


def easy_and_hard(seed=0):
    """Sixty (name, arguments of `sample`) pairs."""
    rng = np.random.default_rng(seed)
    for family, (make, betas) in FAMILIES.items():
        for beta in betas:
            yield f"{family} at beta {beta}", make(rng) | {"beta": beta}
