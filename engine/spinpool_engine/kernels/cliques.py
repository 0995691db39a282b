"""Finds the cliques that a penalty on a sum of 0/1 variables leaves among their couplings.

The pairs of a one-hot group share one coupling, or nearly. Cliques are grown greedily, and share no edge.
"""

from typing import NamedTuple

import numpy as np

from spinpool_engine.kernels.jit import inline, kernel, leaf
from spinpool_engine.kernels.landscape import Landscape, bonds, coupling

MOST_CLIQUES, FEWEST_MEMBERS = 4, 3  # of one spin, and of one clique


class Cliques(NamedTuple):
    of_spins: np.ndarray  # [size, MOST_CLIQUES], or -1
    couplings: np.ndarray  # the mean of each one's, from its first spin
    found: np.ndarray  # [1]: how many


@inline
def _share_one(cliques: Cliques, a: int, b: int) -> bool:
    for own in cliques.of_spins[a]:
        for other in cliques.of_spins[b]:
            if own >= 0 and own == other:
                return True
    return False


@inline
def _neighbours(
    land: Landscape, matrix: np.ndarray | None, i: int, band: tuple[float, float], out: np.ndarray
) -> int:
    count = 0
    if matrix is None:
        for bond in bonds(land, i):
            out[count], count = land.neighbours[bond], count + (band[0] <= land.J[bond] <= band[1])
    if matrix is not None:
        for other in range(len(matrix)):
            out[count], count = other, count + (band[0] <= matrix[i, other] <= band[1])
    return count


@leaf
def _gather(land: Landscape, others: np.ndarray, band: tuple[float, float]) -> int:
    """Move a clique that holds the first of `others` to their front, and return its size."""
    size, end = 0, len(others)
    while size < end:
        newest, size, kept = others[size], size + 1, size + 1
        for k in range(size, end):
            if band[0] <= coupling(land, newest, others[k]) <= band[1]:
                others[kept], others[k], kept = others[k], others[kept], kept + 1
        end = kept
    return size


@leaf
def _add(land: Landscape, cliques: Cliques, i: int, others: np.ndarray) -> None:
    number, total = cliques.found[0], 0.0
    for other in others:
        if cliques.of_spins[other, -1] >= 0:
            return
        total += coupling(land, i, other)
    cliques.couplings[number], cliques.found[0] = total / len(others), number + 1
    for k in range(len(others) + 1):
        own, free = cliques.of_spins[others[k] if k < len(others) else i], 0
        while own[free] >= 0:
            free += 1
        own[free] = number


@kernel
def add_cliques(land: Landscape, cliques: Cliques, spins: np.ndarray, bands: np.ndarray) -> None:
    """At each of `spins` whose couplings from `bands[k, 0]` to `bands[k, 1]` all lie in a few cliques."""
    others, ends = np.empty(len(land.h) + 1, np.int64), np.zeros(MOST_CLIQUES + 1, np.int64)
    for at, i in enumerate(spins):
        band, room, count, parts = (bands[at, 0], bands[at, 1]), (cliques.of_spins[i] < 0).sum(), 0, 0
        for other in others[: _neighbours(land, land.matrix, i, band, others)]:
            others[count], count = other, count + (not _share_one(cliques, i, other))
        while ends[parts] < count and parts < room:
            size = _gather(land, others[ends[parts] : count], band)
            if size + 1 < FEWEST_MEMBERS:
                break
            ends[parts + 1], parts = ends[parts] + size, parts + 1
        for part in range(parts * (ends[parts] == count)):
            _add(land, cliques, i, others[ends[part] : ends[part + 1]])
