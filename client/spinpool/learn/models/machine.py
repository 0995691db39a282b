"""The Boltzmann machine, the autoencoder that looks like one, and their file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spinpool.files import npz
from spinpool.files.atomic import PathLike, replacing
from spinpool.learn.models.examples import as_rows
from spinpool.learn.models.layer import MEAN_READS, Layer, matmul, sigmoid
from spinpool.learn.sampling import Sampler, next_seed, sample_units
from spinpool.model.array_like import as_numbers, refuse_masked
from spinpool.model.arrays import Floats, Indices, Spins
from spinpool.model.errors import InvalidRequest
from spinpool.model.machine import Model, split_layer

FORMAT_VERSION = 1


def no_edges() -> Indices:
    return np.zeros((0, 2), np.int64)


@dataclass(frozen=True, eq=False)
class TwoLayers:
    """Visible and hidden 0/1 units, with `W[V,H]` on the way up and `down[V,H]` on the way back.

    `U` has `hidden_bias` on its diagonal and `couplings[k]` at `edges[k]`; `L` has the visible ones.
    """

    W: Floats
    visible_bias: Floats
    hidden_bias: Floats
    edges: Indices
    couplings: Floats
    visible_edges: Indices = field(default_factory=no_edges)
    visible_couplings: Floats = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        for name, array in vars(self).items():
            if type(array) is not np.ndarray:
                refuse_masked(array, name)

    @property
    def down(self) -> Floats:
        return self.W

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
        arrays = {part.name: getattr(self, part.name) for part in fields(self)}
        return replace(self, **{name: a.astype("f") for name, a in arrays.items() if a.dtype.kind == "f"})

    def hidden_fields(self, visible: np.ndarray) -> Floats:
        return matmul(visible, self.W) + self.hidden_bias

    def visible_fields(self, hidden: np.ndarray) -> Floats:
        return matmul(hidden, self.down.T) + self.visible_bias

    def sample_hidden(
        self, pool: Sampler, visible: ArrayLike, *, num_reads: int = 1, seed: int | None = None
    ) -> Spins:
        """Draws of `p(h | v)`, as `[examples, num_reads, H]`."""
        up = self.hidden_fields(as_rows(visible, "visible", len(self.W)))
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
        """Write the matrices and `format_version` as an `.npz`. A crash leaves any older file whole."""
        with replacing(path) as file:
            np.savez_compressed(file, **self.matrices(), format_version=FORMAT_VERSION)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        if not isinstance(model := load_model(path), cls):
            raise InvalidRequest(f"{path} holds a model of class {type(model).__name__}; use load_model")
        return model


@dataclass(frozen=True, eq=False)
class BoltzmannMachine(TwoLayers):
    """0/1 units with `E(v, h) = -v'Wh - h'Uh - v'Lv`."""

    def sample(self, pool: Sampler, *, num_reads: int = 100, **settings: Any) -> tuple[Spins, Spins]:
        """Draws of the visible and the hidden units together. `settings` go to `pool.sample`."""
        num_visible = len(self.W)
        drawn = self._sample_all(pool, num_reads=num_reads, **settings)
        return drawn[..., :num_visible], drawn[..., num_visible:]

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
        `visible` that are not known are ignored, and may be NaN.
        """
        num_visible, rng = len(self.W), np.random.default_rng(seed)
        masks = as_rows(np.atleast_2d(as_numbers(known, "known")), "known", num_visible).astype(bool)
        given = as_numbers(visible, "visible")
        if given.ndim != 2 or given.shape[1] != num_visible or len(masks) not in (1, len(given)):
            raise InvalidRequest(f"has shape {given.shape}, but known has {masks.shape}", field="visible")
        rows = as_rows(np.where(masks, given, 0), "visible")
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

    def _sample_all(self, pool: Sampler, **settings: Any) -> Spins:
        joint = Model.parse(self.matrices()).to_problem()
        return pool.sample(joint.h, joint.edges, joint.J, vartype="BINARY", **settings).samples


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
    with npz.opened(path, "a saved model", FORMAT_VERSION) as file:
        if "W" not in file:
            raise InvalidRequest("has no W; if it is a checkpoint, use the model.npz beside it")
        model = Model.parse({name: file[name] for name in "WUL"})
        if any(matrix is None or matrix.ndim != 2 for matrix in (model.W, model.U, model.L)):
            raise InvalidRequest("it holds a batch of machines, not one")
        decoder = file["decoder"].astype(np.float64) if "decoder" in file else None
        if decoder is not None and not (decoder.shape == model.W.shape and np.isfinite(decoder).all()):
            raise InvalidRequest(f"its decoder must be finite, with the shape {model.W.shape} of W")
    visible_bias, visible_edges, visible_couplings = split_layer(model.L, model.W.shape[0])
    hidden_bias, edges, couplings = split_layer(model.U, model.W.shape[1])
    parts = (
        model.W,
        visible_bias.copy(),
        hidden_bias.copy(),
        edges,
        couplings,
        visible_edges,
        visible_couplings,
    )
    return BoltzmannMachine(*parts) if decoder is None else Autoencoder(*parts, decoder=decoder)
