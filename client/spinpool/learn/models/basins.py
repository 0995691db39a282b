"""A machine's basins, as fixed points of mean-field iteration. Each gives a lower bound on ln Z."""

import numpy as np
from scipy.special import entr

from spinpool.learn.models.layer import matmul, sigmoid
from spinpool.learn.models.machine import BoltzmannMachine
from spinpool.model.arrays import Floats

_DENSITIES = (0, 0.1, 0.5, 0.9, 1)
_HELD_UNITS, _PATTERNS = 48, 16
_HELD_PASSES, _PASSES = 4, 40
_SAME_BASIN_GAP = 0.5  # two basins are one if no unit's mean differs by more


def _starts(
    rng: np.random.Generator, machine: BoltzmannMachine, rates: Floats
) -> tuple[np.ndarray, np.ndarray]:
    """Means of all the units, visible first, and for each start any unit that is held: NaN if free."""
    W, size = machine.W, sum(machine.W.shape)
    # Patterns that the weights favour, whichever way each unit is coded.
    hidden = np.sign(rng.normal(size=(_PATTERNS, W.shape[1])))
    for _ in range(_HELD_PASSES):
        hidden = np.sign((visible := np.sign(hidden @ W.T)) @ W)
    patterns = np.hstack([visible, hidden])
    free = [np.full((1, size), density) for density in _DENSITIES] + [(1 + patterns) / 2, (1 - patterns) / 2]

    within = [abs(layer.neighbours()).sum(axis=0) for layer in (machine.visible, machine.hidden)]
    stiffness = np.r_[np.abs(W).sum(axis=1), np.abs(W).sum(axis=0)] + np.concatenate(within)
    units = np.argsort(-stiffness)[:_HELD_UNITS].repeat(2)
    typical = np.r_[rates, np.full(W.shape[1], 0.5)]
    means = np.vstack([np.tile(typical, (len(units) + 1, 1)), *free]).astype(np.float32)
    held = np.full_like(means, np.nan)
    held[np.arange(len(units)), units] = np.arange(len(units)) % 2
    return means, held


def _relax(machine: BoltzmannMachine, means: Floats, held: Floats, visible_first: bool) -> Floats:
    num_visible, means = len(machine.W), np.where(np.isnan(held), means, held)
    sides = [
        (slice(num_visible, None), slice(num_visible), machine.hidden_fields, machine.hidden),
        (slice(num_visible), slice(num_visible, None), machine.visible_fields, machine.visible),
    ][:: -1 if visible_first else 1]
    within = [layer.neighbours() for *_, layer in sides]
    for done in range(_PASSES):
        for (own, other, fields, layer), couplings in zip(sides, within, strict=True):
            if layer.is_coupled:  # half a step, or neighbours would chase each other
                means[:, own] += (
                    sigmoid(fields(means[:, other]) + means[:, own] @ couplings) - means[:, own]
                ) / 2
            else:
                means[:, own] = sigmoid(fields(means[:, other]))
            if done < _HELD_PASSES:
                np.copyto(means, held, where=~np.isnan(held))
    return means


def find_basins(rng: np.random.Generator, machine: BoltzmannMachine, rates: Floats) -> tuple[Floats, Floats]:
    """Each distinct basin's means, visible units first, and its bound. The deepest comes first."""
    starts, single = _starts(rng, machine, rates), machine.in_float32()
    means = np.vstack([_relax(single, *starts, way) for way in (False, True)]).astype(np.float64).clip(0, 1)
    visible, hidden = np.split(means, [len(machine.W)], axis=1)
    bounds = machine.visible.log_weight(visible) + machine.hidden.log_weight(hidden)
    bounds += (matmul(visible, machine.W) * hidden).sum(axis=1) + (entr(means) + entr(1 - means)).sum(axis=1)
    kept: list[int] = []
    for basin in np.argsort(-bounds):
        if (np.abs(means[kept] - means[basin]).max(axis=1) > _SAME_BASIN_GAP).all():
            kept.append(basin)
    return means[kept], bounds[kept]
