"""Plain SPSA over all of a machine's parameters. It sees nothing but the error, and is slow for that."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinpool.learn.black_box import spsa
from spinpool.learn.models.centred import CentredMachine
from spinpool.learn.models.examples import as_pairs
from spinpool.learn.sampling import Sampler
from spinpool.learn.trainers.reconstruction import compared_errors
from spinpool.learn.trainers.sweep_tuning import UNTUNED, TunedSampler, Tuning
from spinpool.learn.trainers.trainer import Trainer
from spinpool.model.arrays import Floats

GAINS = spsa.Gains(a=2.0, c=0.2, stability=100)


class State(NamedTuple):
    model: CentredMachine
    steps: int
    effort: Tuning = UNTUNED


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
    """One job on one minibatch, or two with visible couplings. Also returns the perturbed error per pixel."""
    model, tuned = state.model, TunedSampler(pool, state.effort, state.steps)
    targets, inputs = as_pairs(clean, corrupted, len(model.mean))

    def errors(thetas: Floats) -> Floats:
        machines = [model.at(theta).machine().in_float32() for theta in thetas]
        fields = np.stack([machine.hidden_fields(inputs) for machine in machines])
        return compared_errors(rng, tuned, machines, fields, targets)

    moved, loss = spsa.step(rng, spsa.State(model.theta, state.steps), errors, gains)
    return State(model.at(moved.x), moved.steps, tuned.effort), loss


TRAINER = Trainer(
    title="plain SPSA",
    steps=1000,
    batch=256,
    rate=GAINS.a,
    schedule=lambda steps, rate, _: replace(GAINS, a=rate, stability=steps / 10),
    init=init,
    step=step,
)
