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
    """The parameters of a `CentredMachine`, as views of its vector `theta`.

    Attributes:
        W: The weights, with shape `[V, H]`; or, for a machine with a mask, one for each of its `links`.
        visible_bias: The centred biases of the visible units, with shape `[V]`.
        hidden_bias: The centred biases of the hidden units, with shape `[H]`.
        couplings: The coupling on each edge between hidden units.
        visible_couplings: The coupling on each edge between visible units.
        decoder: The weights of a separate decoder, with shape `[V, H]`, or else empty.
    """

    W: Floats
    visible_bias: Floats
    hidden_bias: Floats
    couplings: Floats
    visible_couplings: Floats = np.zeros(0)
    decoder: Floats = np.zeros(0)

    def flat(self) -> Floats:
        """Return all the parts as one vector, laid out as `theta` is."""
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
    """A Boltzmann machine in the form that the trainers work on, for training loops of your own.

    Its visible units are measured from the data's mean, and its hidden units from 1/2. This centring leaves
    the model as it is, but lets training use much higher learning rates. Make one with `random` or `around`,
    and get the ordinary model back with `machine`.

    Attributes:
        theta: All the parameters in one vector, in the order of `Parts`.
        mean: The mean of each visible unit in the data, with shape `[V]`.
        hidden_units: The number of hidden units.
        edges: The pairs of coupled hidden units, with shape `[E, 2]`.
        visible_edges: The pairs of coupled visible units.
        separate_decoder: Whether the way back from the hidden units has weights of its own.
        links: For a machine with a mask, the pairs of a visible and a hidden unit that have a weight.
            Otherwise it is None.
        nodes: The graph's node for each unit, as in `BoltzmannMachine`.

    Examples:
        >>> import numpy as np
        >>> from spinpool import learn
        >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
        >>> start = learn.CentredMachine.random(np.random.default_rng(0), data, hidden_units=3)
        >>> start.theta.shape, start.machine().shape  # 12 weights, 7 biases and 2 couplings
        ((21,), (4, 3))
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
        """Make a machine with small random weights, to start training from.

        Args:
            rng: The source of the random weights.
            data: The training examples, with shape `[examples, V]`. Only their means are used.
            hidden_units: The number of hidden units.
            edges: The pairs of coupled hidden units, with shape `[E, 2]`. The default is a chain.
            visible_edges: The pairs of coupled visible units. There are none by default.
            separate_decoder: Whether the way back from the hidden units gets weights of its own.
            mask: A numpy or scipy.sparse matrix `[V, H]` that is true where there is to be a weight. By
                default there is one everywhere.
            share_on: The fraction of the hidden units that start out as 1 for a typical example.

        Raises:
            InvalidRequest: The data or an edge is wrong.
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
        """Convert an existing model, to train it further.

        Args:
            model: A `BoltzmannMachine` or an `Autoencoder`.
            data: The training examples, with shape `[examples, V]`. Only their means are used.
            edges: The pairs of coupled hidden units. The default is the model's own, and you may add to
                those.
            visible_edges: The same for the visible units.
            separate_decoder: If true, adds a decoder that starts equal to the weights.

        Raises:
            InvalidRequest: The data is wrong, or the edges leave out a coupling of the model.
        """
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
        """Split a vector that is laid out like `theta` into `Parts`, which are views of it."""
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
        """`theta`, split into weights, biases and couplings."""
        return self.split(self.theta)

    def at(self, theta: Floats) -> Self:
        """Return a machine of the same shape, with the parameters `theta`."""
        return replace(self, theta=theta)

    def products(self, visible: np.ndarray, hidden: np.ndarray) -> Floats:
        """Return `visible.T @ hidden` for states `[rows, V]` and `[rows, H]`, laid out like `parts.W`."""
        return (
            matmul(visible.T, hidden) if self.links is None else summed_products(visible, hidden, self.links)
        )

    def coupling_shift(self, couplings: Floats) -> Floats:
        """Return what centring these hidden couplings subtracts from each hidden unit's bias."""
        return np.bincount(self.edges.ravel(), np.repeat(couplings / 2, 2), self.hidden_units).astype(float)

    def machine(self) -> BoltzmannMachine | Autoencoder:
        """Return the same model as an ordinary `BoltzmannMachine` or `Autoencoder`."""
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
        """Return `machine()` in double precision, with `prototypes[K, V]` for its `sample` to start from."""
        model = self.at(self.theta.astype(np.float64, copy=False)).machine()
        arrays: dict[str, Any] = model.arrays() | {"prototypes": prototypes}
        return type(model)(**arrays)
