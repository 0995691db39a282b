"""BBVI on a machine's hidden biases and couplings. The weights stay, so start from a trained one."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinpool.learn.black_box import bbvi
from spinpool.learn.models.centred import CentredMachine
from spinpool.learn.models.examples import as_pairs
from spinpool.learn.models.layer import matmul
from spinpool.learn.sampling import Sampler
from spinpool.learn.trainers.reconstruction import compared_errors
from spinpool.learn.trainers.sweep_tuning import UNTUNED, TunedSampler, Tuning
from spinpool.learn.trainers.trainer import Trainer
from spinpool.model.arrays import Floats

_HALF_WIDTH = 4.0  # of each parameter's bounds, which are centred on its start
_START_CONCENTRATION = 20.0


@dataclass(frozen=True)
class Schedule(bbvi.Schedule):
    """The likelihood takes each pixel of `examples` images as Gaussian around its reconstruction."""

    steps: int = 300
    rate: float = 0.05
    draws: int = 16
    examples: int = 1500
    pixel_variance: float = 0.05


class State(NamedTuple):
    model: CentredMachine  # at the posterior's mean
    inference: bbvi.State  # over the centred hidden biases, then the couplings
    effort: Tuning = UNTUNED


def init(model: CentredMachine) -> State:
    start = np.concatenate([model.parts.hidden_bias, model.parts.couplings])
    return State(model, bbvi.init(start[:, None] + [-_HALF_WIDTH, _HALF_WIDTH], _START_CONCENTRATION))


def step(
    rng: np.random.Generator,
    state: State,
    pool: Sampler,
    clean: ArrayLike,
    corrupted: ArrayLike,
    schedule: Schedule = Schedule(),
) -> tuple[State, float]:
    """One job for all the draws, or two with visible couplings. Also returns their mean error per pixel."""
    model, machine = state.model, state.model.machine().in_float32()
    targets, inputs = as_pairs(clean, corrupted, len(model.mean))
    tuned, errors = TunedSampler(pool, state.effort, state.inference.moments.steps), np.empty(schedule.draws)
    from_visible = matmul(inputs - model.mean, machine.W)

    def log_joint(draws: Floats) -> Floats:
        biases, couplings = np.split(draws, [model.hidden_units], axis=1)
        biases = (biases - [model.coupling_shift(row) for row in couplings]).astype(np.float32)
        machines = [replace(machine, couplings=row) for row in couplings]
        errors[:] = compared_errors(rng, tuned, machines, from_visible + biases[:, None], targets)
        return -errors * schedule.examples * len(model.mean) / (2 * schedule.pixel_variance)

    inference, _ = bbvi.step(rng, state.inference, log_joint, schedule)
    moved = model.at(model.theta.copy())
    moved.parts.hidden_bias[:], moved.parts.couplings[:] = np.split(
        inference.posterior.mean, [model.hidden_units]
    )
    return State(moved, inference, tuned.effort), float(errors.mean())


TRAINER = Trainer(
    title="BBVI",
    steps=Schedule.steps,
    batch=128,
    rate=Schedule.rate,
    schedule=lambda steps, rate, examples: Schedule(steps, rate, examples=examples),
    init=init,
    step=step,
    pretrainer="cd",
    outputs=lambda state: {"posterior": state.inference.posterior._asdict()},
)
