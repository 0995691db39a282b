"""Field SPSA, which is the default method of `train`, under the name `"field-spsa"`.

It trains a machine to repair corrupted examples. It perturbs only what the sampler is given, separately for
each example, and differentiates the rest of the model exactly. Plain SPSA learns one number from each pair of
perturbations. Field SPSA learns one for every example and hidden unit, and still needs nothing from the
sampler but its samples.

Examples:
    >>> import numpy as np
    >>> import spinpool
    >>> from spinpool.learn import CentredMachine, corruption, field_spsa
    >>> engine, rng = spinpool.Engine(), np.random.default_rng(0)
    >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
    >>> state = field_spsa.init(CentredMachine.random(rng, data, hidden_units=3))
    >>> schedule = field_spsa.Schedule(steps=20)
    >>> for _ in range(schedule.steps):
    ...     noisy = corruption.flip(rng, data)
    ...     state, loss = field_spsa.step(rng, state, engine, data, noisy, schedule)
    >>> state.model.machine().shape
    (4, 3)
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spinpool.learn.black_box import adam
from spinpool.learn.black_box.spsa import random_signs
from spinpool.learn.models.centred import CentredMachine, Parts
from spinpool.learn.models.examples import Bits, as_pairs
from spinpool.learn.models.layer import edge_products, matmul, sigmoid
from spinpool.learn.models.machine import TwoLayers, visible_reads
from spinpool.learn.sampling import Sampler, next_seed, sample_units
from spinpool.learn.trainers.descent import State, descend, init
from spinpool.learn.trainers.sweep_tuning import TunedSampler
from spinpool.learn.trainers.trainer import Trainer
from spinpool.model.arrays import Floats, Spins

__all__ = ["Schedule", "State", "init", "step"]


@dataclass(frozen=True)
class Schedule:
    """The settings of field SPSA.

    Attributes:
        steps: The number of steps that you will run. The learning rate falls in a straight line, and reaches
            0 after them.
        rate: The learning rate of the first step.
        weight_decay: Each step shrinks the weights by this fraction times the learning rate.
        field_probe: The size of the perturbation of each hidden unit's field. A small one would be lost in
            the noise of a single sample.
        coupling_probe: The size of the perturbation of each hidden coupling.
        coupling_scale: A factor on the learning rate of the hidden couplings.
    """

    steps: int = 500
    rate: float = 0.1
    weight_decay: float = 0.01
    field_probe: float = 2.0
    coupling_probe: float = 0.5
    coupling_scale: float = 1.0


class _Residuals(NamedTuple):
    """The error of each pixel, and the derivatives of a row's squared error."""

    residuals: Floats
    by_field: Floats
    by_coupling: Floats  # averaged over the rows


def _uncoupled(machine: TwoLayers, hidden: Spins, targets: Bits) -> _Residuals:
    restored = sigmoid(machine.visible_fields(hidden))
    residuals = restored - targets
    return _Residuals(residuals, 2 * residuals * restored * (1 - restored), np.zeros(0))


def _coupled(
    rng: np.random.Generator,
    pool: Sampler,
    model: CentredMachine,
    machine: TwoLayers,
    hidden: Spins,
    targets: Bits,
) -> _Residuals:
    """A term moves each unit's mean directly, and through the samples' distribution, by a covariance."""
    down, edges = machine.visible_fields(hidden), model.visible_edges
    reads = visible_reads(rng, pool, [machine, machine], down)
    means, centred = machine.visible.conditional_means(down, reads), reads - model.mean
    residuals = means.mean(axis=2) - targets
    direct = 2 * residuals[:, :, None] * means * (1 - means)
    scores = (2 * residuals[:, :, None] * means).sum(axis=3, keepdims=True)
    through_samples = (scores - scores.mean(axis=2, keepdims=True)) * centred
    by_coupling = edge_products(direct + through_samples, centred, edges) + edge_products(
        centred, direct, edges
    )
    return _Residuals(residuals, (direct + through_samples).mean(axis=2), by_coupling.mean(axis=(0, 1, 2)))


def step(
    rng: np.random.Generator,
    state: State,
    pool: Sampler,
    clean: ArrayLike,
    corrupted: ArrayLike,
    schedule: Schedule = Schedule(),
) -> tuple[State, float]:
    """Make one step of field SPSA. It sends one job, or two if the visible units are coupled.

    Args:
        rng: The source of all the step's random numbers.
        state: The state so far. It is not changed.
        pool: An `Engine` or a `Client`.
        clean: A minibatch of examples, as 0 and 1 with shape `[examples, V]`.
        corrupted: The same examples after `corruption.flip` or `corruption.blackout`.
        schedule: The settings.

    Returns:
        The next state, and the mean squared error per pixel of the perturbed machines.
    """
    model, machine, done = state.model, state.model.machine().in_float32(), state.moments.steps
    targets, inputs = as_pairs(clean, corrupted, len(model.mean))
    tuned = TunedSampler(pool, state.effort, done)
    field_signs = random_signs(rng, (len(inputs), model.hidden_units)).astype(np.float32)
    coupling_probe = schedule.coupling_probe * random_signs(rng, len(model.edges))
    field_probe = schedule.field_probe * field_signs - model.coupling_shift(coupling_probe).astype(np.float32)

    sides = np.array([1, -1], np.float32)[:, None, None]
    fields = machine.hidden_fields(inputs) + sides * field_probe
    couplings = machine.couplings + sides * coupling_probe
    hidden = sample_units(tuned, fields, model.edges, couplings, seed=next_seed(rng)).samples[:, :, 0]
    if machine.visible.is_coupled:
        residuals, slopes, by_visible_coupling = _coupled(rng, tuned, model, machine, hidden, targets)
    else:
        residuals, slopes, by_visible_coupling = _uncoupled(machine, hidden, targets)

    # How much each unit's change between the two sides changed the loss, to first order.
    effects = matmul(slopes.mean(axis=0), machine.down) * (hidden[0] - hidden[1])
    by_field = effects * field_signs / (2 * schedule.field_probe)
    up = model.products(inputs - model.mean.astype(np.float32), by_field) / len(inputs)
    codes = hidden.reshape(-1, model.hidden_units) - np.float32(0.5)
    by_pixel = slopes.reshape(len(codes), -1)
    down = (matmul(by_pixel.T, codes) if model.separate_decoder else model.products(by_pixel, codes)) / len(
        codes
    )
    gradient = Parts(
        W=up if model.separate_decoder else up + down,
        visible_bias=slopes.mean(axis=(0, 1)),
        hidden_bias=by_field.mean(axis=0),
        couplings=effects.mean(axis=0)[model.edges].sum(axis=1) / (2 * coupling_probe),
        visible_couplings=by_visible_coupling,
        decoder=down if model.separate_decoder else np.zeros(0),
    )
    rate = adam.falling(schedule.rate, done, schedule.steps)
    moved = descend(state, gradient, rate, schedule.weight_decay, tuned.effort, schedule.coupling_scale)
    return moved, float((residuals**2).mean())


TRAINER = Trainer(
    title="field SPSA",
    steps=Schedule.steps,
    batch=256,
    rate=Schedule.rate,
    schedule=lambda steps, rate, _: Schedule(steps, rate),
    init=init,
    step=step,
)
