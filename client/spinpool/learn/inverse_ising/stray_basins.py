"""Basins of a fitted model that lie far from every observation, and the steps that remove them.

Rare spikes that come together give couplings under which all the spins would rather be up. Neither the
pseudolikelihood nor chains that start at the data can see that basin, though it may have all of the weight.
"""

from collections.abc import Callable

import numpy as np

from spinpool.learn.inverse_ising.features import Features
from spinpool.learn.inverse_ising.fisher import Fisher
from spinpool.model.arrays import Floats, Spins
from spinpool.model.errors import NotConverged

_FAR = 2.0  # standard deviations of one observation
_FIRST_NATS, _GROWTH, _MOST_STEPS = 3.0, 1.3, 24
_CHEAP, _LIKELY, _CERTAIN, _SLACK = 0.05, 2, 10, 10  # in chi-square for each parameter, and for so many more


def is_far(features: Features, target: Floats, gap: Floats, count: int) -> bool:
    """Whether a model whose means are `gap` from the data's has much of its weight in such a basin."""
    return bool((gap**2 > _FAR**2 * (features.variances(target) + 1 / count)).any())


def share_of_step(features: Features, newton: Floats, gap: Floats, reads: Spins, tries: int) -> float:
    """How much of a Newton step, by the curvature near the data, takes a few nats from the furthest read.

    The basin's weight is exponential in the step, so the whole step would be far too long.
    """
    energies = np.concatenate([energies for _, energies in features.energies(newton, reads)])
    furthest = float(energies.max() - energies.mean() + abs(newton @ gap))
    return 1 / max(furthest / (_FIRST_NATS * _GROWTH**tries), 1)


def remove(
    features: Features,
    theta: Floats,
    means: Floats,
    fisher: Fisher,
    count: int,
    sample: Callable[[Floats], Spins],
) -> Floats:
    """`theta`, moved until its samples have the `means` that it has near the `count` observations."""
    least = np.zeros(len(theta))
    for tries in range(_MOST_STEPS):
        reads = sample(theta)
        newton = fisher.solve(gap := features.means(reads) - means)
        share = share_of_step(features, newton, gap, reads, tries)
        distance = abs(newton @ gap) / (len(theta) + _SLACK)
        # A gap that may be the reads' noise is followed only if that costs the data next to nothing.
        is_cheap = count * share**2 * distance < _CHEAP
        if len(reads) * distance < (_LIKELY if is_cheap else _CERTAIN):
            return theta + least  # once more, for the weight that so few reads cannot show
        theta, least = theta + share * newton, share * newton / _GROWTH**tries
    raise NotConverged("the model still has a basin of likely states far from all of the data")
