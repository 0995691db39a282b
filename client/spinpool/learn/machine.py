"""The Boltzmann machine, and its file."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike

from spinpool.contract.arrays import Floats, Indices, Spins, require
from spinpool.contract.errors import InvalidRequest
from spinpool.contract.model import Model, split_layer
from spinpool.learn.sampling import Sampler, sample_units

FORMAT_VERSION = 1


def sigmoid(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def as_rows(data: ArrayLike, name: str, width: int | None = None) -> Floats:
    """`data` as a checked 0/1 matrix with one example in each row."""
    rows = np.asarray(data, dtype=np.float64)
    if rows.ndim != 2 or not len(rows) or width not in (None, rows.shape[1]):
        wanted = f"[examples, {width or 'visible units'}]"
        raise InvalidRequest(f"must have shape {wanted}, not {rows.shape}", field=name)
    require((rows == 0) | (rows == 1), rows, "must be 0 or 1 (threshold the data first)", name)
    return rows


@dataclass(frozen=True, eq=False)
class BoltzmannMachine:
    """0/1 units with `E(v, h) = -v'Wh - h'Uh - v'Lv`.

    `U` has `hidden_bias` on its diagonal and `couplings[k]` at `edges[k]`. `L` has `visible_bias` on its.
    """

    W: Floats
    visible_bias: Floats
    hidden_bias: Floats
    edges: Indices
    couplings: Floats

    @property
    def U(self) -> Floats:
        matrix = np.diag(self.hidden_bias)
        np.add.at(matrix, tuple(self.edges.T), self.couplings)
        return matrix

    @property
    def L(self) -> Floats:
        return np.diag(self.visible_bias)

    def hidden_fields(self, visible: Floats) -> Floats:
        return visible @ self.W + self.hidden_bias

    def visible_means(self, hidden: Spins) -> Floats:
        """`p(v = 1 | h)`."""
        fields = hidden.reshape(-1, hidden.shape[-1]) @ self.W.T + self.visible_bias
        return sigmoid(fields).reshape(*hidden.shape[:-1], -1)

    def sample_hidden(
        self, pool: Sampler, visible: ArrayLike, *, num_reads: int = 1, seed: int | None = None
    ) -> Spins:
        """Draws of `p(h | v)`, as `[examples, num_reads, H]`."""
        fields = self.hidden_fields(as_rows(visible, "visible", len(self.W)))
        return sample_units(pool, fields, self.edges, self.couplings, num_reads, seed=seed).samples

    def reconstruct(
        self, pool: Sampler, visible: ArrayLike, *, num_reads: int = 1, seed: int | None = None
    ) -> Floats:
        """One step up and down: `p(v = 1 | h)`, averaged over `num_reads` draws of h."""
        hidden = self.sample_hidden(pool, visible, num_reads=num_reads, seed=seed)
        return self.visible_means(hidden).mean(axis=1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `W`, `U`, `L` and `format_version` as an `.npz`. A crash leaves any older file whole."""
        partial = Path(f"{os.fspath(path)}.partial")
        with partial.open("wb") as file:
            np.savez_compressed(file, W=self.W, U=self.U, L=self.L, format_version=FORMAT_VERSION)
        partial.replace(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with open(path, "rb") as stream, np.lib.npyio.NpzFile(stream) as file:
                version = int(file["format_version"])
                if version == FORMAT_VERSION:
                    model = Model.parse({name: file[name] for name in "WUL"})
        except (BadZipFile, KeyError, TypeError, ValueError) as error:
            raise InvalidRequest(f"{path} is not a saved Boltzmann machine: {error}") from None
        if version != FORMAT_VERSION:
            raise InvalidRequest(f"{path} has format {version}, not {FORMAT_VERSION}; upgrade spinpool")
        if any(matrix is None or matrix.ndim != 2 for matrix in (model.W, model.U, model.L)):
            raise InvalidRequest(f"{path} holds a batch of machines, not one")
        visible_bias, visible_edges, _ = split_layer(model.L, model.W.shape[0])
        if len(visible_edges):
            raise InvalidRequest(f"{path} couples visible units; sample it with Client.sample_model")
        hidden_bias, edges, couplings = split_layer(model.U, model.W.shape[1])
        return cls(model.W, visible_bias.copy(), hidden_bias.copy(), edges, couplings)
