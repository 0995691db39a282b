"""Contrastive divergence (CD), which `train` calls `"cd"`.

Each step runs `k` sweeps of Gibbs sampling from the examples. It then makes the examples more likely, and the
states that the sweeps reached less likely.

References:
    Hinton (2002), "Training products of experts by minimizing contrastive divergence".

Examples:
    >>> import numpy as np
    >>> import spinpool
    >>> from spinpool.learn import CentredMachine, cd
    >>> engine, rng = spinpool.Engine(), np.random.default_rng(0)
    >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
    >>> state = cd.init(CentredMachine.random(rng, data, hidden_units=3))
    >>> schedule = cd.Schedule(steps=20)
    >>> for _ in range(schedule.steps):
    ...     state, loss = cd.step(rng, state, engine, data, schedule)
    >>> state.model.machine().shape
    (4, 3)
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spinpool.learn.black_box import adam
from spinpool.learn.models.centred import CentredMachine, Parts
from spinpool.learn.models.examples import as_rows
from spinpool.learn.models.layer import edge_products
from spinpool.learn.sampling import Sampler
from spinpool.learn.trainers import descent
from spinpool.learn.trainers.descent import State, descend
from spinpool.learn.trainers.sweep_tuning import TunedSampler, Tuning
from spinpool.learn.trainers.trainer import Trainer
from spinpool.model.arrays import Spins
from spinpool.model.errors import InvalidRequest

__all__ = ["Schedule", "State", "init", "step"]

Phase = tuple[Spins, Spins]  # visible and hidden units, row by row


@dataclass(frozen=True)
class Schedule:
    """The settings of CD.

    Attributes:
        steps: The number of steps that you will run. The learning rate falls in a straight line, and reaches
            0 after them.
        rate: The learning rate of the first step.
        weight_decay: Each step shrinks the weights by this fraction times the learning rate.
        k: The number of sweeps in each step. A sweep redraws the visible units and then the hidden ones.
        coupling_scale: A factor on the learning rate of the hidden couplings.
    """

    steps: int = 1000
    rate: float = 0.08
    weight_decay: float = 0.1
    k: int = 1
    coupling_scale: float = 1.0


def require_likelihood(model: CentredMachine) -> None:
    if model.separate_decoder:
        raise InvalidRequest(
            "CD and PCD maximise the likelihood, and a model with a separate decoder has none; "
            "use the method field-spsa"
        )


def init(model: CentredMachine) -> State:
    """Return the state before the first step, from a `CentredMachine` to start at.

    Here the visible units are measured from 0, as in the classic method, which does better on blackout.

    Raises:
        InvalidRequest: The model has a separate decoder.
    """
    require_likelihood(model)
    return descent.init(CentredMachine.around(model.machine(), np.zeros((1, len(model.mean)))))


def _statistics(model: CentredMachine, phase: Phase) -> Parts:
    visible, hidden = phase[0] - model.mean.astype(np.float32), phase[1] - np.float32(0.5)
    return Parts(
        W=model.products(visible, hidden) / len(visible),
        visible_bias=visible.mean(axis=0),
        hidden_bias=hidden.mean(axis=0),
        couplings=edge_products(hidden, hidden, model.edges).mean(axis=0),
        visible_couplings=edge_products(visible, visible, model.visible_edges).mean(axis=0),
    )


def contrast(state: State, positive: Phase, negative: Phase, schedule: Schedule, effort: Tuning) -> State:
    """Make the data likelier, and the model's own samples less likely."""
    pairs = zip(_statistics(state.model, negative), _statistics(state.model, positive), strict=True)
    rate = adam.falling(schedule.rate, state.moments.steps, schedule.steps)
    return descend(
        state, Parts(*(a - b for a, b in pairs)), rate, schedule.weight_decay, effort, schedule.coupling_scale
    )


def step(
    rng: np.random.Generator, state: State, pool: Sampler, clean: ArrayLike, schedule: Schedule = Schedule()
) -> tuple[State, float]:
    """Make one step of CD.

    It sends `k + 1` jobs if the hidden units are coupled or you chose a sampler, and `k` more if the visible
    units are coupled.

    Args:
        rng: The source of all the step's random numbers.
        state: The state so far. It is not changed.
        pool: An `Engine` or a `Client`.
        clean: A minibatch of examples, as 0 and 1 with shape `[examples, V]`.
        schedule: The settings.

    Returns:
        The next state, and the fraction of pixels that the sweeps changed.
    """
    machine, tuned = state.model.machine().in_float32(), TunedSampler(pool, state.effort, state.moments.steps)
    visible = as_rows(clean, "clean", machine.shape[0])
    positive = negative = (
        visible,
        machine.hidden.draw(rng, tuned, machine.hidden_fields(visible), if_named=True),
    )
    for _ in range(schedule.k):
        redrawn = machine.visible.draw(rng, tuned, machine.visible_fields(negative[1]))
        negative = redrawn, machine.hidden.draw(rng, tuned, machine.hidden_fields(redrawn), if_named=True)
    moved = contrast(state, positive, negative, schedule, tuned.effort)
    return moved, float((negative[0] != visible).mean())


TRAINER = Trainer(
    title="CD",
    steps=Schedule.steps,
    batch=512,
    rate=Schedule.rate,
    schedule=lambda steps, rate, _: Schedule(steps, rate),
    init=init,
    step=step,
    loss="Pixels changed, up and down",
    is_generative=True,
)
