"""ln Z of a machine by annealed importance sampling (Neal 2001; Salakhutdinov and Murray 2008).

On average it is too low. Annealing backwards from the data errs the other way (Burda, Grosse and
Salakhutdinov 2015), so the two bracket it.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import logit, logsumexp, softmax

from spinpool.learn.models import annealed_chains
from spinpool.learn.models.basins import find_basins
from spinpool.learn.models.examples import Bits
from spinpool.learn.models.machine import BoltzmannMachine
from spinpool.model.arrays import Floats, Indices
from spinpool.model.errors import NotConverged

CHAINS = 256
_FEWEST_REVERSED, _REVERSED_SHARE = 16, 4
_FIRST_STEPS, _STEP_GROWTH = 500, 4
_MAX_UPDATES = 10**7  # of each chain in the slowest run, which takes about half a minute
_MIN_ESS = 0.25  # effective sample size, per chain; below it, the weights' spread says little of the error
_HEAVY, _NEGLIGIBLE = 3.0, 8.0  # nats below ln Z
_MOST_HEAVY, _MOST_LIGHT = 32, 4  # missed basins that get a run; a light one may weigh more than its bound
_ROUGH = "the estimate of ln Z is rough, as a few chains dominate it; give more `steps` to improve it"
_SHORTFALL = 0.2  # nats below its lower bound, at which a basin counts as missed


class Estimate(NamedTuple):
    """The value of ln Z that `log_partition` found.

    Attributes:
        value: ln Z. If it was estimated by annealing, it tends to be too low.
        error: Its standard error, or 0 if it is exact.
        reverse: A second estimate, from annealing backwards from the data, which tends to be too high. It
            equals `value` if nothing was annealed, and is None if annealing had no data to start from.
    """

    value: float
    error: float
    reverse: float | None = None


class _Run(NamedTuple):
    """Annealed chains. Weighted by `exp(weights)`, their `states` stand for those of the machine."""

    weights: Floats
    states: Floats  # visible units first
    steps: int
    has_low_ess: bool


def _anneal_slowly_enough(
    rng: np.random.Generator, machine: BoltzmannMachine, base: Floats, steps: int | None, chains: int
) -> _Run:
    trial = steps or _FIRST_STEPS
    while True:
        weights, states = annealed_chains.forwards(rng, machine, base, trial, chains)
        has_low_ess = annealed_chains.effective_share(weights) < _MIN_ESS
        if steps or not has_low_ess or _STEP_GROWTH * trial * len(base) > _MAX_UPDATES:
            return _Run(weights, states, trial, has_low_ess)
        trial *= _STEP_GROWTH


def _likeliest(states: Floats, bases: Floats) -> Indices:
    """Which base would most likely draw each state."""
    return (states @ bases.T - np.logaddexp(0, bases).sum(axis=1)).argmax(axis=1)


def _missed(run: _Run, bases: Floats, bounds: Floats) -> Indices:
    """The basins that matter, and to which a run gave less weight than their bounds."""
    total = float(logsumexp(run.weights)) - math.log(len(run.weights))
    shares = np.bincount(_likeliest(run.states, bases), softmax(run.weights), len(bounds))
    is_short, depths = np.log(shares + 1e-300) + total < bounds - _SHORTFALL, max(total, bounds[0]) - bounds
    if (heavy := int((is_short & (depths < _HEAVY)).sum())) > _MOST_HEAVY:
        raise NotConverged(
            f"ln Z cannot be estimated: annealing missed {heavy} basins of this machine; try more `chains`"
        )
    return np.flatnonzero(is_short & (depths < _NEGLIGIBLE))[: heavy + _MOST_LIGHT]


def _combine(runs: list[_Run], bases: Floats) -> Estimate:
    """Each run measures the states that are likeliest under its own base, so every state counts once."""
    weights = np.array(
        [np.where(_likeliest(run.states, bases) == k, run.weights, -np.inf) for k, run in enumerate(runs)]
    )
    value = float(logsumexp(weights)) - math.log(weights.shape[1])
    parts = np.exp(weights - value)
    errors = parts.std(axis=1, ddof=1) / math.sqrt(weights.shape[1])
    for k, run in enumerate(runs):
        if run.has_low_ess and parts[k].mean() > math.exp(-_NEGLIGIBLE):
            warnings.warn(_ROUGH, stacklevel=5)
            errors[k] = parts[k].mean() * run.weights.std()
    return Estimate(value, float(np.linalg.norm(errors)))


def annealed_log_z(
    rng: np.random.Generator,
    machine: BoltzmannMachine,
    rates: Floats,
    data: Bits | None = None,
    steps: int | None = None,
    chains: int = CHAINS,
) -> Estimate:
    """Anneals from independent pixels with these `rates`, and again from each basin that this missed."""
    single, (means, bounds) = machine.in_float32(), find_basins(rng, machine, rates)
    typical = np.r_[rates, np.full(len(machine.hidden_bias), 0.5)]
    bases = logit(np.vstack([typical, means]).clip(0.01, 0.99))
    first = _anneal_slowly_enough(rng, single, bases[0], steps, chains)
    if len(missed := _missed(first, bases[1:], bounds)):
        # The first run is made again: kept, it would count its lucky basins and not its unlucky ones.
        bases = bases[np.r_[0, 1 + missed]]
        estimate = _combine(
            [_anneal_slowly_enough(rng, single, base, steps, chains) for base in bases], bases
        )
    else:
        estimate = _combine([first], bases[:1])
    if not estimate.value + 6 * estimate.error + _SHORTFALL > bounds[0]:
        raise NotConverged(
            f"ln Z cannot be estimated: annealing gave {estimate.value:.2f}, but it must be at least "
            f"{bounds[0]:.2f}; try more `steps`"
        )
    if data is None:
        return estimate
    starts = data[rng.integers(len(data), size=max(chains // _REVERSED_SHARE, _FEWEST_REVERSED))]
    return estimate._replace(
        reverse=float(annealed_chains.backwards(rng, single, bases[0], first.steps, starts).mean())
    )
