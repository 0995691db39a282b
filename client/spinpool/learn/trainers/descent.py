"""Gradient descent with Adam, and its state. Field SPSA, CD and PCD share both."""

from typing import NamedTuple

from spinpool.learn.black_box import adam
from spinpool.learn.models.centred import CentredMachine, Parts
from spinpool.learn.trainers.sweep_tuning import UNTUNED, Tuning


class State(NamedTuple):
    """The state of a training run between two steps.

    Attributes:
        model: The machine so far. `model.machine()` gives it in its ordinary form.
        moments: The running averages of the Adam optimiser, and the number of steps made.
        effort: How many sweeps the Monte Carlo jobs have been found to need.
    """

    model: CentredMachine
    moments: adam.Moments
    effort: Tuning = UNTUNED


def init(model: CentredMachine) -> State:
    """Return the state before the first step, from a `CentredMachine` to start at."""
    return State(model, adam.init(len(model.theta)))


def descend(
    state: State, gradient: Parts, rate: float, weight_decay: float, effort: Tuning, coupling_scale: float
) -> State:
    """A step of Adam, with the decay of the weights kept apart from its scaling."""
    model = state.model
    moments, direction = adam.update(state.moments, gradient.flat())
    parts, moves = model.parts, model.split(direction)
    moves.W[...] += weight_decay * parts.W
    moves.couplings[...] *= coupling_scale
    moves.decoder[...] += weight_decay * parts.decoder
    return State(model.at(model.theta - rate * direction), moments, effort)
