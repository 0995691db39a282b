"""A step up the likelihood, from the units of the data and of the model's chains.

Dense weights follow the centred gradient (Melchior, Fischer and Wiskott 2016), whitened on both sides.
Whitening would mix in weights that a mask leaves out, so masked weights follow Adam, as couplings do.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spinpool.learn.black_box import adam
from spinpool.learn.models.centred import CentredMachine
from spinpool.learn.models.layer import summed_products
from spinpool.learn.trainers import whitening
from spinpool.learn.trainers.whitening import Whitener
from spinpool.model.arrays import Floats, Indices

_MOST_HIDDEN_CEILING = 1.0
_USUAL_ROWS = 128
# The noise of a step grows with the root of the number of weights, and the chains must keep up with it.
_GAIN, _MOST_GAIN = 10_000, 150
_MOST_BIAS_GAIN = 25
_SPARSE_GAIN, _FEWEST_NEIGHBOURS = 16.0, 8
_RARE, _RAREST, _LONGEST_HURRY = 0.05, 0.001, 0.1  # variances, and a step of a bias
_SMALL_WEIGHT = 0.02  # below this the L1 decay eases off, so that a weight does not shake about 0
_LONGEST_STEP = 1.3  # times that which noise alone would give


class State(NamedTuple):
    model: CentredMachine  # in float32
    visible: Whitener
    hidden: Whitener
    moments: adam.Moments  # of the parameters that follow Adam. It counts the steps


class Gains(NamedTuple):
    """For each kind of term that follows Adam, its rate over the schedule's."""

    links: float
    couplings: float
    visible_couplings: float


class Rates(NamedTuple):
    """One step's. A weight shrinks by `decay` times itself, and moves `l1_decay` towards 0."""

    rate: float
    decay: float
    l1_decay: float
    gains: Gains
    ceiling: float  # variances above this are damped


def usual_gains(model: CentredMachine) -> Gains:
    """A field adds up the noise of all its weights, so the more that a unit has, the slower they learn."""
    num_visible, links = len(model.mean), 0 if model.links is None else len(model.links)
    within = min(1, 8 / math.sqrt(num_visible))
    return Gains(sparse_gain(links / max(min(num_visible, model.hidden_units), 1)), within, within)


def sparse_gain(neighbours: float) -> float:
    return _SPARSE_GAIN / math.sqrt(max(neighbours, _FEWEST_NEIGHBOURS))


def init(model: CentredMachine) -> State:
    links = 0 if model.links is None else len(model.links)
    return State(
        replace(model, theta=model.theta.astype("f"), mean=model.mean.astype("f")),
        whitening.init(len(model.mean)),
        whitening.init(model.hidden_units),
        adam.init(links + len(model.edges) + len(model.visible_edges)),
    )


def _pulls(moves: Floats, pairs: Indices, offsets: Floats, size: int, side: int) -> Floats:
    """What moves of the terms on `pairs` add to the biases on one `side`, if the other is `offsets`."""
    return np.bincount(pairs[:, side], moves * offsets[pairs[:, 1 - side]], size).astype(float)


def _shrink(moves: Floats, weights: Floats, rates: Rates) -> None:
    """Adds both decays of the `weights` to their `moves`."""
    pull = np.multiply(weights, np.float32(rates.decay))
    moves -= pull
    if rates.l1_decay:
        small = max(_SMALL_WEIGHT, rates.l1_decay)
        weights.clip(-small, small, out=pull)
        pull *= np.float32(rates.l1_decay / small)
        moves -= pull


def ascend(
    state: State, visible: Floats, hidden: Floats, drawn: Floats, data_rows: int, rates: Rates
) -> State:
    """The first `data_rows` of `visible[rows, V]` and `hidden[rows, H]` are the data's; both are overwritten.

    `hidden` may hold each unit's mean given the others, and `drawn` then has the states that gave them.
    """
    model, done, rate = state.model, state.moments.steps, rates.rate
    (num_visible, num_hidden), chains = (visible.shape[1], hidden.shape[1]), len(visible) - data_rows
    signs = np.repeat(np.array([1 / data_rows, -1 / chains], "f"), [data_rows, chains])[:, None]
    seen = whitening.centre(state.visible, visible, data_rows, done)
    unseen = whitening.centre(state.hidden, hidden, data_rows, done)
    # The gradient is centred on the running means, and the model on others. The biases make up for that.
    visible_offsets, hidden_offsets = model.mean - seen.mean, 0.5 - unseen.mean

    none = np.zeros(0)
    gradients = [
        none if model.links is None else model.products(visible, signs * hidden),
        summed_products(drawn - unseen.mean, signs * hidden, model.edges) if len(model.edges) else none,
        summed_products(visible, signs * visible, model.visible_edges) if len(model.visible_edges) else none,
    ]
    moments, direction = adam.update(state.moments, np.concatenate(gradients))
    direction *= rate * np.repeat(rates.gains, [len(gradient) for gradient in gradients])
    of_links, of_edges, of_visible_edges = np.split(direction, np.cumsum([len(g) for g in gradients[:2]]))

    # A unit that is hardly ever on has hardly any gradient, so its bias is hurried along.
    spread = np.maximum(*(mean * (1 - mean) for mean in (model.mean, state.visible.mean)))
    of_rare = (signs[:, 0] @ visible) * np.maximum(_RARE / (spread + _RAREST) - 1, 0)

    rate *= math.sqrt(min(data_rows, chains, _USUAL_ROWS) / _USUAL_ROWS)
    seen = whitening.damp(seen, visible, rates.ceiling, done)
    unseen = whitening.damp(unseen, hidden, min(rates.ceiling, _MOST_HIDDEN_CEILING), done)
    gain = min(_GAIN / math.sqrt(max(num_visible * num_hidden, 1)), _MOST_GAIN)
    moved = model.at(np.empty_like(model.theta))
    old, new = model.parts, moved.parts
    if model.links is None:
        scaled = hidden * (signs * np.float32(rate * gain))
        np.matmul(visible.T, scaled, out=new.W)
        noise = np.einsum("rv,rv->r", visible, visible) @ np.einsum("rh,rh->r", scaled, scaled)
        longest = _LONGEST_STEP * math.sqrt(noise * max(min(data_rows, chains) / _USUAL_ROWS, 1))
        if (length := float(np.linalg.norm(new.W))) > longest:
            new.W[...] *= longest / length
            rate *= longest / length
        _shrink(new.W, old.W, rates)
        to_visible, to_hidden = new.W @ hidden_offsets, visible_offsets @ new.W
    else:
        new.W[:] = of_links
        _shrink(new.W, old.W, rates)
        to_visible = _pulls(new.W, model.links, hidden_offsets, num_visible, 0)
        to_hidden = _pulls(new.W, model.links, visible_offsets, num_hidden, 1)
    for side in (0, 1):
        to_visible = to_visible + _pulls(
            of_visible_edges, model.visible_edges, visible_offsets, num_visible, side
        )
        to_hidden = to_hidden + _pulls(of_edges, model.edges, hidden_offsets, num_hidden, side)
    rate *= min(gain / 2, _MOST_BIAS_GAIN)
    new.visible_bias[:] = (
        rate * (signs[:, 0] @ visible) + (rate * of_rare).clip(-_LONGEST_HURRY, _LONGEST_HURRY) + to_visible
    )
    new.hidden_bias[:] = rate * (signs[:, 0] @ hidden) + to_hidden
    new.couplings[:], new.visible_couplings[:] = of_edges, of_visible_edges
    moved.theta[:] += model.theta
    return State(moved, seen, unseen, moments)
