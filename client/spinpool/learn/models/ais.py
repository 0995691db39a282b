"""ln Z of a machine by annealed importance sampling (Neal 2001; Salakhutdinov and Murray 2008)."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import logit, logsumexp, softmax

from spinpool.learn.models.basins import find_basins
from spinpool.learn.models.layer import Layer, matmul, sigmoid
from spinpool.learn.models.machine import BoltzmannMachine
from spinpool.model.arrays import Floats, Indices
from spinpool.model.errors import NotConverged

_CHAINS = 256
_FIRST_STEPS, _STEP_GROWTH = 500, 4
_MAX_UPDATES = 10**7  # of each chain in the slowest run, which takes about half a minute
_MIN_ESS = 0.25  # effective sample size, per chain; below it, the weights' spread says little of the error
_HEAVY, _NEGLIGIBLE = 3.0, 8.0  # nats below ln Z
_MOST_HEAVY, _MOST_LIGHT = 32, 4  # missed basins that get a run; a light one may weigh more than its bound
_SHORTFALL = 0.2  # nats below its lower bound, at which a basin counts as missed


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
    """One layer of every chain. At beta 0 its units are independent, with log odds `base`."""

    def __init__(self, rng: np.random.Generator, layer: Layer, base: Floats) -> None:
        self._rng, self._layer, self._base = rng, layer, base.astype(np.float32)
        neighbours = layer.neighbours()
        self._classes = [(units, neighbours[:, units]) for units in _colour_classes(layer)]
        self.units = self._draw(np.tile(self._base, (_CHAINS, 1)))

    def _draw(self, fields: Floats) -> Floats:
        return (self._rng.random(fields.shape, np.float32) < sigmoid(fields)).astype(np.float32)

    def log_ratio(self) -> Floats:
        return self._layer.log_weight(self.units) - self.units @ self._base

    def sweep(self, from_other_layer: Floats, beta: float) -> None:
        fields = beta * from_other_layer + (beta * self._layer.bias + (1 - beta) * self._base)
        if not self._layer.is_coupled:
            self.units = self._draw(fields)
            return
        for units, couplings in self._classes:
            self.units[:, units] = self._draw(fields[:, units] + beta * (self.units @ couplings))


class _Run(NamedTuple):
    """Annealed chains. Weighted by `exp(weights)`, their `states` stand for those of the machine."""

    weights: Floats
    states: Floats  # visible units first
    has_low_ess: bool = False


def _anneal(rng: np.random.Generator, machine: BoltzmannMachine, base: Floats, steps: int) -> _Run:
    visible_base, hidden_base = np.split(base, [len(machine.W)])
    visible, hidden = _Chains(rng, machine.visible, visible_base), _Chains(rng, machine.hidden, hidden_base)
    weights = np.full(_CHAINS, np.logaddexp(0, base).sum())
    for step in range(1, steps + 1):
        up = matmul(visible.units, machine.W)
        weights += (visible.log_ratio() + hidden.log_ratio() + (up * hidden.units).sum(axis=1)) / steps
        hidden.sweep(up, step / steps)
        visible.sweep(matmul(hidden.units, machine.W.T), step / steps)
    return _Run(weights, np.hstack([visible.units, hidden.units]))


def _anneal_slowly_enough(rng: np.random.Generator, machine: BoltzmannMachine, base: Floats) -> _Run:
    steps = _FIRST_STEPS
    while True:
        run = _anneal(rng, machine, base, steps)
        if 1 / np.sum(softmax(run.weights) ** 2) >= _MIN_ESS * _CHAINS:
            return run
        if _STEP_GROWTH * steps * len(base) > _MAX_UPDATES:
            return run._replace(has_low_ess=True)
        steps *= _STEP_GROWTH


def _likeliest(states: Floats, bases: Floats) -> Indices:
    """Which base would most likely draw each state."""
    return (states @ bases.T - np.logaddexp(0, bases).sum(axis=1)).argmax(axis=1)


def _missed(run: _Run, bases: Floats, bounds: Floats) -> Indices:
    """The basins that matter, and to which a run gave less weight than their bounds."""
    total = float(logsumexp(run.weights)) - math.log(_CHAINS)
    shares = np.bincount(_likeliest(run.states, bases), softmax(run.weights), len(bounds))
    is_short, depths = np.log(shares + 1e-300) + total < bounds - _SHORTFALL, max(total, bounds[0]) - bounds
    if (heavy := int((is_short & (depths < _HEAVY)).sum())) > _MOST_HEAVY:
        raise NotConverged(f"ln Z cannot be estimated: annealing missed {heavy} basins of this machine")
    return np.flatnonzero(is_short & (depths < _NEGLIGIBLE))[: heavy + _MOST_LIGHT]


def _combine(runs: list[_Run], bases: Floats) -> Estimate:
    """Each run measures the states that are likeliest under its own base, so every state counts once."""
    weights = np.array(
        [np.where(_likeliest(run.states, bases) == k, run.weights, -np.inf) for k, run in enumerate(runs)]
    )
    value = float(logsumexp(weights)) - math.log(_CHAINS)
    parts = np.exp(weights - value)
    errors = parts.std(axis=1, ddof=1) / math.sqrt(_CHAINS)
    for k, run in enumerate(runs):
        if run.has_low_ess and parts[k].mean() > math.exp(-_NEGLIGIBLE):
            warnings.warn("ln Z is rough: few annealing chains carry its weight", stacklevel=5)
            errors[k] = parts[k].mean() * run.weights.std()
    return Estimate(value, float(np.linalg.norm(errors)))


def annealed_log_z(rng: np.random.Generator, machine: BoltzmannMachine, rates: Floats) -> Estimate:
    """Anneals from independent pixels with these `rates`, and again from each basin that this missed."""
    single, (means, bounds) = machine.in_float32(), find_basins(rng, machine, rates)
    typical = np.r_[rates, np.full(len(machine.hidden_bias), 0.5)]
    bases = logit(np.vstack([typical, means]).clip(0.01, 0.99))
    first = _anneal_slowly_enough(rng, single, bases[0])
    if len(missed := _missed(first, bases[1:], bounds)):
        # The first run is made again: kept, it would count its lucky basins and not its unlucky ones.
        bases = bases[np.r_[0, 1 + missed]]
        estimate = _combine([_anneal_slowly_enough(rng, single, base) for base in bases], bases)
    else:
        estimate = _combine([first], bases[:1])
    if not estimate.value + 6 * estimate.error + _SHORTFALL > bounds[0]:
        raise NotConverged(f"annealing puts ln Z at {estimate.value:.2f}, but it is at least {bounds[0]:.2f}")
    return estimate
