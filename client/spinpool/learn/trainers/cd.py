"""Contrastive divergence (Hinton 2002), with one step of Gibbs sampling from the data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spinpool.learn.black_box import adam
from spinpool.learn.models.centred import CentredMachine, Parts
from spinpool.learn.models.layer import edge_products, times
from spinpool.learn.models.rows import as_rows
from spinpool.learn.sampling import Sampler, next_seed
from spinpool.learn.trainers import state
from spinpool.learn.trainers.pacing import Effort, Paced
from spinpool.learn.trainers.state import State, descend
from spinpool.model.arrays import Spins
from spinpool.model.errors import InvalidRequest

Phase = tuple[Spins, Spins]  # visible and hidden units, row by row


@dataclass(frozen=True)
class Schedule:
    """The rate falls in a straight line, to 0 after `steps`."""

    steps: int = 1000
    rate: float = 0.08
    weight_decay: float = 0.1


def require_likelihood(model: CentredMachine) -> None:
    if model.separate_decoder:
        raise InvalidRequest("CD and PCD raise the likelihood, and a model with a separate decoder has none")


def init(model: CentredMachine) -> State:
    """Visible units are measured from 0, as in the classic method. Centred, it does worse on blackout."""
    require_likelihood(model)
    return state.init(CentredMachine.around(model.machine(), np.zeros((1, len(model.mean)))))


def _statistics(model: CentredMachine, phase: Phase) -> Parts:
    visible, hidden = phase[0] - model.mean.astype(np.float32), phase[1] - np.float32(0.5)
    return Parts(
        W=times(visible.T, hidden) / len(visible),
        visible_bias=visible.mean(axis=0),
        hidden_bias=hidden.mean(axis=0),
        couplings=edge_products(hidden, hidden, model.edges).mean(axis=0),
        visible_couplings=edge_products(visible, visible, model.visible_edges).mean(axis=0),
    )


def contrast(now: State, data: Phase, fantasy: Phase, schedule: Schedule, effort: Effort) -> State:
    """Make the data likelier, and the model's own fantasies less likely."""
    pairs = zip(_statistics(now.model, fantasy), _statistics(now.model, data), strict=True)
    rate = adam.falling(schedule.rate, now.moments.steps, schedule.steps)
    return descend(now, Parts(*(a - b for a, b in pairs)), rate, schedule.weight_decay, effort)


def step(
    rng: np.random.Generator, state: State, pool: Sampler, clean: ArrayLike, schedule: Schedule = Schedule()
) -> tuple[State, float]:
    """Two jobs, the second depending on the first, and a third with visible couplings.

    Also returns the share of pixels that changed on the way up and down.
    """
    machine, paced = state.model.machine().in_float32(), Paced(pool, state.effort, state.moments.steps)
    visible = as_rows(clean, "clean", len(machine.W))
    hidden = machine.sample_hidden(paced, visible, seed=next_seed(rng))[:, 0]
    dreamt = machine.visible.draw(rng, paced, machine.visible_fields(hidden))
    fantasy = dreamt, machine.sample_hidden(paced, dreamt, seed=next_seed(rng))[:, 0]
    return contrast(state, (visible, hidden), fantasy, schedule, paced.effort), float(
        (dreamt != visible).mean()
    )
