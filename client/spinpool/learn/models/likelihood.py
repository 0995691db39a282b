"""How likely a machine finds data: `ln p(v) = ln Z(v) - ln Z`, in nats."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from spinpool.learn.models.ais import Estimate, annealed_log_z
from spinpool.learn.models.examples import as_rows
from spinpool.learn.models.layer import Layer, matmul
from spinpool.learn.models.machine import BoltzmannMachine
from spinpool.learn.sampling import Sampler, next_seed
from spinpool.model.array_like import as_numbers
from spinpool.model.arrays import Floats
from spinpool.model.errors import InvalidRequest

_ROWS_AT_ONCE = 1024
_MOST_SUMMED_TERMS = 2**27  # states of the smaller layer, times units of the other
_MOST_STATES_FOR_THE_POOL = 2**12


class LogLikelihood(NamedTuple):
    values: Floats  # of each row
    error: float  # the standard error of their mean that estimation adds; 0 if exact

    @property
    def mean(self) -> float:
        return float(self.values.mean())


def _sum_out(rng: np.random.Generator, pool: Sampler, layer: Layer, fields: Floats) -> Floats:
    """ln of the sum over the layer's states for each row of fields, above its standard error."""
    if not layer.is_coupled:
        return np.stack([np.logaddexp(0, fields).sum(axis=1), np.zeros(len(fields))])
    if exact := layer.sample_exactly(pool, fields):
        return np.stack([np.asarray(exact.log_z), np.zeros(len(fields))])
    settings = {"vartype": "BINARY", "sampler": "tempering", "num_reads": 1, "seed": next_seed(rng)}
    tempered: Any = pool.sample(-fields, layer.edges, -layer.couplings, **settings)
    return np.stack([tempered.log_z, tempered.log_z_error])


def _marginal_weights(
    rng: np.random.Generator, pool: Sampler, given: Layer, W: Floats, summed: Layer, rows: np.ndarray
) -> Floats:
    parts = []
    for chunk in np.array_split(rows, -(-len(rows) // _ROWS_AT_ONCE)):
        parts.append(_sum_out(rng, pool, summed, matmul(chunk, W) + summed.bias))
        parts[-1][0] += given.log_weight(chunk)
    return np.concatenate(parts, axis=1)


def log_partition(
    pool: Sampler, machine: BoltzmannMachine, *, rates: ArrayLike = 0.5, seed: int | None = None
) -> Estimate:
    """ln Z, by listing a small layer's states, or else by annealing from pixels with the data's `rates`."""
    rng = np.random.default_rng(seed)
    sides = [(machine.visible, machine.W, machine.hidden), (machine.hidden, machine.W.T, machine.visible)]
    for listed, W, summed in sorted(sides, key=lambda side: len(side[1])):
        states = 2 ** len(W)
        if states <= (_MOST_STATES_FOR_THE_POOL if summed.is_coupled else _MOST_SUMMED_TERMS // max(W.shape)):
            numbers = np.arange(states, dtype="<u4")[:, None].view(np.uint8)
            rows = np.unpackbits(numbers, axis=1, count=len(W), bitorder="little")
            weights, errors = _marginal_weights(rng, pool, listed, W, summed, rows)
            total = float(logsumexp(weights))
            return Estimate(total, float(np.linalg.norm(np.exp(weights - total) * errors)))
    return annealed_log_z(rng, machine, np.broadcast_to(as_numbers(rates, "rates"), len(machine.W)))


def log_likelihood(
    pool: Sampler,
    machine: BoltzmannMachine,
    data: ArrayLike,
    *,
    log_z: Estimate | None = None,
    seed: int | None = None,
) -> LogLikelihood:
    """Of the ideal machine, so give a pool with no settings of a device. `log_z` may be known already."""
    if not isinstance(machine, BoltzmannMachine):
        raise InvalidRequest("an autoencoder has no likelihood", field="machine")
    rows, rng = as_rows(data, "data", len(machine.W)), np.random.default_rng(seed)
    weights, errors = _marginal_weights(rng, pool, machine.visible, machine.W, machine.hidden, rows)
    log_z = log_z or log_partition(pool, machine, rates=rows.mean(axis=0), seed=next_seed(rng))
    return LogLikelihood(
        weights - log_z.value, float(np.hypot(log_z.error, np.linalg.norm(errors) / len(rows)))
    )
