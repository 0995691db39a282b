"""Seeded families whose wells rest on entropy, on higher-order terms, or on members that are hard to move."""

import itertools

import numpy as np

from tests.support.adversarial.units import (
    Units,
    _among_rivals,
    _assembly,
    _budget,
    _others,
    by_totals,
    exclusive,
)
from tests.support.seeded import sample
from tests.support.solved import Solved, by_counts


def _tuned(rng, build, low, high):
    """`build(gain)`, at the gain that leaves the first variable on with a fair chance."""
    target = rng.uniform(0.5, 0.85)
    for _ in range(16):
        problem = build(middle := (low + high) / 2)
        if abs(problem.means[0] - target) < 0.1:
            break
        low, high = (middle, high) if problem.means[0] < target else (low, middle)
    return problem


def _narrow(h, Q):
    """`Q` holds each coupling once, on either side of its diagonal."""
    edges = np.argwhere(np.triu(Q + Q.T, 1))
    J = (Q + Q.T)[*edges.T]
    truth = sample(h, edges, J, vartype="BINARY", sampler="exact", num_reads=1, options={"marginals": True})
    return Solved(h, edges, J, truth.marginals, edges, truth.correlations, float(truth.log_z))


def _among_shallow_rivals(size, part):
    """Each rival is a valley, 12 nats up, that chains soon leave."""
    return exclusive(part, *[by_counts([10], [4.9], [[-0.82]])] * (6 + size // 15))


def _one_of(bits, bond):
    return tuple((a, b, bond) for a, b in itertools.combinations(bits, 2))


def latent_demand(rng, size):
    """Choose k shops. Those of one mall draw customers, none of whom is ever more likely to come than not."""
    team, customers, penalty = rng.integers(10, 15), 150 + size, rng.uniform(0.8, 1.5)
    leaf_h, leaf_J = [9.0] * customers, [[-7.8 / team, 0]] * customers
    h, Q = penalty * (1 - 2 * team), np.full((2, 2), 2 * penalty)
    return _tuned(rng, lambda gain: by_counts([team, 60], [h - gain, h], Q, leaf_h, leaf_J), -20, 0)


def rival_latents(rng, size):
    """One of several topics. The words of the best have no bonds, but share many rare latent features."""
    words, features = rng.integers(10, 15), 200 + size
    leaf_h, leaf_J = [9.0] * features, [[-7.8 / words]] * features
    part = _tuned(rng, lambda gain: by_counts([words], [-gain], [[0]], leaf_h, leaf_J), -20, 0)
    return _among_shallow_rivals(size, part)


def staffed_plan(rng, size):
    """One of several plans. Each task of the best takes exactly one of five workers, and has synergy."""
    big = rng.uniform(6, 9)
    bonds = tuple((0, worker, -2 * big) for worker in range(1, 6)) + _one_of(range(1, 6), 2 * big)
    kind = Units(rng.integers(14, 20), [big + rng.uniform(5, 7)] + [big] * 5, [[1]] + [[0]] * 5, bonds)
    return _among_shallow_rivals(size, _assembly(rng, kind))


def staffed_projects(rng, size):
    """Choose k projects. Those with synergy each take exactly one of four managers."""
    team, big = rng.integers(10, 16), rng.uniform(8, 12)
    bonds = tuple((0, boss, -2 * big) for boss in range(1, 5)) + _one_of(range(1, 5), 2 * big)
    dear = Units(team, [big + 4] + [big + 2] * 4, [[0, 0]] + [[1, 0]] * 4, bonds)
    return _budget(rng, [dear, _others(size)], team, rng.uniform(0.5, 1))


def recipes(rng, size):
    """One of several menus. A dish pays if its four ingredients are all bought, by Freedman's reduction."""
    goods, dishes = 14, 40
    needs = np.array([rng.choice(goods, 4, replace=False) for _ in range(dishes)])
    costs = np.bincount(needs.ravel(), minlength=goods) * rng.uniform(0.5, 0.7) + 1

    def build(gain):
        Q = np.zeros((goods + dishes,) * 2)
        Q[needs, goods + np.arange(dishes)[:, None]] = -gain
        return _narrow(np.r_[costs, [3 * gain] * dishes], Q)

    return _among_shallow_rivals(size, _tuned(rng, build, 1, 6))


def cubic_synergy(rng, size):
    """Choose k people. Some come in trios, and only whole trios count for the synergy, through AND gates."""
    trios, big = rng.integers(5, 8), rng.uniform(8, 12)
    bonds = ((0, 1, big), (0, 3, -2 * big), (1, 3, -2 * big), (2, 3, big), (2, 4, -2 * big), (3, 4, -2 * big))
    amounts = [[0, 1]] * 3 + [[0, 0], [1, 0]]
    dear = Units(trios, [1.5] * 3 + [3 * big] * 2, amounts, bonds)
    A, b = np.diag([0, 1.0]), [0, -3.0 * trios]
    return by_totals(rng, [dear, _others(size)], A, b, np.diag([1, 0]))


def noisy_assembly(rng, size):
    """One of several assemblies. The weights of the best are learned, and a third of them inhibit."""
    cells = 16
    noise, h = rng.normal(0, 2.5, (cells, cells)), np.full(cells, rng.uniform(8, 10))
    noise = np.triu(noise, 1) + np.triu(noise, 1).T
    noise -= noise.mean(axis=0) + noise.mean(axis=1)[:, None] - noise.mean()
    part = _tuned(rng, lambda gain: _narrow(h, np.triu(noise - gain, 1)), 0, 3)
    return _among_shallow_rivals(size, part)


def zoned_district(rng, size):
    """One of several districts. Plots of the best help those nearby, and allow a use that harms them."""
    plots, bond = 24, rng.uniform(5, 7)
    at = np.arange(plots)

    def build(gain):
        Q = np.zeros((2 * plots,) * 2)
        Q[at, plots + at] = -bond
        for step in (1, 2, 3):
            Q[at, (at + step) % plots] = -gain
            Q[(at + step) % plots, plots + at] = Q[(at - step) % plots, plots + at] = 4
        return _narrow(np.r_[[7.0] * plots, [bond - 2] * plots], Q)

    return _among_shallow_rivals(size, _tuned(rng, build, 1, 4))


def embedded_deals(rng, size):
    """One of several alliances, on chains of three qubits. Each member's private deal spoils the gain."""
    chain, bond = rng.uniform(7, 10), rng.uniform(4, 6)
    h = [*(2.5 + chain * np.array([1, 2, 1])), bond - 1]
    bonds = ((0, 1, -2 * chain), (1, 2, -2 * chain), (2, 3, -bond))
    kind = Units(rng.integers(12, 18), h, [[1, 0], [0, 0], [0, 0], [0, 1]], bonds)
    return _among_rivals(rng, size, by_totals(rng, [kind], [[0, 1], [1, 0]], [0, 0], np.diag([1, 0])))


def two_port_chains(rng, size):
    """Choose k people, on chains of four qubits. One end carries the budget, and the other the synergy."""
    team, chain, penalty = rng.integers(10, 16), rng.uniform(8, 12), rng.uniform(0.5, 1)
    h, bonds = chain * np.array([1, 2, 2, 1]), tuple((i, i + 1, -2 * chain) for i in range(3))
    dear = Units(team, h + 1.5, [[1, 0], [0, 0], [0, 0], [0, 1]], bonds)
    cheap = Units(max(size // 2, 30), h, [[0, 0]] * 3 + [[0, 1]], bonds)
    return by_totals(rng, [dear, cheap], np.diag([0, 2 * penalty]), [0, -2 * penalty * team], np.diag([1, 0]))


def migration(rng, size):
    """A quota of sites leave the old system, for a stopgap or, if they can, a dear one with network gains."""
    team, big, penalty = rng.integers(10, 15), rng.uniform(10, 14), rng.uniform(0.5, 1)
    h = np.array([rng.uniform(6, 8), -1, 0]) - big
    able = Units(team, h, [[1, 1], [0, 1], [0, 0]], _one_of(range(3), 2 * big))
    rest = Units(max(size // 2, 30), [-big, -big], [[0, 1], [0, 0]], _one_of(range(2), 2 * big))
    return by_totals(rng, [able, rest], np.diag([0, 2 * penalty]), [0, -2 * penalty * team], np.diag([1, 0]))


def premium_tier(rng, size):
    """Choose k plants, each with four domain-wall levels. In one region the top level has synergy."""
    team, big, penalty = rng.integers(10, 15), rng.uniform(12, 16), rng.uniform(0.5, 1)
    bonds = tuple((i, i + 1, -big) for i in range(3))
    dear = Units(team, [3, big - 1, big + 3, big + 3], [[0, 1], [0, 0], [0, 0], [1, 0]], bonds)
    cheap = Units(max(size // 2, 30), [0, big - 1, big + 3, big + 3], [[0, 1]] + [[0, 0]] * 3, bonds)
    return by_totals(rng, [dear, cheap], np.diag([0, 2 * penalty]), [0, -2 * penalty * team], np.diag([1, 0]))


FAMILIES = (
    latent_demand,
    rival_latents,
    staffed_plan,
    staffed_projects,
    recipes,
    cubic_synergy,
    noisy_assembly,
    zoned_district,
    embedded_deals,
    two_port_chains,
    migration,
    premium_tier,
)
