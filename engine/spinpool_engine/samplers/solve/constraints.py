"""Finds the constraints on sums of 0/1 variables that a problem holds as penalties.

A penalty `P (sum x - k)^2` couples all pairs of its group by `2P`, and adds `P (1 - 2k)` to each bias. So
its group is a clique. Its count is read off the biases, or where other terms hide those, off low states.
"""

from typing import NamedTuple

import numpy as np

from spinpool.model.arrays import Floats, Indices, Spins
from spinpool_engine.kernels.cliques import MOST_CLIQUES, Cliques, add_cliques
from spinpool_engine.kernels.swaps import LAYERS, Groups
from spinpool_engine.samplers.solve.terrain import Terrain

_PROBES, _PROBED_LEVELS = 16, 8
_NEARLY, _EQUAL = 0.7, 1e-9  # as shares of a coupling
_ONE_HOT, _FAVOURED = (0.8, 1.3), 0.5  # as counts that the biases suggest
_MINIMA, _AGREEMENT = 24, 0.85
_LEAST_COVER, _SURE_SIZE = 0.25, 8  # smaller cliques that hold fewer of the variables may be chance
_MOST_CROSSINGS = 2**22


class Constraint(NamedTuple):
    variables: Indices
    ones: int
    is_exact: bool  # or else it may be fewer

    def is_met(self, spins: Spins) -> bool:
        ups = int((spins[self.variables] > 0).sum())
        return ups == self.ones or (ups < self.ones and not self.is_exact)


def _couplings_of(terrain: Terrain, spin: int) -> Floats:
    land = terrain.land
    return land.J[land.starts[spin] : land.starts[spin + 1]] if land.matrix is None else land.matrix[spin]


def _no_cliques(size: int) -> Cliques:
    room = size * MOST_CLIQUES // 2
    return Cliques(np.full((size, MOST_CLIQUES), -1), np.empty(room), np.zeros(1, np.int64))


def _bands(levels: Floats, share: float) -> Floats:
    return np.maximum(levels[:, None] * [share, 1 / max(share, _EQUAL)], 1e-300)


def _cliques(terrain: Terrain) -> Cliques:
    """Among each spin's strongest couplings, among equal ones, and at last among all positive ones.

    Each kind is looked for at a few spins first.
    """
    size, land, found = terrain.size, terrain.land, _no_cliques(terrain.size)
    everyone, probes = np.arange(size), np.random.default_rng(0).permutation(size)[:_PROBES]
    rows = [_couplings_of(terrain, spin) for spin in probes]
    strongest = np.array([row.max(initial=0) for row in rows])

    def is_common(levels: Floats, share: float) -> bool:
        add_cliques(land, trial := _no_cliques(size), probes, _bands(levels, share))
        return bool((trial.of_spins[probes, 0] >= 0).mean() >= _LEAST_COVER)

    if is_common(strongest, _NEARLY):
        add_cliques(land, found, everyone, _bands(terrain.strongest, _NEARLY))
    tallies = (np.unique(row[row > 0], return_counts=True) for row in rows)
    levels, spins = np.unique(
        np.concatenate([own[counts > 1] for own, counts in tallies]), return_counts=True
    )
    for level in levels[np.lexsort((levels, spins))[::-1][:_PROBED_LEVELS]]:
        if is_common(np.full(len(probes), level), 1 - _EQUAL):
            add_cliques(land, found, everyone, _bands(np.full(size, level), 1 - _EQUAL))
    if len(rest := np.flatnonzero(found.of_spins[:, 0] < 0)) and is_common(strongest, 0):
        add_cliques(land, found, rest, _bands(terrain.strongest[rest], 0))
    return found


def constraints_of(terrain: Terrain) -> list[Constraint]:
    if not terrain.task.couplings.count or not (cliques := _cliques(terrain)).found[0]:
        return []
    spins, slots = np.nonzero(cliques.of_spins >= 0)
    numbers, penalties = cliques.of_spins[spins, slots], 2 * cliques.couplings[: cliques.found[0]]
    members, sizes = spins[np.argsort(numbers, kind="stable")], np.bincount(numbers)
    starts = sizes.cumsum() - sizes
    # A clique alone may be chance, so each is judged along with those of about its penalty.
    kinds = np.unique(np.frexp(penalties)[1], return_inverse=True)[1]

    def over_its_kind(values: np.ndarray) -> Floats:
        return np.bincount(kinds, values)[kinds].astype(float)

    biases = 2 * (terrain.h - terrain.task.couplings.totals[0])[members]
    shares = biases / np.bincount(members, penalties.repeat(sizes))[members]
    suggested = (1 - np.add.reduceat(shares, starts) / sizes) / 2
    is_one_hot = (_ONE_HOT[0] < suggested) & (suggested < _ONE_HOT[1])
    is_one_hot &= over_its_kind(is_one_hot) >= _AGREEMENT * np.bincount(kinds)[kinds]

    ups = np.add.reduceat(terrain.local_minima(_MINIMA)[:, members] > 0, starts, axis=1, dtype=np.int32)
    usual = np.sort(ups, axis=0)[len(ups) // 2]
    is_kept = ((ups == usual).mean(axis=0) >= _AGREEMENT) & (usual > 0) & (usual < sizes)
    is_kept &= over_its_kind(is_kept) >= np.bincount(kinds)[kinds] / 2
    is_found = is_one_hot | is_kept | ((suggested > _FAVOURED) & (suggested < 1))
    is_found &= (sizes >= _SURE_SIZE) | (over_its_kind(sizes * is_found) >= _LEAST_COVER * terrain.size)
    ones, is_exact = np.where(is_kept & ~is_one_hot, usual, 1).tolist(), (is_one_hot | is_kept).tolist()
    groups = np.flatnonzero(is_found)
    return [Constraint(members[starts[k] : starts[k] + sizes[k]], ones[k], is_exact[k]) for k in groups]


def layered(constraints: list[Constraint], size: int) -> Groups:
    """As many as fit two layers, the largest first."""
    layers: list[list[Constraint]] = []
    left = sorted(constraints, key=lambda constraint: -len(constraint.variables))
    for _ in range(LAYERS):
        is_taken, candidates, left = np.zeros(size, bool), left, []
        layers.append([])
        for constraint in candidates:
            fits = not is_taken[constraint.variables].any()
            (layers[-1] if fits else left).append(constraint)
            is_taken[constraint.variables] |= fits
    first, second = layers
    kept = first + second * (len(first) * len(second) <= _MOST_CROSSINGS)
    members, sizes = (
        np.concatenate([group.variables for group in kept]),
        [len(group.variables) for group in kept],
    )
    numbers = np.arange(len(kept)).repeat(sizes)
    of_spins, places = np.full((2, size, LAYERS), -1)
    at = members, (numbers >= len(first)).astype(int)
    of_spins[at], places[at] = numbers, np.arange(len(members))
    crossings, crossed = (
        np.full((len(first), len(kept) - len(first)), -1),
        np.flatnonzero(of_spins.min(axis=1) >= 0),
    )
    crossings[of_spins[crossed, 0], of_spins[crossed, 1] - len(first)] = crossed
    counts = np.array([group.ones for group in kept])
    return Groups(
        of_spins, np.r_[0, np.cumsum(sizes)], counts, crossings, members, places, np.zeros_like(counts)
    )
