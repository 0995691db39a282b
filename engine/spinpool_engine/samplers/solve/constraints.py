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

_PROBES, _MOST_LEVELS, _PROBED_LEVELS = 12, 3, 8
_NEARLY, _EQUAL = 0.7, 1e-9  # as shares of a coupling
_PATIENCE = 32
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
    return Cliques(
        np.full((size, MOST_CLIQUES), -1), np.empty(room), np.empty(room, bool), np.zeros(1, np.int64)
    )


def _bands(levels: Floats, share: float) -> Floats:
    return np.maximum(levels[:, None] * [share, 1 / max(share, _EQUAL)], 1e-300)


def _cliques(terrain: Terrain) -> Cliques:
    """Each kind is looked for at a few spins first."""
    size, land, found = terrain.size, terrain.land, _no_cliques(terrain.size)
    everyone, probes = np.arange(size), np.random.default_rng(0).permutation(size)[:_PROBES]
    rows = [_couplings_of(terrain, spin) for spin in probes]

    def is_common(bands: Floats, patience: int, share: float) -> bool:
        trial = _no_cliques(size)
        add_cliques(land, trial, probes, np.resize(bands, (len(probes), 2)), patience)
        return bool((trial.of_spins[probes, 0] >= 0).mean() >= share)

    def add_strongest(low: float, spins: Indices) -> None:
        if len(spins) and is_common(
            _bands(np.array([row.max(initial=0) for row in rows]), low), 0, _LEAST_COVER
        ):
            add_cliques(land, found, spins, _bands(terrain.strongest[spins], low), 0)

    add_strongest(_NEARLY, everyone)
    repeated = [
        values[(counts > 1) & (values > 0)]
        for values, counts in (np.unique(row, return_counts=True) for row in rows)
    ]
    levels, spins = np.unique(np.concatenate(repeated), return_counts=True)
    likeliest = levels[np.lexsort((levels, spins))[::-1][:_PROBED_LEVELS]]
    common = [
        bands for bands in _bands(likeliest, 1 - _EQUAL) if is_common(bands, _PATIENCE, 2 * _LEAST_COVER)
    ]
    for bands in common[:_MOST_LEVELS]:
        add_cliques(land, found, everyone, np.tile(bands, (size, 1)), _PATIENCE)
    add_strongest(0.0, np.flatnonzero(found.of_spins[:, 0] < 0))
    return found


class _Candidates:
    """Cliques that may be constraints."""

    def __init__(self, terrain: Terrain) -> None:
        self._terrain, cliques = terrain, _cliques(terrain)
        spins, slots = np.nonzero(cliques.of_spins >= 0)
        numbers, self.count = cliques.of_spins[spins, slots], int(cliques.found[0])
        self._members, self._sizes = spins[np.argsort(numbers, kind="stable")], np.bincount(numbers)
        self._penalties = 2 * cliques.couplings[: self.count]
        # A clique alone may be chance, so each is judged along with those of about its penalty.
        self._kinds = np.unique(np.frexp(self._penalties)[1], return_inverse=True)[1]
        shares = np.bincount(self._kinds, cliques.is_whole[: self.count]) / np.bincount(self._kinds)
        self._is_whole = shares[self._kinds] >= _AGREEMENT

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values[..., self._members], self._sizes.cumsum() - self._sizes, axis=-1)

    def constraints(self, states: Spins) -> list[Constraint]:
        """Judged by some local minima."""
        terrain, sizes = self._terrain, self._sizes
        biases = 2 * (terrain.h - terrain.task.couplings.totals[0])
        penalties = np.bincount(self._members, (self._penalties * self._is_whole).repeat(sizes), terrain.size)
        suggested = (1 - self._sums(biases / np.where(penalties, penalties, np.inf)) / sizes) / 2
        ups = self._sums((states > 0).astype(np.int32))
        usual = np.sort(ups, axis=0)[len(ups) // 2]
        is_one_hot = self._is_whole & (_ONE_HOT[0] < suggested) & (suggested < _ONE_HOT[1])
        is_kept = ((ups == usual).mean(axis=0) >= _AGREEMENT) & (usual > 0) & (usual < sizes)
        is_exact = is_one_hot | (is_kept & (self._is_whole | (usual == 1)))
        is_found = is_exact | (self._is_whole & (suggested > _FAVOURED) & (suggested < 1))
        covers = np.bincount(self._kinds, sizes * is_found)[self._kinds]
        is_found &= (sizes >= _SURE_SIZE) | (covers >= _LEAST_COVER * terrain.size)
        counts, ends = np.where(is_exact & ~is_one_hot, usual, 1), sizes.cumsum()
        return [
            Constraint(self._members[ends[k] - sizes[k] : ends[k]], int(counts[k]), bool(is_exact[k]))
            for k in np.flatnonzero(is_found)
        ]


def constraints_of(terrain: Terrain) -> list[Constraint]:
    if not terrain.task.couplings.count or not (candidates := _Candidates(terrain)).count:
        return []
    return candidates.constraints(terrain.local_minima(_MINIMA))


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
