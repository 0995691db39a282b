"""The coordinates that machines are trained in. Without centring, training collapses at useful rates."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import logit

from spinpool import graphs
from spinpool.learn.models.examples import as_examples, column_means
from spinpool.learn.models.layer import Layer, matmul, summed_products
from spinpool.learn.models.machine import Autoencoder, BoltzmannMachine, TwoLayers, no_edges, no_nodes
from spinpool.model.arrays import Floats, Indices, edges_from, require
from spinpool.model.errors import InvalidRequest


class Parts(NamedTuple):
    """The last two are empty unless the model has visible couplings, or a decoder of its own.

    `W` is `[V, H]`, or for a machine with a mask one weight for each of its `links`.
    """

    W: Floats
    visible_bias: Floats
    hidden_bias: Floats
    couplings: Floats
    visible_couplings: Floats = np.zeros(0)
    decoder: Floats = np.zeros(0)

    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self], dtype=np.float64)


def _checked_edges(edges: ArrayLike, units: int, name: str) -> Indices:
    pairs = edges_from(edges, name)
    require((pairs >= 0) & (pairs < units), pairs, f"must index one of the {units} units", name)
    require(pairs[:, 0] != pairs[:, 1], pairs[:, 0], "must join two different units", name)
    return pairs


def _on_edges(layer: Layer, edges: Indices, name: str) -> Floats:
    """The layer's couplings, laid out on another list of edges, which must have every one of them."""
    left = {(a, b): value for (a, b), value in layer.neighbours().todok().items() if a < b and value}
    couplings = np.array([left.pop((min(pair), max(pair)), 0.0) for pair in edges.tolist()])
    if left:
        a, b = next(iter(left))
        raise InvalidRequest(f"the {name} units' graph lacks the edge from {a} to {b} of the starting model")
    return couplings


@dataclass(frozen=True, eq=False)
class CentredMachine:
    """A machine whose visible units are measured from the data's `mean`, and its hidden ones from 1/2.

    `theta` holds all the parameters in one vector, in the order of `Parts`. A machine with a mask has weights
    only at its `links`, which are pairs of a visible and a hidden unit. `nodes` is as in `TwoLayers`.
    """

    theta: Floats
    mean: Floats
    hidden_units: int
    edges: Indices
    visible_edges: Indices = field(default_factory=no_edges)
    separate_decoder: bool = False
    links: Indices | None = None
    nodes: Indices = field(default_factory=no_nodes)

    @classmethod
    def random(
        cls,
        rng: np.random.Generator,
        data: ArrayLike,
        hidden_units: int = 128,
        edges: ArrayLike | None = None,
        *,
        visible_edges: ArrayLike | None = None,
        separate_decoder: bool = False,
        mask: Any = None,
        share_on: float = 0.5,
    ) -> Self:
        """A start for training on the 0/1 rows of `data`. The hidden units form a chain by default.

        `mask[V, H]`, a numpy or scipy.sparse matrix, is true where there is to be a weight. About
        `share_on` of the hidden units are on for an example.
        """
        mean = column_means(as_examples(data, "data"))
        rate = np.clip(mean, 0.01, 0.99)
        # However many visible units there are, the hidden fields start with about the same spread.
        if mask is None:
            weights = rng.normal(scale=min(0.1, 0.8 / np.sqrt(len(mean))), size=(len(mean), hidden_units))
        else:
            weights = csr_array(mask, dtype=float, copy=True)
            weights.data = rng.normal(scale=0.1, size=weights.nnz)
        biases = logit(rate) - share_on * weights.sum(axis=1), logit(share_on) - mean @ weights
        uncoupled = BoltzmannMachine(weights, *biases, no_edges(), np.zeros(0))
        edges = graphs.chain(hidden_units) if edges is None else edges
        return cls._centre(uncoupled, mean, edges, visible_edges, separate_decoder)

    @classmethod
    def around(
        cls,
        model: TwoLayers,
        data: ArrayLike,
        edges: ArrayLike | None = None,
        *,
        visible_edges: ArrayLike | None = None,
        separate_decoder: bool = False,
    ) -> Self:
        """A start at `model`. Edges and a decoder may be added to it, but not taken away."""
        mean = column_means(as_examples(data, "data", model.shape[0]))
        return cls._centre(model, mean, edges, visible_edges, separate_decoder)

    @classmethod
    def _centre(
        cls, model: TwoLayers, mean: Floats, edges: Any, visible_edges: Any, separate_decoder: bool
    ) -> Self:
        num_visible, hidden = model.shape
        edges = model.edges if edges is None else _checked_edges(edges, hidden, "edges")
        visible_edges = (
            model.visible_edges
            if visible_edges is None
            else _checked_edges(visible_edges, num_visible, "visible_edges")
        )
        separate_decoder = separate_decoder or isinstance(model, Autoencoder)
        across = model.weights.tocoo() if model.is_masked else None
        parts = Parts(
            model.W if across is None else across.data,
            model.visible_bias + model.down.sum(axis=1) / 2 + model.visible.neighbours() @ mean,
            model.hidden_bias + mean @ model.weights + model.hidden.neighbours().sum(axis=1) / 2,
            _on_edges(model.hidden, edges, "hidden"),
            _on_edges(model.visible, visible_edges, "visible"),
            (model.decoder if isinstance(model, Autoencoder) else model.W)
            if separate_decoder
            else np.zeros(0),
        )
        links = None if across is None else np.stack(across.coords, axis=1, dtype=np.int64)
        return cls(parts.flat(), mean, hidden, edges, visible_edges, separate_decoder, links, model.nodes)

    def split(self, vector: Floats) -> Parts:
        """Views of a vector that is laid out as `theta` is."""
        num_visible, hidden = len(self.mean), self.hidden_units
        shape = (num_visible, hidden) if self.links is None else (len(self.links),)
        ends = np.cumsum([math.prod(shape), num_visible, hidden, len(self.edges), len(self.visible_edges)])
        parts = Parts(*np.split(vector, ends))
        return parts._replace(
            W=parts.W.reshape(shape),
            decoder=parts.decoder.reshape(num_visible * self.separate_decoder, hidden),
        )

    @property
    def parts(self) -> Parts:
        return self.split(self.theta)

    def at(self, theta: Floats) -> Self:
        return replace(self, theta=theta)

    def products(self, visible: np.ndarray, hidden: np.ndarray) -> Floats:
        """`visible[rows, V].T @ hidden[rows, H]`, laid out as `parts.W` is."""
        return (
            matmul(visible.T, hidden) if self.links is None else summed_products(visible, hidden, self.links)
        )

    def coupling_shift(self, couplings: Floats) -> Floats:
        """What centring the couplings takes from each hidden unit's bias."""
        return np.bincount(self.edges.ravel(), np.repeat(couplings / 2, 2), self.hidden_units).astype(float)

    def machine(self) -> BoltzmannMachine | Autoencoder:
        """The same model, with the centring folded into its biases."""
        W, visible_bias, hidden_bias, couplings, visible_couplings, decoder = self.parts
        if self.links is not None:
            W = csr_array((W, tuple(self.links.T)), (len(self.mean), self.hidden_units))
        pulls = visible_couplings[:, None] * self.mean[self.visible_edges[:, ::-1]]
        visible_bias = visible_bias - np.bincount(self.visible_edges.ravel(), pulls.ravel(), len(self.mean))
        visible_bias -= (decoder if self.separate_decoder else W).sum(axis=1) / 2
        hidden_bias = hidden_bias - self.mean @ W - self.coupling_shift(couplings)
        parts = W, visible_bias, hidden_bias, self.edges, couplings, self.visible_edges, visible_couplings
        if self.separate_decoder:
            return Autoencoder(*parts, decoder=decoder, nodes=self.nodes)
        return BoltzmannMachine(*parts, nodes=self.nodes)

    def finished(self, prototypes: Floats) -> BoltzmannMachine | Autoencoder:
        """`machine` as users get it: in float64, with the prototypes of its data."""
        model = self.at(self.theta.astype(np.float64, copy=False)).machine()
        arrays: dict[str, Any] = model.arrays() | {"prototypes": prototypes}
        return type(model)(**arrays)
