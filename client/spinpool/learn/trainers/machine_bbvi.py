"""BBVI on a machine's hidden biases and couplings, which `train` calls `"bbvi"`.

It fits a distribution to each of those parameters, within 4 of its starting value, and sees nothing but the
error in repairing corrupted examples. The weights do not change, so start it from a trained machine.

Examples:
    >>> import numpy as np
    >>> import spinpool
    >>> from spinpool.learn import CentredMachine, corruption, machine_bbvi
    >>> engine, rng = spinpool.Engine(), np.random.default_rng(0)
    >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
    >>> state = machine_bbvi.init(CentredMachine.random(rng, data, hidden_units=3))
    >>> schedule = machine_bbvi.Schedule(steps=20)
    >>> for _ in range(schedule.steps):
    ...     noisy = corruption.flip(rng, data)
    ...     state, loss = machine_bbvi.step(rng, state, engine, data, noisy, schedule)
    >>> state.model.machine().shape
    (4, 3)
"""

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

__all__ = ["Schedule", "State", "init", "step"]

_HALF_WIDTH = 4.0  # of each parameter's bounds, which are centred on its start
_START_CONCENTRATION = 20.0


@dataclass(frozen=True)
class Schedule(bbvi.Schedule):
    """The settings of BBVI on a machine.

    The likelihood treats each pixel as Gaussian around its repaired value.

    Attributes:
        steps: The number of steps that you will run. The learning rate falls in a straight line, and reaches
            0 after them.
        rate: The learning rate of the first step.
        draws: How many sets of parameters each step tries.
        examples: The number of examples in the whole training set. More examples narrow the posterior.
        pixel_variance: The variance of that Gaussian.
    """

    steps: int = 300
    rate: float = 0.05
    draws: int = 16
    examples: int = 1500
    pixel_variance: float = 0.05


class State(NamedTuple):
    """The state of BBVI on a machine between two steps.

    Attributes:
        model: The machine at the posterior's mean.
        inference: The state of BBVI. Its `posterior` covers the centred hidden biases, and then the
            couplings.
        effort: How many sweeps the Monte Carlo jobs have been found to need.
    """

    model: CentredMachine
    inference: bbvi.State
    effort: Tuning = UNTUNED


def init(model: CentredMachine) -> State:
    """Return the state before the first step, from a `CentredMachine` to start at."""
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
    """Make one step of BBVI. It sends one job, or two if the visible units are coupled.

    Args:
        rng: The source of all the step's random numbers.
        state: The state so far. It is not changed.
        pool: An `Engine` or a `Client`.
        clean: A minibatch of examples, as 0 and 1 with shape `[examples, V]`.
        corrupted: The same examples after `corruption.flip` or `corruption.blackout`.
        schedule: The settings.

    Returns:
        The next state, and the mean squared error per pixel of the machines that it tried.
    """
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
