"""How likely a machine finds data: `ln p(v) = ln Z(v) - ln Z`, in nats."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from spinpool.learn.models.ais import CHAINS, Estimate, annealed_log_z
from spinpool.learn.models.examples import as_rows
from spinpool.learn.models.layer import Layer, matmul, summed_softplus
from spinpool.learn.models.machine import BoltzmannMachine, TwoLayers
from spinpool.learn.sampling import Sampler, next_seed
from spinpool.model.array_like import as_numbers
from spinpool.model.arrays import Floats
from spinpool.model.errors import InvalidRequest

_ROWS_AT_ONCE = 1024
_MOST_SUMMED_TERMS = 2**27  # states of the smaller layer, times units of the other
_MOST_CHEAP_TERMS = 2**22  # some 30 ms
_MOST_STATES_FOR_THE_POOL = 2**12
_MOST_EXCESS = 3.0  # nats. By Markov's inequality, 95% of estimates of ln Z are too high by less
_MOST_LISTED_UNITS = 8  # of a coupled layer that is summed out here, not by the pool


class LogLikelihood(NamedTuple):
    """In nats.

    Attributes:
        values: Of each row. Where ln Z is annealed, they tend to be too high.
        error: The standard error of their mean that estimation adds; 0 if exact.
        reverse: Their mean by annealing backwards from the data, which tends to be too low. It is `mean`
            if nothing was annealed, and None if `log_z` was given without a reverse estimate.
    """

    values: Floats
    error: float
    reverse: float | None = None

    @property
    def mean(self) -> float:
        return float(self.values.mean())

    @property
    def bounds(self) -> tuple[float, float]:
        """From `reverse` up to `mean`, widened to two standard errors on each side of `mean`."""
        lower, margin = -np.inf if self.reverse is None else self.reverse, min(2 * self.error, _MOST_EXCESS)
        return min(lower, self.mean - margin), self.mean + margin

    def __str__(self) -> str:
        if not self.error:
            return f"{self.mean:.2f} nats, exactly"
        return "{:.2f} nats, between {:.2f} and {:.2f}".format(self.mean, *self.bounds)

    def __repr__(self) -> str:
        return f"<LogLikelihood: {self}>"


def _all_states(units: int) -> np.ndarray:
    numbers = np.arange(2**units, dtype="<u4")[:, None].view(np.uint8)
    return np.unpackbits(numbers, axis=1, count=units, bitorder="little")


def _terms_to_sum_out(layer: Layer) -> float:
    """For one row of fields; infinite if that takes a job."""
    if not layer.is_coupled:
        return max(len(layer.bias), 1)
    return 2 ** len(layer.bias) if len(layer.bias) <= _MOST_LISTED_UNITS else np.inf


def is_cheap(machine: TwoLayers, rows: int) -> bool:
    """Whether the likelihood of so many rows is exact, quick, and takes no job."""
    listed, summed = sorted((machine.visible, machine.hidden), key=lambda layer: len(layer.bias))
    terms = (
        rows * _terms_to_sum_out(machine.hidden),
        2 ** min(len(listed.bias), 64) * _terms_to_sum_out(summed),
    )
    return max(terms) <= _MOST_CHEAP_TERMS


def _sum_out(rng: np.random.Generator, pool: Sampler, layer: Layer, fields: Floats) -> Floats:
    """ln of the sum over the layer's states for each row of fields, above its standard error."""
    if not layer.is_coupled:
        return np.stack([summed_softplus(fields), np.zeros(len(fields))])
    if len(layer.bias) <= _MOST_LISTED_UNITS:
        states = _all_states(len(layer.bias))
        weights = (fields - layer.bias) @ states.T + layer.log_weight(states)
        return np.stack([logsumexp(weights, axis=1), np.zeros(len(fields))])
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
    pool: Sampler,
    machine: BoltzmannMachine,
    *,
    rates: ArrayLike = 0.5,
    data: ArrayLike | None = None,
    steps: int | None = None,
    chains: int = CHAINS,
    seed: int | None = None,
) -> Estimate:
    """ln Z, by listing a small layer's states, or else by annealing from pixels with the data's `rates`.

    With `data`, it also anneals backwards from some of those rows. The rest is as in `log_likelihood`.
    """
    for name, (value, least) in {"steps": (1 if steps is None else steps, 1), "chains": (chains, 2)}.items():
        if not isinstance(value, Integral) or value < least:
            raise InvalidRequest(f"must be a whole number of at least {least}, not {value!r}", field=name)
    rng, weights = np.random.default_rng(seed), machine.weights
    sides = [(machine.visible, weights, machine.hidden), (machine.hidden, weights.T, machine.visible)]
    for listed, W, summed in sorted(sides, key=lambda side: side[1].shape[0]):
        most = _MOST_STATES_FOR_THE_POOL if summed.is_coupled else _MOST_SUMMED_TERMS // max(W.shape)
        if 2 ** W.shape[0] <= most:
            terms, errors = _marginal_weights(rng, pool, listed, W, summed, _all_states(W.shape[0]))
            total = float(logsumexp(terms))
            return Estimate(total, float(np.linalg.norm(np.exp(terms - total) * errors)), total)
    rows = None if data is None else as_rows(data, "data", machine.shape[0])
    rates = np.broadcast_to(as_numbers(rates, "rates"), machine.shape[0])
    return annealed_log_z(rng, machine, rates, rows, steps, chains)


def log_likelihood(
    pool: Sampler,
    machine: BoltzmannMachine,
    data: ArrayLike,
    *,
    log_z: Estimate | None = None,
    steps: int | None = None,
    chains: int = CHAINS,
    seed: int | None = None,
) -> LogLikelihood:
    """`ln p(v)` of each row of `data`: exact for a small machine, and otherwise bracketed by annealing.

    Args:
        pool: Sums out coupled units. The likelihood is the ideal machine's, so give no settings of a device.
        data: 0/1 or -1/+1 rows, `[examples, V]`.
        log_z: From `log_partition`, if it is known already.
        steps: Of each annealing run. More steps narrow the bounds. By default they grow until a quarter of
            the chains count, or the run takes about half a minute.
        chains: That anneal forwards. A quarter as many, and at least 16, anneal backwards.

    Raises:
        NotConverged: Annealing missed basins of the machine, so its estimate would be wrong.
    """
    if not isinstance(machine, BoltzmannMachine):
        raise InvalidRequest("an autoencoder has no likelihood", field="machine")
    rows, rng = as_rows(data, "data", machine.shape[0]), np.random.default_rng(seed)
    weights, errors = _marginal_weights(rng, pool, machine.visible, machine.weights, machine.hidden, rows)
    log_z = log_z or log_partition(
        pool, machine, rates=rows.mean(axis=0), data=rows, steps=steps, chains=chains, seed=next_seed(rng)
    )
    error = float(np.hypot(log_z.error, np.linalg.norm(errors) / len(rows)))
    reverse = None if log_z.reverse is None else float((weights - log_z.reverse).mean())
    return LogLikelihood(weights - log_z.value, error, reverse)
