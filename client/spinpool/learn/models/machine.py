"""The Boltzmann machine, and the autoencoder that looks like one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array, issparse

from spinpool.files import npz
from spinpool.files.atomic import PathLike
from spinpool.learn.models import images, model_file
from spinpool.learn.models.examples import as_dense, as_rows
from spinpool.learn.models.layer import MEAN_READS, Layer, matmul, sigmoid
from spinpool.learn.sampling import Sampler, next_seed, sample_units
from spinpool.model.array_like import as_numbers, refuse_masked
from spinpool.model.arrays import Floats, Indices, Spins
from spinpool.model.errors import InvalidRequest


def no_edges() -> Indices:
    return np.zeros((0, 2), np.int64)


def no_nodes() -> Indices:
    return np.zeros(0, np.int64)


class _ReadAsDense:
    """A field that is kept as `weights`, dense or sparse, and spelled out in full only if it is read."""

    def __set__(self, model: "TwoLayers", value: Any) -> None:
        vars(model)["weights"] = csr_array(value) if issparse(value) else value

    def __get__(self, model: "TwoLayers | None", _: type) -> Floats:
        if model is None:
            raise AttributeError("W")  # which tells `dataclass` that there is no default
        if model.is_masked and "_dense" not in vars(model):
            vars(model)["_dense"] = model.weights.toarray()
        return vars(model).get("_dense", model.weights)


@dataclass(frozen=True, eq=False)
class TwoLayers:
    """Visible and hidden 0/1 units, with `W[V,H]` on the way up and `down[V,H]` on the way back.

    Any graph is one of these: its edges lie between the layers, or within one. There may be no hidden units.
    `BoltzmannMachine` describes the fields.
    """

    if TYPE_CHECKING:
        weights: ClassVar[Any]
        W: Floats
    else:
        W: Floats = _ReadAsDense()
    visible_bias: Floats
    hidden_bias: Floats
    edges: Indices
    couplings: Floats
    visible_edges: Indices = field(default_factory=no_edges)
    visible_couplings: Floats = field(default_factory=lambda: np.zeros(0))
    nodes: Indices = field(default_factory=no_nodes, kw_only=True)
    prototypes: Floats = field(default_factory=lambda: np.zeros((0, 0)), kw_only=True)

    def __post_init__(self) -> None:
        for name, array in vars(self).items():
            if type(array) is not np.ndarray:
                refuse_masked(array, name)

    @property
    def shape(self) -> tuple[int, int]:
        """The pair `(V, H)`: the numbers of visible and of hidden units."""
        return self.weights.shape

    @property
    def is_masked(self) -> bool:
        """Whether `weights` is sparse, so that only some visible and hidden units are joined."""
        return issparse(self.weights)

    @property
    def down(self) -> Floats:
        """The weights from the hidden units back to the visible ones, with shape `[V, H]`."""
        return self.weights

    @property
    def hidden(self) -> Layer:
        """The hidden units' `bias`, `edges` and `couplings`, as a named tuple."""
        return Layer(self.hidden_bias, self.edges, self.couplings)

    @property
    def visible(self) -> Layer:
        """The visible units' `bias`, `edges` and `couplings`, as a named tuple."""
        return Layer(self.visible_bias, self.visible_edges, self.visible_couplings)

    @property
    def U(self) -> Floats:
        """The hidden couplings as a matrix `[H, H]` that has each once, and the biases on its diagonal."""
        return self.hidden.matrix()

    @property
    def L(self) -> Floats:
        """The visible couplings as a matrix `[V, V]` that has each once, and the biases on its diagonal."""
        return self.visible.matrix()

    def in_float32(self) -> Self:
        """Return the model in single precision, which is about twice as fast to compute with."""
        arrays = self.arrays()
        return type(self)(
            **arrays | {name: a.astype("f", copy=False) for name, a in arrays.items() if a.dtype.kind == "f"}
        )

    def arrays(self) -> dict[str, Any]:
        """Return the constructor's arguments by name. For a sparse model they are smaller than `matrices`."""
        return {"W": self.weights} | {part.name: getattr(self, part.name) for part in fields(self)[1:]}

    def masked(self, mask: csr_array) -> Self:
        """Return the model with weights only where `mask[V, H]` is true. All the others must already be 0."""
        links, weights = mask.tocoo().coords, csr_array(self.weights)
        kept = csr_array((weights[links] if mask.nnz else np.zeros(0), links), self.shape)
        if len((lost := (weights != kept).nonzero())[0]):
            cause = f"lacks the starting model's weight W[{lost[0][0]}, {lost[1][0]}]"
            raise InvalidRequest(f"this run's mask or graph {cause}")
        return type(self)(**self.arrays() | {"W": kept})

    def hidden_fields(self, visible: np.ndarray) -> Floats:
        """Return `visible @ W + hidden_bias`: each hidden unit's log odds, apart from its couplings."""
        return matmul(visible, self.weights) + self.hidden_bias

    def visible_fields(self, hidden: np.ndarray) -> Floats:
        """Return `hidden @ down.T + visible_bias`: each visible unit's log odds, apart from its couplings."""
        return matmul(hidden, self.down.T) + self.visible_bias

    def visible_chances(self, visible: np.ndarray, hidden: np.ndarray) -> Floats:
        """Return the probability that each visible unit is 1, given all the other units.

        Use it to show a sample as a smooth grey image: `machine.visible_chances(*draws)`.

        Args:
            visible: States of the visible units, with shape `[..., V]`.
            hidden: States of the hidden units, with shape `[..., H]`.

        Returns:
            Probabilities, with shape `[..., V]`.
        """
        return sigmoid(self.visible_fields(hidden) + self.visible.pulls(visible))

    def sample_hidden(
        self, pool: Sampler, visible: ArrayLike, *, num_reads: int = 1, seed: int | None = None
    ) -> Spins:
        """Draw the hidden units, given each example.

        Args:
            pool: An `Engine` or a `Client`.
            visible: The examples, as 0 and 1 with shape `[examples, V]`.
            num_reads: How many samples to draw for each example.
            seed: Fixes the samples.

        Returns:
            States of 0 and 1, with shape `[examples, num_reads, H]`.

        Raises:
            InvalidRequest: `visible` has a wrong shape or value.

        Examples:
            >>> import numpy as np
            >>> import spinpool
            >>> from spinpool import learn
            >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
            >>> engine = spinpool.Engine()
            >>> machine = learn.train(engine, data, method="pcd", units=4, hidden="none", steps=300).model
            >>> machine.sample_hidden(engine, data[:2], num_reads=5, seed=0).shape
            (2, 5, 4)
        """
        up = self.hidden_fields(as_rows(visible, "visible", self.shape[0]))
        return sample_units(pool, up, self.edges, self.couplings, num_reads, seed=seed).samples

    def reconstruct(
        self, pool: Sampler, visible: ArrayLike, *, num_reads: int = 1, seed: int | None = None
    ) -> Floats:
        """Repair examples: draw the hidden units given each, and predict the visible units from those.

        Args:
            pool: An `Engine` or a `Client`.
            visible: The examples, as 0 and 1 with shape `[examples, V]`.
            num_reads: How many samples of the hidden units to average over.
            seed: Fixes the result.

        Returns:
            The probability that each visible unit is 1, with shape `[examples, V]`.

        Raises:
            InvalidRequest: `visible` has a wrong shape or value.

        Examples:
            >>> import numpy as np
            >>> import spinpool
            >>> from spinpool import learn
            >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
            >>> engine = spinpool.Engine()
            >>> machine = learn.train(engine, data, method="pcd", units=4, hidden="none", steps=300).model
            >>> machine.reconstruct(engine, [[1, 1, 0, 0]], num_reads=100, seed=0).round().tolist()
            [[1.0, 1.0, 0.0, 0.0]]
        """
        hidden = self.sample_hidden(pool, visible, num_reads=num_reads, seed=seed)
        return visible_means(np.random.default_rng(seed), pool, [self], hidden[None])[0].mean(axis=1)

    def matrices(self) -> dict[str, Any]:
        """Return `W`, `U` and `L` by name, as `sample_model` takes them."""
        return {"W": self.W, "U": self.U, "L": self.L}

    def save(self, path: PathLike) -> None:
        """Write the parameters to the `.npz` file `path`. After a crash, an older file is still intact."""
        npz.write(path, model_file.entries(self.arrays()))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model that `save` wrote. Raises `InvalidRequest` if the file holds another kind of model."""
        if not isinstance(model := load_model(path), cls):
            raise InvalidRequest(f"{path} holds a model of class {type(model).__name__}; use load_model")
        return model


@dataclass(frozen=True, eq=False)
class BoltzmannMachine(TwoLayers):
    """A Boltzmann machine with V visible units `v` and H hidden units `h`, each 0 or 1.

    `train` returns one as `run.model`. A state has a probability proportional to `exp(-E(v, h))`, where

        E(v, h) = -v @ W @ h - h @ U @ h - v @ L @ v

    So a positive weight or coupling makes two units switch on together. This is the opposite sign to `J` in
    `Engine.sample`.

    Attributes:
        W: The weights between the layers, as a numpy array of shape `[V, H]`. If you give a scipy.sparse
            matrix, only its stored entries are parameters.
        visible_bias: The bias of each visible unit, with shape `[V]`.
        hidden_bias: The bias of each hidden unit, with shape `[H]`.
        edges: The pairs of coupled hidden units, with shape `[E, 2]`.
        couplings: Their couplings, with shape `[E]`.
        visible_edges: The pairs of coupled visible units. There are none by default.
        visible_couplings: Their couplings.
        nodes: For a machine that was trained on one `graph`, the node of each visible and then each hidden
            unit. Otherwise it is empty.
        prototypes: The means of K groups of the training examples, with shape `[K, V]`. `sample` starts its
            chains near them. It may be empty.
        weights (numpy.ndarray | scipy.sparse.csr_array): `W` as it was given, dense or sparse. For a large
            sparse machine, use this in place of `W`.

    Examples:
        One hidden unit that makes two visible units agree:

        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> machine = learn.BoltzmannMachine(
        ...     W=np.full((2, 1), 4.0), visible_bias=np.full(2, -2.0), hidden_bias=np.full(1, -4.0),
        ...     edges=np.zeros((0, 2), int), couplings=np.zeros(0),
        ... )
        >>> visible, hidden = machine.sample(spinpool.Engine(), num_reads=10_000, seed=0)
        >>> print(f"{np.mean(visible[:, 0] == visible[:, 1]):.1f}")
        0.8
    """

    def sample(self, pool: Sampler, *, num_reads: int = 100, **settings: Any) -> images.Draws:
        """Draw new examples from the machine, together with their hidden units.

        A small machine is sampled by the pool, exactly or with checked convergence. On a large one no sampler
        converges in a useful time. So with default settings it is annealed in this process from near its
        training data, and its samples are marked `"approximate"`.

        Args:
            pool: An `Engine` or a `Client`.
            num_reads: How many samples to draw.
            **settings: Keywords of `Engine.sample`. If you give any besides `seed`, `beta` and `timeout`,
                such as `sampler`, the pool always draws the samples.

        Returns:
            The pair `(visible, hidden)`, which also says what it can be trusted for.

        Raises:
            NotConverged: You chose the sampler or its options, and its chains did not converge.

        Examples:
            >>> import numpy as np
            >>> import spinpool
            >>> from spinpool import learn
            >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
            >>> engine = spinpool.Engine()
            >>> machine = learn.train(engine, data, method="pcd", units=4, hidden="none", steps=300).model
            >>> visible, hidden = machine.sample(engine, num_reads=8, seed=0)
            >>> visible.shape
            (8, 4)
        """
        return images.sample(self, pool, num_reads, settings)

    def complete(
        self,
        pool: Sampler,
        visible: ArrayLike,
        known: ArrayLike,
        *,
        num_reads: int = 1,
        seed: int | None = None,
        **settings: Any,
    ) -> Spins:
        """Fill in the missing parts of examples, by drawing them given the known parts.

        As in `sample`, with default settings a large machine is annealed in this process, and the samples are
        then approximate.

        Args:
            pool: An `Engine` or a `Client`.
            visible: The examples, with shape `[examples, V]`. Entries that are not known are ignored, and may
                be NaN.
            known: True for each entry that is known, with shape `[V]` or `[examples, V]`. Each distinct
                pattern takes one job.
            num_reads: How many completions to draw for each example.
            seed: Fixes the samples.
            **settings: Other keywords of `Engine.sample`, such as `sampler`.

        Returns:
            States of 0 and 1, with shape `[examples, num_reads, V]`.

        Raises:
            InvalidRequest: `visible` or `known` has a wrong shape or value.
            NotConverged: The pool's Monte Carlo chains did not converge.

        Examples:
            >>> import numpy as np
            >>> import spinpool
            >>> from spinpool import learn
            >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
            >>> engine = spinpool.Engine()
            >>> machine = learn.train(engine, data, method="pcd", units=4, hidden="none", steps=300).model
            >>> filled = machine.complete(engine, [[1, 0, 0, 0]], known=[1, 0, 1, 0], num_reads=200, seed=0)
            >>> filled.mean(axis=1).round().tolist()
            [[1.0, 1.0, 0.0, 0.0]]
        """
        num_visible, rng = self.shape[0], np.random.default_rng(seed)
        flags = as_numbers(known, "known")
        if flags.shape[-1:] != (num_visible,):
            cause = f"needs a True or False for each of the {num_visible} columns, not shape {flags.shape}"
            raise InvalidRequest(cause, field="known")
        masks = as_rows(np.atleast_2d(flags), "known", num_visible).astype(bool)
        given = as_numbers(as_dense(visible), "visible")
        if given.ndim != 2 or given.shape[1] != num_visible or len(masks) not in (1, len(given)):
            wanted = f"[{'examples' if len(masks) == 1 else len(masks)}, {num_visible}]"
            cause = f"must have shape {wanted} to suit `known`, not {given.shape}"
            raise InvalidRequest(cause + "; give one example as [x]" * (given.ndim == 1), field="visible")
        rows = as_rows(np.where(masks, given, -1 if (masks & (given == -1)).any() else 0), "visible")
        if images.is_annealed(self, pool, settings):
            return images.complete(rng, self, rows, masks, num_reads, settings.get("beta", 1))
        distinct, mask_of = np.unique(np.broadcast_to(masks, rows.shape), axis=0, return_inverse=True)
        completed = np.empty((len(rows), num_reads, num_visible), np.int8)
        options = settings.pop("options", {})
        for number, mask in enumerate(distinct):
            group = rows[mask_of == number]
            held = {"clamp": {int(unit): group[:, unit] for unit in np.flatnonzero(mask)}}
            settings |= {"num_reads": num_reads, "seed": next_seed(rng), "options": options | held}
            drawn = self._sample_all(pool, offset=np.zeros(len(group)), **settings)
            completed[mask_of == number] = drawn[..., :num_visible]
        return completed

    def qubo(self) -> tuple[Floats, Indices, Floats]:
        """Return the machine as `(h, edges, J)`, for `pool.sample(h, edges, J, vartype="BINARY")`.

        The variables are the visible units, followed by the hidden ones.
        """
        across, num_visible = coo_array(self.weights), self.shape[0]
        links = np.stack([across.row, across.col + num_visible], axis=1)
        edges = np.concatenate([self.visible_edges, links, self.edges + num_visible], dtype=np.int64)
        couplings = np.concatenate([self.visible_couplings, across.data, self.couplings])
        return -np.concatenate([self.visible_bias, self.hidden_bias]), edges, -couplings

    def _sample_all(self, pool: Sampler, **settings: Any) -> Spins:
        return pool.sample(*self.qubo(), vartype="BINARY", **settings).samples


@dataclass(frozen=True, eq=False)
class Autoencoder(TwoLayers):
    """A denoising autoencoder with sampled hidden units. `train(..., separate_decoder=True)` makes one.

    Its way back from the hidden units has weights of its own, so it repairs examples better than a Boltzmann
    machine. But it defines no distribution over examples, so it has no likelihood, `sample` or `complete`.
    Its other fields and methods are those of `BoltzmannMachine`.

    Attributes:
        decoder: The weights from the hidden units back to the visible ones, with shape `[V, H]`.

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
        >>> engine = spinpool.Engine()
        >>> model = learn.train(engine, data, units=4, steps=50, separate_decoder=True).model
        >>> model.reconstruct(engine, data[:2], seed=0).shape
        (2, 4)
    """

    decoder: Floats = field(kw_only=True)

    @property
    def down(self) -> Floats:
        """The weights from the hidden units back to the visible ones, which are `decoder`."""
        return self.decoder

    def matrices(self) -> dict[str, Any]:
        """Return `W`, `U`, `L` and `decoder` by name."""
        return super().matrices() | {"decoder": self.decoder}


def visible_reads(
    rng: np.random.Generator, pool: Sampler, models: Sequence[TwoLayers], down: Floats
) -> Spins:
    """Reads `[M, rows, R, V]` of coupled visible units with fields `down[M, rows, V]`, in one job."""
    couplings = np.stack([model.visible_couplings for model in models])[:, None]
    shared = {"seed": next_seed(rng), "common_random": True}
    return sample_units(pool, down, models[0].visible_edges, couplings, MEAN_READS, **shared).samples


def visible_means(
    rng: np.random.Generator, pool: Sampler, models: Sequence[TwoLayers], hidden: Spins
) -> Floats:
    """`p(v = 1 | h)` under each model, for `hidden[M, ..., H]`. Coupled visible units take one job."""
    down = np.stack([model.visible_fields(units) for model, units in zip(models, hidden, strict=True)])
    if not models[0].visible.is_coupled:
        return sigmoid(down)
    flat = down.reshape(len(models), -1, down.shape[-1])
    each = zip(models, flat, visible_reads(rng, pool, models, flat), strict=True)
    means = [model.visible.conditional_means(rows, reads).mean(axis=1) for model, rows, reads in each]
    return np.stack(means).reshape(down.shape)


def load_model(path: PathLike) -> BoltzmannMachine | Autoencoder:
    """Read a model that its `save` method or `spinpool train` wrote, in this release or an earlier one.

    Args:
        path: The `.npz` file.

    Raises:
        InvalidRequest: The file is damaged, holds something else, or has a newer format.

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
        >>> learn.train(spinpool.Engine(), data, units=3, steps=20).model.save("model.npz")
        >>> learn.load_model("model.npz").shape
        (4, 3)
    """
    arrays = model_file.read(path)
    return Autoencoder(**arrays) if "decoder" in arrays else BoltzmannMachine(**arrays)
