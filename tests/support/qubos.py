"""Problems whose constraints are penalties, as arguments of `sample`."""

import itertools

import numpy as np


def of_matrix(Q, offset=0.0):
    edges = np.argwhere(np.triu(Q + Q.T, 1))
    return {
        "h": Q.diagonal(),
        "edges": edges,
        "J": (Q + Q.T)[*edges.T],
        "offset": offset,
        "vartype": "BINARY",
    }


def penalised(costs, groups, counts, penalty):
    """`costs` is a matrix, and `groups[constraints, variables]` holds each sum's weights."""
    counts = np.broadcast_to(counts, len(groups))
    return of_matrix(
        costs + penalty * (groups.T @ groups - 2 * np.diag(counts @ groups)), penalty * counts @ counts
    )


def lines(side):
    """The rows and columns of a square of variables."""
    return np.r_[np.kron(np.eye(side), np.ones(side)), np.kron(np.ones(side), np.eye(side))]


def distances(cities, seed=0):
    places = np.random.default_rng(seed).uniform(0, 100, (cities, 2))
    return np.linalg.norm(places[:, None] - places, axis=2).round()


def tour(lengths, penalty=None):
    steps = np.kron(lengths, np.roll(np.eye(len(lengths)), 1, axis=1))
    return penalised(steps, lines(len(lengths)), 1, penalty or lengths.max())


def shortest_tour(lengths):
    orders = np.array([(0, *rest) for rest in itertools.permutations(range(1, len(lengths)))])
    return lengths[orders, np.roll(orders, 1, axis=1)].sum(axis=1).min()


def renumbered(problem, seed=0):
    """Also returns each old variable's new number."""
    new = np.random.default_rng(seed).permutation(len(problem["h"]))
    return problem | {"h": problem["h"][np.argsort(new)], "edges": new[problem["edges"]]}, new
