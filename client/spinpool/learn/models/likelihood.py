"""How likely a machine finds data: `ln p(v) = ln Z(v) - ln Z`, in nats."""

import warnings
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from spinpool.learn.models.ais import CHAINS, Estimate, annealed_log_z
from spinpool.learn.models.examples import as_rows
from spinpool.learn.models.layer import Layer, matmul, summed_softplus
from spinpool.learn.models.machine import BoltzmannMachine, TwoLayers
from spinpool.learn.sampling import Sampler, is_named, next_seed, without_settings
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
    """What `log_likelihood` found. All numbers are natural logarithms (nats), and higher is better.

    Attributes:
        values: The log-likelihood of each example, with shape `[examples]`. If ln Z was estimated by
            annealing, they tend to be too high.
        error: The standard error that estimation adds to their mean, or 0 if they are exact.
        reverse: A second estimate of their mean, from annealing backwards from the data, which tends to be
            too low. It equals `mean` if nothing was annealed, and is None if you gave a `log_z` with no
            `reverse`.
    """

    values: Floats
    error: float
    reverse: float | None = None

    @property
    def mean(self) -> float:
        """The mean log-likelihood of an example."""
        return float(self.values.mean())

    @property
    def bounds(self) -> tuple[float, float]:
        """The lower and the upper end of a range that the true mean is likely to lie in.

        The range covers `reverse`, and two standard errors (at most 3 nats) on each side of `mean`.
        """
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


def _ideal(pool: Sampler) -> Sampler:
    plain = without_settings(pool)
    if is_named(pool) and not is_named(plain):
        warnings.warn(
            "this is computed for the ideal machine, so the settings of `with_settings` are ignored. "
            "To score what a device runs after joint-pcd, give an engine and `run.state.effective.machine()`",
            stacklevel=3,
        )
    return plain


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
    """Compute ln Z of a Boltzmann machine, where Z is the sum that normalises its probabilities.

    If one layer is small, this sums over all of that layer's states. Otherwise it estimates ln Z by annealed
    importance sampling, in this process.

    Args:
        pool: An `Engine` or a `Client`, which is used to sum over coupled units.
        machine: The Boltzmann machine.
        rates: How often each visible unit is 1 in the data, as one number or with shape `[V]`. Annealing
            starts from independent units with these means.
        data: Examples, with shape `[examples, V]`. If you give them, it also anneals backwards from some of
            them, to get an estimate from above.
        steps: The length of each annealing run, as in `log_likelihood`.
        chains: The number of annealing chains, as in `log_likelihood`.
        seed: Fixes the estimate.

    Returns:
        ln Z as `value`, with its standard `error`.

    Raises:
        InvalidRequest: An argument is wrong.
        NotConverged: Annealing missed basins of the machine, so its estimate would be wrong.

    References:
        Neal (2001), "Annealed importance sampling". Salakhutdinov and Murray (2008), "On the quantitative
        analysis of deep belief networks".

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> machine = learn.BoltzmannMachine(
        ...     W=np.full((2, 1), 4.0), visible_bias=np.full(2, -2.0), hidden_bias=np.full(1, -4.0),
        ...     edges=np.zeros((0, 2), int), couplings=np.zeros(0),
        ... )
        >>> print(f"{learn.log_partition(spinpool.Engine(), machine).value:.3f}")
        0.947
    """
    for name, (value, least) in {"steps": (1 if steps is None else steps, 1), "chains": (chains, 2)}.items():
        if not isinstance(value, Integral) or value < least:
            raise InvalidRequest(f"must be a whole number of at least {least}, not {value!r}", field=name)
    pool, rng, weights = _ideal(pool), np.random.default_rng(seed), machine.weights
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
    """Compute the logarithm of the probability that a Boltzmann machine gives to each example.

    It is exact if one of the machine's layers is small. Otherwise ln Z is estimated by annealing, both
    forwards and backwards, which gives a range for the true value.

    Args:
        pool: An `Engine` or a `Client`, which is used to sum over coupled units. The likelihood is that of
            the ideal machine, so any settings from `with_settings` are ignored, with a warning.
        machine: The Boltzmann machine.
        data: The examples, as 0 and 1 or as -1 and +1, with shape `[examples, V]`.
        log_z: The result of `log_partition`, if you have it already.
        steps: The length of each annealing run. More steps narrow the range. By default the length grows
            until the chains' effective sample size is a quarter of their number, or a run takes about half a
            minute.
        chains: The number of chains that anneal forwards, 256 by default. A quarter as many, and at least
            16, anneal backwards.
        seed: Fixes the estimate.

    Returns:
        The `values` for each example, with their `mean` and its `bounds`.

    Raises:
        InvalidRequest: An argument is wrong, or the model is an `Autoencoder`.
        NotConverged: Annealing missed basins of the machine, so its estimate would be wrong.

    References:
        Burda, Grosse and Salakhutdinov (2015), "Accurate and conservative estimates of MRF log-likelihood
        using reverse annealing".

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> machine = learn.BoltzmannMachine(
        ...     W=np.full((2, 1), 4.0), visible_bias=np.full(2, -2.0), hidden_bias=np.full(1, -4.0),
        ...     edges=np.zeros((0, 2), int), couplings=np.zeros(0),
        ... )
        >>> print(learn.log_likelihood(spinpool.Engine(), machine, [[0, 0], [1, 1]]))
        -0.93 nats, exactly
    """
    if not isinstance(machine, BoltzmannMachine):
        raise InvalidRequest(
            f"must be a BoltzmannMachine, not {type(machine).__name__}. A Run has one as `.model`, and a "
            "CentredMachine gives one from `.machine()`. "
            "An autoencoder has no likelihood; use `reconstruction_error` for one",
            field="machine",
        )
    pool, rows, rng = _ideal(pool), as_rows(data, "data", machine.shape[0]), np.random.default_rng(seed)
    weights, errors = _marginal_weights(rng, pool, machine.visible, machine.weights, machine.hidden, rows)
    log_z = log_z or log_partition(
        pool, machine, rates=rows.mean(axis=0), data=rows, steps=steps, chains=chains, seed=next_seed(rng)
    )
    error = float(np.hypot(log_z.error, np.linalg.norm(errors) / len(rows)))
    reverse = None if log_z.reverse is None else float((weights - log_z.reverse).mean())
    return LogLikelihood(weights - log_z.value, error, reverse)
