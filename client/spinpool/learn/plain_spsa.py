"""Plain SPSA over all of a machine's parameters. It sees nothing but the error, and is slow for that."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinpool.contract.arrays import Floats
from spinpool.learn import spsa
from spinpool.learn.centred import CentredMachine
from spinpool.learn.effort import Effort
from spinpool.learn.objectives import as_pairs
from spinpool.learn.sampling import Sampler, next_seed, sample_units

GAINS = spsa.Gains(a=2.0, c=0.2, stability=100)


class State(NamedTuple):
    model: CentredMachine
    steps: int
    effort: Effort = Effort()


def init(model: CentredMachine) -> State:
    return State(model, 0)


def step(
    rng: np.random.Generator,
    state: State,
    pool: Sampler,
    clean: ArrayLike,
    corrupted: ArrayLike,
    gains: spsa.Gains = GAINS,
) -> tuple[State, float]:
    """One job on one minibatch. Also returns the error per pixel under the perturbation."""
    model, effort = state.model, state.effort
    targets, inputs = as_pairs(clean, corrupted, len(model.mean))

    def errors(thetas: Floats) -> Floats:
        nonlocal effort
        machines = [model.at(theta).machine() for theta in thetas]
        fields = np.stack([machine.hidden_fields(inputs) for machine in machines])
        couplings = np.stack([machine.couplings for machine in machines])[:, None]
        # Shared random numbers take the sampling noise out of the two sides' difference.
        settings = {"seed": next_seed(rng), "common_random": True} | effort.settings(state.steps)
        drawn = sample_units(pool, fields, model.edges, couplings, **settings)
        hidden, effort = drawn.samples, effort.after(state.steps, drawn)
        restored = [machine.visible_means(h[:, 0]) for machine, h in zip(machines, hidden, strict=True)]
        return ((np.stack(restored) - targets) ** 2).mean(axis=(1, 2))

    moved, loss = spsa.step(rng, spsa.State(model.theta, state.steps), errors, gains)
    return State(model.at(moved.x), moved.steps, effort), loss
