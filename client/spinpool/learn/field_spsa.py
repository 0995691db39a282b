"""Field SPSA: perturb only the sampler's inputs, for each example apart, and differentiate the rest.

Plain SPSA learns one number from each pair of calls. This learns one for every example and hidden unit,
and still needs nothing from the sampler but its samples. The weights are tied: the same W goes up and
down, so the result is a Boltzmann machine.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinpool.learn import adam
from spinpool.learn.centred import CentredMachine, Parts
from spinpool.learn.effort import Effort
from spinpool.learn.objectives import as_pairs
from spinpool.learn.sampling import Sampler, next_seed, sample_units
from spinpool.learn.spsa import random_signs


@dataclass(frozen=True)
class Schedule:
    """The rate falls in a straight line, to 0 after `steps`."""

    steps: int = 500
    rate: float = 0.1
    weight_decay: float = 0.01
    field_probe: float = 2.0  # small probes drown in the noise of a single read
    coupling_probe: float = 0.5


class State(NamedTuple):
    model: CentredMachine
    moments: adam.Moments
    effort: Effort = Effort()


def init(model: CentredMachine) -> State:
    return State(model, adam.init(len(model.theta)))


def step(
    rng: np.random.Generator,
    state: State,
    pool: Sampler,
    clean: ArrayLike,
    corrupted: ArrayLike,
    schedule: Schedule = Schedule(),
) -> tuple[State, float]:
    """One job on one minibatch. Also returns the error per pixel under the perturbations."""
    model, machine = state.model, state.model.machine()
    targets, inputs = as_pairs(clean, corrupted, len(model.mean))
    field_signs = random_signs(rng, (len(inputs), model.hidden_units))
    coupling_signs = random_signs(rng, len(model.edges))
    coupling_probe = schedule.coupling_probe * coupling_signs
    field_probe = schedule.field_probe * field_signs - model.coupling_shift(coupling_probe)

    sides = np.array([1.0, -1.0])[:, None, None]
    fields = machine.hidden_fields(inputs) + sides * field_probe
    couplings = machine.couplings + sides * coupling_probe
    done = state.moments.steps
    drawn = sample_units(
        pool, fields, model.edges, couplings, seed=next_seed(rng), **state.effort.settings(done)
    )
    hidden = drawn.samples[:, :, 0]

    restored = machine.visible_means(hidden)
    slopes = 2 * (restored - targets) * restored * (1 - restored)  # of the loss, by each visible field
    # How much each unit's change between the two sides changed the loss, to first order.
    effects = (slopes.mean(axis=0) @ machine.W) * (hidden[0] - hidden[1])
    by_field = effects * field_signs / (2 * schedule.field_probe)
    on_the_way_down = (slopes.transpose(0, 2, 1) @ (hidden - 0.5)).mean(axis=0)
    gradient = Parts(
        W=((inputs - model.mean).T @ by_field + on_the_way_down) / len(inputs),
        visible_bias=slopes.mean(axis=(0, 1)),
        hidden_bias=by_field.mean(axis=0),
        couplings=effects.mean(axis=0)[model.edges].sum(axis=1) / (2 * coupling_probe),
    )

    rate = schedule.rate * max(1 - done / schedule.steps, 0)
    moments, direction = adam.update(state.moments, gradient.flat())
    direction[: machine.W.size] += schedule.weight_decay * machine.W.ravel()
    moved = State(model.at(model.theta - rate * direction), moments, state.effort.after(done, drawn))
    return moved, float(((restored - targets) ** 2).mean())
