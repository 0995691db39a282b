"""ln Z of a machine by annealed importance sampling (Neal 2001; Salakhutdinov and Murray 2008)."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from spinpool.contract.arrays import Floats, Indices
from spinpool.learn.layer import Layer, sigmoid, times
from spinpool.learn.machine import BoltzmannMachine

_CHAINS = 256
_FIRST_STEPS, _SLOWING = 500, 4
_MOST_UPDATES = 10**7  # of each chain in the slowest run, which takes about half a minute
_ENOUGH_EFFECTIVE = 0.25  # of the chains; with fewer, the spread of the weights says little of the error


class Estimate(NamedTuple):
    value: float
    error: float  # one standard error; 0 if exact


def _colour_classes(layer: Layer) -> list[Indices]:
    """Sets of units with no coupling inside them, which can be redrawn together."""
    neighbours, colours = layer.neighbours(), np.full(len(layer.bias), -1)
    for unit in range(len(colours)):
        taken = set(colours[neighbours.indices[neighbours.indptr[unit] : neighbours.indptr[unit + 1]]])
        colours[unit] = min(set(range(len(taken) + 1)) - taken)
    return [np.flatnonzero(colours == colour) for colour in range(colours.max() + 1)]


class _Chains:
    """One layer of every chain. At warmth 0 its units are independent, with log odds `base`."""

    def __init__(self, rng: np.random.Generator, layer: Layer, base: Floats) -> None:
        self._rng, self._layer, self._base = rng, layer, base.astype(np.float32)
        neighbours = layer.neighbours()
        self._classes = [(units, neighbours[:, units]) for units in _colour_classes(layer)]
        self.units = self._draw(np.tile(self._base, (_CHAINS, 1)))

    def _draw(self, fields: Floats) -> Floats:
        return (self._rng.random(fields.shape, np.float32) < sigmoid(fields)).astype(np.float32)

    def gain(self) -> Floats:
        return self._layer.log_weight(self.units) - self.units @ self._base

    def sweep(self, from_other_layer: Floats, share: float) -> None:
        fields = share * from_other_layer + (share * self._layer.bias + (1 - share) * self._base)
        if not self._layer.is_coupled:
            self.units = self._draw(fields)
            return
        for units, couplings in self._classes:
            self.units[:, units] = self._draw(fields[:, units] + share * (self.units @ couplings))


def _log_weights(rng: np.random.Generator, machine: BoltzmannMachine, base: Floats, steps: int) -> Floats:
    visible = _Chains(rng, machine.visible, base)
    hidden = _Chains(rng, machine.hidden, np.zeros_like(machine.hidden_bias))
    weights = np.full(_CHAINS, np.logaddexp(0, base).sum() + len(machine.hidden_bias) * math.log(2))
    for step in range(1, steps + 1):
        up = times(visible.units, machine.W)
        weights += (visible.gain() + hidden.gain() + (up * hidden.units).sum(axis=1)) / steps
        hidden.sweep(up, step / steps)
        visible.sweep(times(hidden.units, machine.W.T), step / steps)
    return weights


def annealed_log_z(rng: np.random.Generator, machine: BoltzmannMachine, rates: Floats) -> Estimate:
    """From independent pixels with these `rates`, anneals ever more slowly until the weights are even."""
    rates, machine, steps = np.clip(rates, 0.01, 0.99), machine.in_float32(), _FIRST_STEPS
    while True:
        weights = _log_weights(rng, machine, np.log(rates / (1 - rates)), steps)
        value = float(logsumexp(weights) - math.log(_CHAINS))
        relative = np.exp(weights - value)
        effective = 1 / np.mean(relative**2)
        if effective >= _ENOUGH_EFFECTIVE:
            return Estimate(value, float(relative.std(ddof=1)) / math.sqrt(_CHAINS))
        if _SLOWING * steps * sum(machine.W.shape) > _MOST_UPDATES:
            warnings.warn("ln Z is rough: few annealing chains carry its weight", stacklevel=4)
            return Estimate(value, float(weights.std()))
        steps *= _SLOWING
