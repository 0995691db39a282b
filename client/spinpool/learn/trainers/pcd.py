"""Persistent contrastive divergence (PCD), which `train` calls `"pcd"`.

It is like CD, but its chains continue from one step to the next instead of restarting at the examples. The
chains leave their basins only while the parameters keep changing. So the learning rate never falls to 0, and
the model that comes out is a running average of the parameters.

References:
    Tieleman (2008), "Training restricted Boltzmann machines using approximations to the likelihood gradient".

Examples:
    >>> import numpy as np
    >>> import spinpool
    >>> from spinpool.learn import CentredMachine, pcd
    >>> engine, rng = spinpool.Engine(), np.random.default_rng(0)
    >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
    >>> state = pcd.init(CentredMachine.random(rng, data, hidden_units=3))
    >>> schedule = pcd.Schedule(steps=20)
    >>> for _ in range(schedule.steps):
    ...     state, loss = pcd.step(rng, state, engine, data, schedule)
    >>> state.model.machine().shape
    (4, 3)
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

__all__ = ["Schedule", "State", "init", "step"]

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
    """The settings of PCD.

    Attributes:
        steps: The number of steps that you will run. Over them, the learning rate falls to 30% of its start.
        rate: The learning rate. It is scaled to the machine, the minibatch and the length of the run, so that
            one value suits them all.
        weight_decay: Each step shrinks the weights by this fraction times the learning rate.
        k: The number of sweeps of the chains in each step.
        coupling_scale: A factor on the learning rate of the hidden couplings.
        l1_decay: Each step moves every weight towards 0 by this times the learning rate, which clears the
            weights that only fit noise.
    """

    steps: int = _USUAL_STEPS
    rate: float = 0.02
    weight_decay: float = 0.005
    k: int = 1
    coupling_scale: float = 1.0
    l1_decay: float = 0.0

    @property
    def damping(self) -> float:
        """A factor from 1 to 4 by which a long run slows the directions in which the data varies most."""
        return min(max(self.steps / _USUAL_STEPS, 1), _MOST_DAMPING)

    def rate_at(self, done: int) -> float:
        """Return the learning rate after `done` steps."""
        haste = min((_USUAL_STEPS * self.damping / self.steps) ** _SLOWING, _MOST_HASTE)
        left = max(1 - done / self.steps, 0)
        return self.rate * haste * min((done + 1) / _WARM_UP, 1) * (_LAST_RATE + (1 - _LAST_RATE) * left)

    def rates_at(self, done: int, gains: natural_gradient.Gains) -> natural_gradient.Rates:
        """Return the learning rate after `done` steps, together with the decays that follow from it."""
        rate, gains = self.rate_at(done), gains._replace(couplings=gains.couplings * self.coupling_scale)
        decays = rate * self.weight_decay, rate * self.l1_decay
        return natural_gradient.Rates(rate, *decays, gains, _CEILING / self.damping)


class State(NamedTuple):
    """The state of PCD between two steps.

    Attributes:
        model: The running average of the machine. `model.machine()` gives it in its ordinary form.
        learner: The latest parameters, and the optimiser's state.
        chains: The visible units of the chains, with shape `[chains, V]`. They start at the first minibatch.
        effort: How many sweeps the Monte Carlo jobs have been found to need.
    """

    model: CentredMachine
    learner: natural_gradient.State
    chains: Spins
    effort: Tuning = UNTUNED


def init(model: CentredMachine) -> State:
    """Return the state before the first step, from a `CentredMachine` to start at.

    Raises:
        InvalidRequest: The model has a separate decoder.
    """
    cd.require_likelihood(model)
    return State(model, natural_gradient.init(model), np.zeros((0, len(model.mean)), np.int8))


def first_chains(data: Bits) -> Spins:
    """The visible units of a chain for each row of the first minibatch, or of more if it is small."""
    return np.resize(data, (max(len(data), _FEWEST_CHAINS), data.shape[1]))


def _hidden(
    rng: np.random.Generator, pool: Sampler, machine: TwoLayers, visible: np.ndarray, first_chain: int
) -> tuple[Floats, np.ndarray]:
    """What the gradient takes for each row's hidden units, and their states from `first_chain` on, at least.

    Means have less noise than states. But a named sampler may have a warp, which only states show.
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
    """Make one step of PCD.

    Each sweep sends one job for each layer that has couplings. If you chose a sampler, it sends one for the
    hidden layer in any case.

    Args:
        rng: The source of all the step's random numbers.
        state: The state so far. It is not changed.
        pool: An `Engine` or a `Client`.
        clean: A minibatch of examples, as 0 and 1 with shape `[examples, V]`.
        schedule: The settings.

    Returns:
        The next state, and the fraction of the chains' visible units that changed.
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
    loss="Share of the chains' pixels that a step flips",
    is_generative=True,
    share_on=_share_on,
    first_revision=adam_pcd.TRAINER,
)
