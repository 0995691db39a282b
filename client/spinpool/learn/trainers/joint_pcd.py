"""PCD in which the sampler runs all the units at once, as a chip does. `train` calls it `"joint-pcd"`.

Each step samples the machine twice: with every unit free, and with the visible units held at the examples. A
device does the second badly, because holding units gives it another problem with another warp. So the machine
that the device really runs is estimated from its free samples, and that machine is held at the examples in
software.

References:
    Ackley, Hinton and Sejnowski (1985), "A learning algorithm for Boltzmann machines".

Examples:
    >>> import numpy as np
    >>> import spinpool
    >>> from spinpool.learn import CentredMachine, joint_pcd
    >>> engine, rng = spinpool.Engine(), np.random.default_rng(0)
    >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
    >>> state = joint_pcd.init(CentredMachine.random(rng, data, hidden_units=3))
    >>> schedule = joint_pcd.Schedule(steps=20)
    >>> for _ in range(schedule.steps):
    ...     state, loss = joint_pcd.step(rng, state, engine, data, schedule)
    >>> state.model.machine().shape
    (4, 3)
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinpool.learn.chains import Chains, follows_boltzmann
from spinpool.learn.models import model_file
from spinpool.learn.models.centred import CentredMachine, Parts
from spinpool.learn.models.examples import Bits, as_rows
from spinpool.learn.models.layer import sigmoid, summed_products
from spinpool.learn.models.machine import BoltzmannMachine
from spinpool.learn.sampling import Sampler, is_named, without_settings
from spinpool.learn.trainers import natural_gradient, pcd
from spinpool.learn.trainers.trainer import Trainer
from spinpool.model.arrays import Floats, Spins

__all__ = ["Schedule", "State", "init", "step"]

_FLAWS_BIAS_RATE, _FLAWS_RATE = 1.5, 12.0  # the second is shared out over a unit's neighbours


@dataclass(frozen=True)
class Schedule(pcd.Schedule):
    """The settings of joint PCD. The fields are those of `pcd.Schedule`.

    Attributes:
        k: The number of Monte Carlo sweeps of the free chains in each step, 5 by default. The held chains get
            twice as many.
    """

    k: int = 5
    damping = 1  # a graph's weights are not whitened


class State(NamedTuple):
    """The state of joint PCD between two steps.

    Attributes:
        model: The machine to give to the sampler, which is a running average of the parameters.
        effective: The machine that the sampler then really runs. It differs from `model` only on a device.
        learner: The latest parameters, and the optimiser's state.
        flaws: The estimate of what a device adds to each parameter. It is empty for other samplers.
        chains: The states of the free chains, with the visible units first.
        settings: What has been found out about how to run the free chains and the held ones on this pool.
    """

    model: CentredMachine
    effective: CentredMachine
    learner: natural_gradient.State
    flaws: Floats
    chains: Spins
    settings: tuple[dict[str, Any], ...]


def init(model: CentredMachine) -> State:
    """Return the state before the first step, from a `CentredMachine` to start at.

    Raises:
        InvalidRequest: The model has a separate decoder.
    """
    _, learner, chains, *_ = pcd.init(model)
    return State(model, model, learner, np.zeros(0), chains, ({}, {}))


def _machine(model: CentredMachine) -> BoltzmannMachine:
    machine = model.machine()
    assert isinstance(machine, BoltzmannMachine)
    return machine


def _toward_reads(
    model: CentredMachine, machine: BoltzmannMachine, reads: Spins, neighbours: float
) -> Floats:
    """A step up their pseudo-likelihood, which leads to the machine that they came from."""
    visible, hidden = np.split(reads.astype(float), [len(model.mean)], axis=1)
    of_visible = visible - machine.visible_chances(visible, hidden)
    of_hidden = hidden - sigmoid(machine.hidden_fields(visible) + machine.hidden.pulls(hidden))
    rate = _FLAWS_RATE / max(neighbours, 8)
    visible, hidden = rate * (visible - model.mean), rate * (hidden - 0.5)
    gradient = Parts(
        model.products(visible, of_hidden) + model.products(of_visible, hidden),
        _FLAWS_BIAS_RATE * of_visible.sum(axis=0),
        _FLAWS_BIAS_RATE * of_hidden.sum(axis=0),
        summed_products(np.r_[hidden, of_hidden], np.r_[of_hidden, hidden], model.edges),
        summed_products(np.r_[visible, of_visible], np.r_[of_visible, visible], model.visible_edges),
    )
    return gradient.flat() / len(reads)


def _with_hidden(rng: np.random.Generator, machine: BoltzmannMachine, visible: Bits) -> Spins:
    chances = sigmoid(machine.hidden_fields(visible))
    return np.hstack([visible, rng.random(chances.shape) < chances])


def step(
    rng: np.random.Generator, state: State, pool: Sampler, clean: ArrayLike, schedule: Schedule = Schedule()
) -> tuple[State, float]:
    """Make one step of joint PCD. It sends two jobs, or one if there are no hidden units.

    Args:
        rng: The source of all the step's random numbers.
        state: The state so far. It is not changed.
        pool: An `Engine` or a `Client`.
        clean: A minibatch of examples, as 0 and 1 with shape `[examples, V]`.
        schedule: The settings.

    Returns:
        The next state, and the fraction of the chains' visible units that changed.
    """
    model, machine = state.learner.model, _machine(state.learner.model)
    (num_visible, num_hidden), terms = machine.shape, machine.qubo()
    data = as_rows(clean, "clean", num_visible)
    neighbours = 2 * len(terms[1]) / (num_visible + num_hidden)

    before = state.chains if len(state.chains) else _with_hidden(rng, machine, pcd.first_chains(data))
    free = Chains(rng, pool, state.settings[0], "BINARY")
    result = free.advance(terms, before, schedule.k)
    flaws = state.flaws
    if is_named(pool) and not follows_boltzmann(result):
        flaws = flaws if len(flaws) else np.zeros(len(model.theta))
        machine, pool = _machine(model.at(model.theta + flaws)), without_settings(pool)
        flaws = flaws + _toward_reads(model, machine, result.samples, neighbours)
        schedule = replace(schedule, rate=schedule.rate / 2)  # the estimate of the flaws has to keep up

    visible: np.ndarray = np.concatenate([data, result.samples[:, :num_visible]], dtype=np.float32)
    held, fields = Chains(rng, pool, state.settings[1], "BINARY"), machine.hidden_fields(visible)
    starts, sweeps = np.resize(result.samples, (len(data), 1, num_visible + num_hidden)), 2 * schedule.k
    if not num_hidden:
        positive = starts[..., :0]
    elif len(flaws) or follows_boltzmann(result):
        given = -fields[: len(data)], machine.edges, -machine.couplings
        positive = held.advance(given, starts[..., num_visible:], sweeps).samples
    else:  # a device with no software behind it; `clamp` at least keeps each unit on its own qubit
        clamped = held.advance(terms, starts, sweeps, clamp=dict(enumerate(data.T)))
        positive = clamped.samples[..., num_visible:]
    drawn: np.ndarray = np.concatenate([positive[:, 0], result.samples[:, num_visible:]], dtype=np.float32)
    # Means have less noise than states, but a device's warp shows only in its states.
    hidden = drawn.copy()
    if num_hidden and follows_boltzmann(result):
        hidden[:] = sigmoid(fields + machine.hidden.pulls(drawn))

    gain = natural_gradient.sparse_gain(neighbours)
    rates = schedule.rates_at(state.learner.moments.steps, natural_gradient.Gains(gain, gain, gain))
    learner = natural_gradient.ascend(state.learner, visible, hidden, drawn, len(data), rates)
    parts, theta, done = learner.model.parts, learner.model.theta, learner.moments.steps
    parts.couplings[:] *= 1 - rates.decay
    parts.visible_couplings[:] *= 1 - rates.decay
    average = pcd.averaged(state.model, theta, done)
    effective = pcd.averaged(state.effective, theta + flaws, done) if len(flaws) else average
    changed = float((result.samples != before)[:, :num_visible].mean())
    settings = free.settings, held.settings
    return State(average, effective, learner, flaws, result.samples, settings), changed


def _outputs(state: State) -> dict[str, dict[str, Any]]:
    return {"effective": model_file.entries(state.effective.machine().arrays())} if len(state.flaws) else {}


TRAINER = replace(
    pcd.TRAINER,
    title="joint PCD",
    schedule=lambda steps, rate, examples: Schedule(steps, rate, pcd.usual_decay(examples)),
    init=init,
    step=step,
    samples_jointly=True,
    share_on=Trainer.share_on,
    outputs=_outputs,
    first_revision=None,
)
