"""PCD by Adam on single draws, which the checkpoints of 0.1.0 were started with. It only finishes those."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinpool.learn.models.centred import CentredMachine
from spinpool.learn.models.examples import as_rows
from spinpool.learn.sampling import Sampler
from spinpool.learn.trainers import cd, descent
from spinpool.learn.trainers.sweep_tuning import TunedSampler
from spinpool.model.arrays import Spins


@dataclass(frozen=True)
class Schedule(cd.Schedule):
    """The chains have to keep up with the model, so the rate shrinks with the root of V, from V = 64."""

    steps: int = 2000
    rate: float = 0.02
    weight_decay: float = 0.01


class State(NamedTuple):
    learner: descent.State
    chains: Spins  # their visible units; they start at the first minibatch

    @property
    def model(self) -> CentredMachine:
        return self.learner.model


def init(model: CentredMachine) -> State:
    cd.require_likelihood(model)
    return State(descent.init(model), np.zeros((0, len(model.mean)), np.int8))


def step(
    rng: np.random.Generator, state: State, pool: Sampler, clean: ArrayLike, schedule: Schedule = Schedule()
) -> tuple[State, float]:
    learner, machine = state.learner, state.model.machine().in_float32()
    tuned = TunedSampler(pool, learner.effort, learner.moments.steps)
    visible = as_rows(clean, "clean", machine.shape[0])
    chains = state.chains if len(state.chains) else visible
    both = machine.hidden.ask(rng, tuned, machine.hidden_fields(np.concatenate([visible, chains])))
    hidden, of_chains = np.split(both, [len(visible)])
    moved = machine.visible.draw(rng, tuned, machine.visible_fields(of_chains))
    schedule = replace(schedule, rate=schedule.rate * min(1, 8 / machine.shape[0] ** 0.5))
    learner = cd.contrast(learner, (visible, hidden), (chains, of_chains), schedule, tuned.effort)
    return State(learner, moved), float((moved != chains).mean())


TRAINER = replace(cd.TRAINER, schedule=lambda steps, rate, _: Schedule(steps, rate), init=init, step=step)
