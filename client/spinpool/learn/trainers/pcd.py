"""Persistent contrastive divergence (Tieleman 2008): the model's chains go on from step to step.

The chains mix because the parameters keep moving under them, and stall if the rate falls to 0. So the rate
stays up, and the model that comes out is a running average of the parameters.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinpool.learn.models.centred import CentredMachine
from spinpool.learn.models.examples import Bits, as_rows
from spinpool.learn.models.layer import bernoulli, sigmoid
from spinpool.learn.models.machine import TwoLayers
from spinpool.learn.sampling import Sampler, is_named
from spinpool.learn.trainers import adam_pcd, cd, jumps, natural_gradient
from spinpool.learn.trainers.sweep_tuning import UNTUNED, TunedSampler, Tuning
from spinpool.learn.trainers.trainer import Trainer
from spinpool.model.arrays import Floats, Spins

_FEWEST_CHAINS = 32
_RESTARTS, _FEWEST_STEPS_BETWEEN = 64, 8  # in a run, so many times one chain starts again from noise
_WARM_UP = 20  # steps
_LAST_RATE = 0.3  # as a share of the first
_USUAL_STEPS, _SLOWING, _MOST_HASTE = 2000, 0.35, 2.0  # a longer run has a lower rate, by this power
_CEILING, _MOST_DAMPING = 2.0, 4  # a usual run damps variances above the first
_MANY_EXAMPLES, _MOST_ADDED_DECAY = 48_000, 40
_REPLACED_DECAY, _L1_DECAY = 0.004, 0.0015
_FEWEST_ON = 24  # hidden units, at a random start
_RECENCY = 4  # step t weighs t ** _RECENCY in the average


@dataclass(frozen=True)
class Schedule:
    """`rate` is scaled to the machine, the batch and the run's length, so that one value suits them all.

    Each step runs the chains for `k` sweeps. It shrinks the weights by `weight_decay` times its rate, and
    moves each towards 0 by `l1_decay` times its rate, which clears those that only fit noise.
    """

    steps: int = _USUAL_STEPS
    rate: float = 0.02
    weight_decay: float = 0.005
    k: int = 1
    coupling_scale: float = 1.0
    l1_decay: float = 0.0

    @property
    def damping(self) -> float:
        """A long run slows the strong directions first, and only then all. The weak ones need the time."""
        return min(max(self.steps / _USUAL_STEPS, 1), _MOST_DAMPING)

    def rate_at(self, done: int) -> float:
        haste = min((_USUAL_STEPS * self.damping / self.steps) ** _SLOWING, _MOST_HASTE)
        left = max(1 - done / self.steps, 0)
        return self.rate * haste * min((done + 1) / _WARM_UP, 1) * (_LAST_RATE + (1 - _LAST_RATE) * left)

    def rates_at(self, done: int, gains: natural_gradient.Gains) -> natural_gradient.Rates:
        rate, gains = self.rate_at(done), gains._replace(couplings=gains.couplings * self.coupling_scale)
        decays = rate * self.weight_decay, rate * self.l1_decay
        return natural_gradient.Rates(rate, *decays, gains, _CEILING / self.damping)


class State(NamedTuple):
    model: CentredMachine  # the average
    learner: natural_gradient.State
    chains: Spins  # their visible units; they start at the first minibatch
    effort: Tuning = UNTUNED


def init(model: CentredMachine) -> State:
    cd.require_likelihood(model)
    return State(model, natural_gradient.init(model), np.zeros((0, len(model.mean)), np.int8))


def first_chains(data: Bits) -> Spins:
    """The visible units of a chain for each row of the first minibatch, or of more if it is small."""
    return np.resize(data, (max(len(data), _FEWEST_CHAINS), data.shape[1]))


def _hidden(
    rng: np.random.Generator, pool: Sampler, machine: TwoLayers, visible: np.ndarray, first_chain: int
) -> tuple[Floats, np.ndarray]:
    """What the gradient takes for each row's hidden units, and their states from `first_chain` on, at least.

    Means have less noise than states. But a named sampler may follow another law, which only states show.
    """
    layer, fields = machine.hidden, machine.hidden_fields(visible)
    if not fields.size or not (layer.is_coupled or is_named(pool)):
        means = sigmoid(fields)
        return means, bernoulli(rng, means[first_chain:])
    states = layer.ask(rng, pool, fields)
    return states.astype("f") if is_named(pool) else sigmoid(fields + layer.pulls(states)), states


def step(
    rng: np.random.Generator, state: State, pool: Sampler, clean: ArrayLike, schedule: Schedule = Schedule()
) -> tuple[State, float]:
    """One update from the 0/1 rows `clean`. Also returns the share of the chains' pixels that changed.

    Each sweep sends one job for each layer that has couplings, and for the hidden one if a sampler is named.
    """
    learner, done = state.learner, state.learner.moments.steps
    machine, tuned = learner.model.machine().in_float32(), TunedSampler(pool, state.effort, done)
    data = as_rows(clean, "clean", machine.shape[0])
    chains = state.chains if len(state.chains) else first_chains(data)
    if (done + 1) % max(schedule.steps // _RESTARTS, _FEWEST_STEPS_BETWEEN) == 0:
        # Modes that look nothing like the data would grow unseen, if no chain ever fell into them.
        chains = chains.copy()
        chains[rng.integers(len(chains))] = rng.random(chains.shape[1]) < rng.random()
    visible: np.ndarray = np.concatenate([data, chains], dtype=np.float32)
    means, drawn = _hidden(rng, tuned, machine, visible, len(data))

    hidden: np.ndarray = drawn[-len(chains) :]
    if jumps.are_useful(machine) and not is_named(pool):
        hidden = jumps.jump(rng, machine, hidden, means[: len(data)])
    moved = machine.visible.draw(rng, tuned, machine.visible_fields(hidden))
    for _ in range(schedule.k - 1):
        hidden = machine.hidden.draw(rng, tuned, machine.hidden_fields(moved), if_named=True)
        moved = machine.visible.draw(rng, tuned, machine.visible_fields(hidden))

    rates = schedule.rates_at(done, natural_gradient.usual_gains(learner.model))
    learner = natural_gradient.ascend(learner, visible, means, drawn, len(data), rates)
    changed = np.count_nonzero(moved != chains) / chains.size
    return State(averaged(state.model, learner.model.theta, done + 1), learner, moved, tuned.effort), changed


def averaged(model: CentredMachine, theta: Floats, steps: int) -> CentredMachine:
    """The running average `model`, once that many steps have led to `theta`."""
    average = np.subtract(theta, model.theta, dtype=np.float32)
    average *= (_RECENCY + 1) / (_RECENCY + steps)
    average += model.theta
    return model.at(average)


def usual_decay(examples: int) -> float:
    """Few examples are soon learnt by heart, so they get more decay."""
    return Schedule.weight_decay * min(max(_MANY_EXAMPLES / examples, 1), _MOST_ADDED_DECAY)


def _usual_schedule(steps: int, rate: float, examples: int) -> Schedule:
    """A long run has the time to fit noise with many small weights, so an L1 decay takes over in part."""
    share = min(Schedule(steps).damping - 1, 1)
    return Schedule(steps, rate, usual_decay(examples) - share * _REPLACED_DECAY, l1_decay=share * _L1_DECAY)


def _share_on(steps: int, units: int) -> float:
    """Hidden units that start out mostly off are slower to learn, but fewer of them end up fitting noise."""
    return min(max(0.5 / Schedule(steps).damping ** 2, _FEWEST_ON / max(units, 1)), 0.5)


TRAINER = Trainer(
    title="PCD",
    steps=Schedule.steps,
    batch=128,
    rate=Schedule.rate,
    schedule=_usual_schedule,
    init=init,
    step=step,
    loss="Chains' pixels changed",
    is_generative=True,
    share_on=_share_on,
    first_revision=adam_pcd.TRAINER,
)
