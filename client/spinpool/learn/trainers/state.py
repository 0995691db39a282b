"""The state that field SPSA, CD and PCD share, and their move."""

from types import MappingProxyType
from typing import NamedTuple

from spinpool.learn.black_box import adam
from spinpool.learn.models.centred import CentredMachine, Parts
from spinpool.learn.trainers.pacing import Effort

NO_EFFORT: Effort = MappingProxyType({})


class State(NamedTuple):
    model: CentredMachine
    moments: adam.Moments
    effort: Effort = NO_EFFORT


def init(model: CentredMachine) -> State:
    return State(model, adam.init(len(model.theta)))


def descend(state: State, gradient: Parts, rate: float, weight_decay: float, effort: Effort) -> State:
    """A step of Adam, with the decay of the weights kept apart from its scaling."""
    model = state.model
    moments, direction = adam.update(state.moments, gradient.flat())
    now, moves = model.parts, model.split(direction)
    moves.W[...] += weight_decay * now.W
    moves.decoder[...] += weight_decay * now.decoder
    return State(model.at(model.theta - rate * direction), moments, effort)
