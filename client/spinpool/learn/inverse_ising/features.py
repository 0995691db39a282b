"""An Ising model as an exponential family, in coordinates that are centred on the data's means."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from spinpool import graphs
from spinpool.learn.models.layer import DENSE_SPEEDUP, summed_products
from spinpool.model.array_like import as_numbers
from spinpool.model.arrays import Floats, Indices, Spins, edges_from, require
from spinpool.model.errors import InvalidRequest
from spinpool.model.graph_like import is_graph

# Each parameter has a normal prior of spread 3. It keeps finite what the data would send to infinity, such as
# the field of a spin that never changes, and moves nothing else by more than a sliver of its error.
PRIOR_PRECISION = 1 / 3**2
_MOST_SPINS_FOR_ALL_PAIRS = 2000
_VALUES_AT_ONCE = 2**15


def _as_spins(observed: ArrayLike, name: str) -> Spins:
    spins = as_numbers(observed, name)
    if spins.ndim != 2 or len(spins) < 2 or not spins.size:
        raise InvalidRequest(f"must have shape [observations, spins], not {spins.shape}", field=name)
    require(np.abs(spins) == 1, spins, "must be -1 or +1 (for 0/1 data, give 2 * x - 1)", name)
    return spins.astype(np.int8)


def _as_edges(edges: Any, size: int) -> Indices:
    """Checked pairs of spins; all of them if `edges` is None."""
    if edges is None:
        if size > _MOST_SPINS_FOR_ALL_PAIRS:
            cause = f"must be given for over {_MOST_SPINS_FOR_ALL_PAIRS:,} spins, and there are {size:,}"
            raise InvalidRequest(f"{cause}; each row should be one observation", field="edges")
        return graphs.complete(size)
    pairs = edges_from(list(edges.edges()) if is_graph(edges) else edges, "edges")
    require((pairs >= 0) & (pairs < size), pairs, f"must index one of the {size} spins", "edges")
    require(pairs[:, 0] != pairs[:, 1], pairs[:, 0], "must join two different spins", "edges")
    firsts = np.unique(pairs.min(axis=1) * size + pairs.max(axis=1), return_index=True)[1]
    require(np.isin(np.arange(len(pairs)), firsts), pairs[:, 0], "repeats an earlier pair", "edges")
    return pairs


def as_observations(observed: ArrayLike, edges: Any, name: str) -> tuple[Spins, Indices]:
    """Checked spins and edges."""
    spins = _as_spins(observed, name)
    count, size = spins.shape
    pairs = _as_edges(edges, size)
    if count < size and (edges is None or (len(pairs) and pairs.max() < count)):  # the transpose fits too
        warnings.warn(
            f"{name} is read as only {count:,} observations of {size:,} spins. Each row should be one "
            "observation, so transpose it if the rows are spins",
            stacklevel=3,
        )
    return spins, pairs


class Features:
    """With `x = s - centre`, the features are each `x_i`, then each edge's `x_a x_b`; `E = theta . features`.

    Centred features are far less correlated than the spins and their products are.
    """

    def __init__(self, spins: Spins, edges: Indices) -> None:
        self.edges, self.size = edges, spins.shape[1]
        self._both_ways = np.concatenate([edges, edges[:, ::-1]])
        self.centre = (spins.sum(axis=0) / (len(spins) + 1)).astype(
            np.float32
        )  # short of 1, so that x varies

    def __len__(self) -> int:
        return self.size + len(self.edges)

    def centred(self, spins: Spins) -> Iterator[Floats]:
        """Their `x`, in pieces that fit the processor's cache."""
        step = max(_VALUES_AT_ONCE // self.size, 1024)
        return (
            spins[first : first + step].astype(np.float32) - self.centre
            for first in range(0, len(spins), step)
        )

    def matrix(self, theta: Floats) -> Any:
        """The couplings as a symmetric matrix, dense or sparse as is quicker."""
        J, (a, b) = np.tile(theta[self.size :].astype(np.float32), 2), self.edges.T
        matrix = csr_array((J, (np.r_[a, b], np.r_[b, a])), (self.size, self.size))
        return matrix.toarray() if DENSE_SPEEDUP * len(J) > self.size**2 else matrix

    def local_fields(self, theta: Floats, spins: Spins) -> Iterator[tuple[Floats, Floats]]:
        """Pieces of `x`, and the field on each spin: its mean, given the others, is `-tanh(field)`."""
        matrix, biases = self.matrix(theta), theta[: self.size].astype(np.float32)
        return ((x, x @ matrix + biases) for x in self.centred(spins))

    def uncentring(self) -> csr_array:
        """The matrix that takes `theta` to `[h, J]`."""
        own, (a, b) = np.arange(len(self)), self.edges.T
        values = np.r_[np.ones(len(self)), -self.centre[b], -self.centre[a]]
        return csr_array((values, (np.r_[own, a, b], np.r_[own, own[self.size :], own[self.size :]])))

    def terms(self, theta: Floats) -> tuple[Floats, Indices, Floats]:
        """`h`, `edges` and `J`."""
        h, J = np.split(self.uncentring() @ theta, [self.size])
        return h, self.edges, J

    def of(self, x: Floats) -> Floats:
        """`[features, rows]`."""
        columns = x.T.copy()
        return np.concatenate([columns, columns[self.edges[:, 0]] * columns[self.edges[:, 1]]])

    def energies(self, theta: Floats, spins: Spins) -> Iterator[tuple[Floats, Floats]]:
        """Batches of centred spins, and each row's features times `theta`."""
        for x, fields in self.local_fields(np.r_[theta[: self.size], theta[self.size :] / 2], spins):
            yield x, np.einsum("ri,ri->r", x, fields)

    def sums(self, x: Floats, other: Floats) -> Floats:
        """Over the rows: of `other`, and of its product with `x` along each edge, both ways and averaged."""
        both_ways = summed_products(other, x, self._both_ways)
        return np.concatenate(
            [np.ones(len(x), np.float32) @ other, both_ways.reshape(2, -1).mean(axis=0)], dtype=float
        )

    def means(self, spins: Spins) -> Floats:
        return np.sum([self.sums(x, x) for x in self.centred(spins)], axis=0) / len(spins)

    def means_from(self, marginals: Floats, correlations: Floats) -> Floats:
        """From the means of the spins and of their products."""
        (a, b), m = self.edges.T, self.centre.astype(np.float64)
        return np.r_[marginals - m, correlations - marginals[a] * m[b] - m[a] * marginals[b] + m[a] * m[b]]

    def variances(self, means: Floats) -> Floats:
        """Of each feature. They follow from the means, since `s_i^2 = 1`."""
        (a, b), m = self.edges.T, self.centre.astype(np.float64)
        x, xx, v = means[: self.size], means[self.size :], 1 - m**2
        squares = v[a] * v[b] - 2 * (m[b] * v[a] * x[b] + m[a] * v[b] * x[a]) + 4 * m[a] * m[b] * xx
        return np.maximum(np.r_[v - 2 * m * x, squares] - means**2, 0)
