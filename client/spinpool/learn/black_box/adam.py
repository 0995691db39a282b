"""Adam (Kingma and Ba 2015), as a direction to step in."""

from typing import NamedTuple

import numpy as np

from spinpool.model.arrays import Floats


class Moments(NamedTuple):
    mean: Floats
    square: Floats
    steps: int


def init(size: int) -> Moments:
    return Moments(np.zeros(size), np.zeros(size), 0)


def update(moments: Moments, gradient: Floats, memory: float = 0.99) -> tuple[Moments, Floats]:
    """The new moments, and the gradient averaged and scaled to about 1. `memory` is Adam's second beta."""
    steps = moments.steps + 1
    mean = 0.9 * moments.mean + 0.1 * gradient
    square = memory * moments.square + (1 - memory) * gradient**2
    direction = mean / (1 - 0.9**steps) / (np.sqrt(square / (1 - memory**steps)) + 1e-8)
    return Moments(mean, square, steps), direction


def falling(rate: float, done: int, steps: int) -> float:
    """A rate that falls in a straight line, to 0 after `steps`."""
    return rate * max(1 - done / steps, 0)
