"""The coordinates that machines are trained in. Without centring, training collapses at useful rates."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from spinpool import graphs
from spinpool.contract.arrays import Floats, Indices, as_edges, require
from spinpool.learn.machine import BoltzmannMachine, as_rows


class Parts(NamedTuple):
    W: Floats
    visible_bias: Floats
    hidden_bias: Floats
    couplings: Floats

    def flat(self) -> Floats:
        return np.concatenate([part.ravel() for part in self])


@dataclass(frozen=True, eq=False)
class CentredMachine:
    """A machine whose visible units are measured from the data's `mean`, and its hidden ones from 1/2.

    `theta` holds all the parameters in one vector, in the order of `Parts`.
    """

    theta: Floats
    mean: Floats
    hidden_units: int
    edges: Indices

    @classmethod
    def random(
        cls,
        rng: np.random.Generator,
        data: ArrayLike,
        hidden_units: int = 128,
        edges: ArrayLike | None = None,
    ) -> Self:
        """A start for training on the 0/1 rows of `data`. The hidden units form a chain by default."""
        mean = as_rows(data, "data").mean(axis=0)
        pairs = graphs.chain(hidden_units) if edges is None else as_edges(np.asarray(edges))
        require((pairs >= 0) & (pairs < hidden_units), pairs, "must index a hidden unit", "edges")
        rate = np.clip(mean, 0.01, 0.99)
        weights = rng.normal(scale=0.1, size=(len(mean), hidden_units))
        parts = Parts(weights, np.log(rate / (1 - rate)), np.zeros(hidden_units), np.zeros(len(pairs)))
        return cls(parts.flat(), mean, hidden_units, pairs)

    @property
    def parts(self) -> Parts:
        seen, hidden = len(self.mean), self.hidden_units
        weights, *rest = np.split(self.theta, np.cumsum([seen * hidden, seen, hidden]))
        return Parts(weights.reshape(seen, hidden), *rest)

    def at(self, theta: Floats) -> Self:
        return replace(self, theta=theta)

    def coupling_shift(self, couplings: Floats) -> Floats:
        """What centring the couplings takes from each hidden unit's bias."""
        return np.bincount(self.edges.ravel(), np.repeat(couplings / 2, 2), self.hidden_units).astype(float)

    def machine(self) -> BoltzmannMachine:
        """The same machine, with the centring folded into its biases."""
        W, visible_bias, hidden_bias, couplings = self.parts
        hidden_bias = hidden_bias - self.mean @ W - self.coupling_shift(couplings)
        return BoltzmannMachine(W, visible_bias - W.sum(axis=1) / 2, hidden_bias, self.edges, couplings)
