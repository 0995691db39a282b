"""Plain SPSA on all of a machine's parameters, which `train` calls `"spsa"`.

It sees nothing but the error in repairing corrupted examples, and so it learns slowly. Start it from a
trained machine.

Examples:
    >>> import numpy as np
    >>> import spinpool
    >>> from spinpool.learn import CentredMachine, corruption, plain_spsa
    >>> engine, rng = spinpool.Engine(), np.random.default_rng(0)
    >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
    >>> state = plain_spsa.init(CentredMachine.random(rng, data, hidden_units=3))
    >>> for _ in range(20):
    ...     noisy = corruption.flip(rng, data)
    ...     state, loss = plain_spsa.step(rng, state, engine, data, noisy)
    >>> state.model.machine().shape
    (4, 3)
"""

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

__all__ = ["State", "init", "step"]

GAINS = spsa.Gains(a=2.0, c=0.2, stability=100)


class State(NamedTuple):
    """The state of plain SPSA between two steps.

    Attributes:
        model: The machine so far. `model.machine()` gives it in its ordinary form.
        steps: The number of steps made.
        effort: How many sweeps the Monte Carlo jobs have been found to need.
    """

    model: CentredMachine
    steps: int
    effort: Tuning = UNTUNED


def init(model: CentredMachine) -> State:
    """Return the state before the first step, from a `CentredMachine` to start at."""
    return State(model, 0)


def step(
    rng: np.random.Generator,
    state: State,
    pool: Sampler,
    clean: ArrayLike,
    corrupted: ArrayLike,
    gains: spsa.Gains = GAINS,
) -> tuple[State, float]:
    """Make one step of plain SPSA. It sends one job, or two if the visible units are coupled.

    Args:
        rng: The source of all the step's random numbers.
        state: The state so far. It is not changed.
        pool: An `Engine` or a `Client`.
        clean: A minibatch of examples, as 0 and 1 with shape `[examples, V]`.
        corrupted: The same examples after `corruption.flip` or `corruption.blackout`.
        gains: The sizes of the steps and the perturbations. The default is
            `spsa.Gains(a=2.0, c=0.2, stability=100)`.

    Returns:
        The next state, and the mean squared error per pixel of the perturbed machines.
    """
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
