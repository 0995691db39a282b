"""Gibbs chains on the path from independent units, with log odds `base`, to a machine."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from spinpool.learn.models.layer import Layer, bernoulli, matmul, sigmoid
from spinpool.model.arrays import Floats, Indices

if TYPE_CHECKING:
    from spinpool.learn.models.machine import TwoLayers

_SETTLING_SWEEPS = 20  # of coupled hidden units, under the rows that a backward run starts from


def _colour_classes(layer: Layer) -> list[Indices]:
    """Sets of units with no coupling inside them, which can be redrawn together."""
    neighbours, colours = layer.neighbours(), np.full(len(layer.bias), -1)
    for unit in range(len(colours)):
        taken = set(colours[neighbours.indices[neighbours.indptr[unit] : neighbours.indptr[unit + 1]]])
        colours[unit] = min(set(range(len(taken) + 1)) - taken)
    return [np.flatnonzero(colours == colour) for colour in range(colours.max() + 1)]


class _Units:
    """One layer of every chain. Those whose `base` is infinite are held."""

    def __init__(self, rng: np.random.Generator, layer: Layer, base: Floats, chains: int) -> None:
        self._rng, self._layer, self._base = rng, layer, base.astype(np.float32)
        self._excess = layer.bias - np.where(np.isfinite(base), self._base, 0)
        neighbours = layer.neighbours()
        classes = _colour_classes(layer) if layer.is_coupled else []
        self._classes = [(units, neighbours[units]) for units in classes]
        self.states = bernoulli(rng, sigmoid(np.broadcast_to(self._base, (chains, len(layer.bias)))))

    def sweep(self, from_other_layer: Floats, share: float) -> None:
        fields = from_other_layer + self._excess
        fields *= share
        fields += self._base
        if not self._classes:
            self.states = bernoulli(self._rng, sigmoid(fields))
        for units, couplings in self._classes:
            pulls = (couplings @ self.states.T).T
            self.states[:, units] = bernoulli(self._rng, sigmoid(fields[:, units] + share * pulls))

    def log_ratio(self) -> Floats:
        """This layer's part of ln of the machine's weight over the base's."""
        own = np.einsum("...n,...n->...", self.states, self._excess)
        return own + self._layer.coupled_weight(self.states)


class Chains:
    """They start at `base`, which is `[V + H]` or has a row for each, and end at the machine with `beta`."""

    def __init__(
        self, rng: np.random.Generator, machine: "TwoLayers", base: Floats, chains: int, beta: float = 1
    ) -> None:
        self._up = machine.weights * float(beta)
        self._down = self._up.T.copy()
        layers = zip(
            (machine.visible, machine.hidden), np.split(base, [machine.shape[0]], axis=-1), strict=True
        )
        self.visible, self.hidden = (
            _Units(rng, Layer(bias * float(beta), edges, couplings * float(beta)), part, chains)
            for (bias, edges, couplings), part in layers
        )

    @property
    def states(self) -> Floats:
        return np.hstack([self.visible.states, self.hidden.states])

    def walk(self, shares: Iterable[float]) -> Floats:
        """A sweep at each share of the way. Returns the sum of each chain's log ratios before each sweep."""
        total = np.zeros(len(self.visible.states))
        for share in shares:
            up = matmul(self.visible.states, self._up)
            total += self.visible.log_ratio() + self.hidden.log_ratio()
            total += np.einsum("ch,ch->c", up, self.hidden.states)
            self.hidden.sweep(up, share)
            self.visible.sweep(matmul(self.hidden.states, self._down), share)
        return total


def forwards(
    rng: np.random.Generator, machine: "TwoLayers", base: Floats, steps: int, chains: int
) -> tuple[Floats, Floats]:
    """Each chain's log weight, whose exponential has mean Z, and its last state."""
    walkers = Chains(rng, machine, base, chains)
    ratios = walkers.walk(step / steps for step in range(1, steps + 1))
    return np.logaddexp(0, base).sum() + ratios / steps, walkers.states


def backwards(
    rng: np.random.Generator, machine: "TwoLayers", base: Floats, steps: int, rows: np.ndarray
) -> Floats:
    """ln Z by each visible row, whose mean is too high if they are like the machine's own."""
    walkers = Chains(rng, machine, base, len(rows))
    walkers.visible.states = rows.astype(np.float32)
    up = matmul(rows, machine.weights)
    for _ in range(_SETTLING_SWEEPS if machine.hidden.is_coupled else 1):
        walkers.hidden.sweep(up, 1.0)
    ratios = walkers.walk(step / steps for step in reversed(range(steps)))
    return np.logaddexp(0, base).sum() + ratios / steps


def effective_share(weights: Floats) -> float:
    """The effective sample size of chains with these log weights, over their number."""
    return float(1 / np.sum(softmax(weights) ** 2) / len(weights))
