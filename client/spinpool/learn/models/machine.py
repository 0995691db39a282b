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

    Attributes:
        W: The weights, always as a numpy array. Give a scipy.sparse matrix for a machine with a mask: only
            its stored entries are then parameters.
        weights: `W` as it was given. For a large sparse machine, use this.
        edges, couplings: Pairs of hidden units `[E, 2]`, and their couplings `[E]`. `U` has them as a matrix,
            with `hidden_bias` on its diagonal.
        visible_edges, visible_couplings: The same for the visible units, and `L`.
        nodes: For a machine that was laid on a graph, the node of each visible and then each hidden unit.
        prototypes: `[K, V]`, means of groups of the training data, from which `sample` starts. May be empty.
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
        """The numbers of visible and of hidden units."""
        return self.weights.shape

    @property
    def is_masked(self) -> bool:
        return issparse(self.weights)

    @property
    def down(self) -> Floats:
        return self.weights

    @property
    def hidden(self) -> Layer:
        return Layer(self.hidden_bias, self.edges, self.couplings)

    @property
    def visible(self) -> Layer:
        return Layer(self.visible_bias, self.visible_edges, self.visible_couplings)

    @property
    def U(self) -> Floats:
        return self.hidden.matrix()

    @property
    def L(self) -> Floats:
        return self.visible.matrix()

    def in_float32(self) -> Self:
        """Twice as fast to compute with, and far finer than the noise of training."""
        arrays = self.arrays()
        return type(self)(
            **arrays | {name: a.astype("f", copy=False) for name, a in arrays.items() if a.dtype.kind == "f"}
        )

    def arrays(self) -> dict[str, Any]:
        """The constructor's arguments. They grow with the parameters, and `matrices` as the units squared."""
        return {"W": self.weights} | {part.name: getattr(self, part.name) for part in fields(self)[1:]}

    def masked(self, mask: csr_array) -> Self:
        """The same model, with a weight wherever `mask[V, H]` is true. It must be 0 everywhere else."""
        links, weights = mask.tocoo().coords, csr_array(self.weights)
        kept = csr_array((weights[links] if mask.nnz else np.zeros(0), links), self.shape)
        if len((lost := (weights != kept).nonzero())[0]):
            cause = f"lacks the starting model's weight W[{lost[0][0]}, {lost[1][0]}]"
            raise InvalidRequest(f"this run's mask or graph {cause}")
        return type(self)(**self.arrays() | {"W": kept})

    def hidden_fields(self, visible: np.ndarray) -> Floats:
        return matmul(visible, self.weights) + self.hidden_bias

    def visible_fields(self, hidden: np.ndarray) -> Floats:
        return matmul(hidden, self.down.T) + self.visible_bias

    def visible_chances(self, visible: np.ndarray, hidden: np.ndarray) -> Floats:
        """For states `[..., V]` and `[..., H]`, each visible unit's chance of being 1 given all the others.

        It shows a draw in grey levels, without the speckle of its last sweep.
        """
        return sigmoid(self.visible_fields(hidden) + self.visible.pulls(visible))

    def sample_hidden(
        self, pool: Sampler, visible: ArrayLike, *, num_reads: int = 1, seed: int | None = None
    ) -> Spins:
        """Draws of `p(h | v)`, as `[examples, num_reads, H]`."""
        up = self.hidden_fields(as_rows(visible, "visible", self.shape[0]))
        return sample_units(pool, up, self.edges, self.couplings, num_reads, seed=seed).samples

    def reconstruct(
        self, pool: Sampler, visible: ArrayLike, *, num_reads: int = 1, seed: int | None = None
    ) -> Floats:
        """One step up and down: `p(v = 1 | h)`, averaged over `num_reads` draws of h."""
        hidden = self.sample_hidden(pool, visible, num_reads=num_reads, seed=seed)
        return visible_means(np.random.default_rng(seed), pool, [self], hidden[None])[0].mean(axis=1)

    def matrices(self) -> dict[str, Any]:
        return {"W": self.W, "U": self.U, "L": self.L}

    def save(self, path: PathLike) -> None:
        """Write the parameters as an `.npz`. A crash leaves any older file whole."""
        npz.write(path, model_file.entries(self.arrays()))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        if not isinstance(model := load_model(path), cls):
            raise InvalidRequest(f"{path} holds a model of class {type(model).__name__}; use load_model")
        return model


@dataclass(frozen=True, eq=False)
class BoltzmannMachine(TwoLayers):
    """0/1 units with `E(v, h) = -v'Wh - h'Uh - v'Lv`."""

    def sample(self, pool: Sampler, *, num_reads: int = 100, **settings: Any) -> images.Draws:
        """Draws of the visible and the hidden units together: a pair, with a `guarantee` and a `verdict`.

        With no `settings` but `seed` or `beta`, a machine that the pool cannot soon sample is annealed in
        this process, and its draws are "approximate". Any others, such as `sampler`, go to `pool.sample`.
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
        """Draws `[examples, num_reads, V]` of the visible units, holding those where `known` is true.

        `known` is one mask or one for each example, and each distinct mask is one job. The entries of
        `visible` that are not known are ignored, and may be NaN. With default settings a large machine
        is annealed in this process instead, and its draws are approximate, as those of `sample` are.
        """
        num_visible, rng = self.shape[0], np.random.default_rng(seed)
        masks = as_rows(np.atleast_2d(as_numbers(known, "known")), "known", num_visible).astype(bool)
        given = as_numbers(as_dense(visible), "visible")
        if given.ndim != 2 or given.shape[1] != num_visible or len(masks) not in (1, len(given)):
            wanted = f"[{'examples' if len(masks) == 1 else len(masks)}, {num_visible}]"
            raise InvalidRequest(
                f"must have shape {wanted} to suit `known`, not {given.shape}", field="visible"
            )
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
        """`h`, `edges` and `J` for `pool.sample(..., vartype="BINARY")`.

        The variables are the visible units, then the hidden ones.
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
    """A denoising autoencoder with a sampled code. Its way down has weights of its own, so it reconstructs
    better than a Boltzmann machine, but has no joint law and no likelihood."""

    decoder: Floats = field(kw_only=True)

    @property
    def down(self) -> Floats:
        return self.decoder

    def matrices(self) -> dict[str, Any]:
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
    """The model that `save` wrote, in this release or an earlier one.

    Raises:
        InvalidRequest: The file is damaged, holds something else, or is of a newer format.
    """
    arrays = model_file.read(path)
    return Autoencoder(**arrays) if "decoder" in arrays else BoltzmannMachine(**arrays)
