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
    is_whole: np.ndarray  # whether that spin's couplings of this size all lie in cliques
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


@kernel
def add_cliques(
    land: Landscape, cliques: Cliques, spins: np.ndarray, bands: np.ndarray, patience: int
) -> None:
    """At each of `spins`, among its couplings from `bands[k, 0]` to `bands[k, 1]`.

    It gives up on a spin after `patience` neighbours that lead to no clique. With none, a spin's cliques
    count only if they take up its whole band.
    """
    others, sizes = np.empty(len(land.h) + 1, np.int64), np.empty(len(land.h) + 1, np.int64)
    for at, i in enumerate(spins):
        band, room, count = (bands[at, 0], bands[at, 1]), (cliques.of_spins[i] < 0).sum(), 0
        for other in others[: _neighbours(land, land.matrix, i, band, others) * (room > 0)]:
            others[count], count = other, count + (not _share_one(cliques, i, other))
        done = parts = misses = found = 0
        while done < count and misses <= patience and found < room:
            sizes[parts] = _gather(land, others[done:count], band)
            is_clique = sizes[parts] + 1 >= FEWEST_MEMBERS
            done, parts, misses, found = (
                done + sizes[parts],
                parts + 1,
                misses + (not is_clique),
                found + is_clique,
            )
        is_whole, done = done == count and not misses, 0
        for size in sizes[: parts * (is_whole or patience > 0)]:
            members, done, total, fits = (
                others[done : done + size],
                done + size,
                0.0,
                size + 1 >= FEWEST_MEMBERS,
            )
            for other in members:
                total, fits = total + coupling(land, i, other), fits and cliques.of_spins[other, -1] < 0
            if fits:
                number = cliques.found[0]
                cliques.couplings[number], cliques.is_whole[number] = total / size, is_whole
                cliques.found[0] += 1
                for k in range(size + 1):
                    own = cliques.of_spins[members[k] if k < size else i]
                    own[(own >= 0).sum()] = number
