"""Draws from a whole machine: by the pool where it can vouch for them, and otherwise by annealing here.

A large trained machine has modes that no sampler moves between in any useful time, and some of them look
nothing like its data. So the chains start from the machine's prototypes, which lie near the data.
"""

from contextlib import suppress
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import logit

from spinpool.learn.models import annealed_chains
from spinpool.learn.models.examples import Bits
from spinpool.learn.models.layer import sigmoid
from spinpool.learn.sampling import Sampler, is_named
from spinpool.model import limits
from spinpool.model.arrays import Floats, Spins
from spinpool.model.errors import InvalidRequest, NotConverged
from spinpool.model.problem import check_size
from spinpool.model.result import is_boltzmann, verdict

if TYPE_CHECKING:
    from spinpool.learn.models.machine import BoltzmannMachine

_FEW_WEIGHTS, _FEW_FOR_A_UNIT = 2**14, 18  # with either, the pool may well sample exactly or converge
_POOL_WORK, _FEWEST_POOL_SWEEPS = 2**25, 1024  # couplings times sweeps
_ANNEALING_SWEEPS, _SETTLING_SWEEPS = 300, 700
_CHAINS_AT_ONCE = 256
_UNSET: dict[str, list[Any]] = {"sampler": ["auto"], "options": [None, {}]}
_APPROXIMATE = (
    f"They come from independent chains, each run for {_ANNEALING_SWEEPS + _SETTLING_SWEEPS:,} sweeps from "
    "near {}. Trust them to show what the machine has learnt, but not for how often each kind of example "
    "occurs: the chains were not shown to converge, and may miss some of the machine's basins."
)


class Draws(tuple[Spins, Spins]):
    """Samples of a Boltzmann machine, as the pair `(visible, hidden)`, and what they can be trusted for.

    Attributes:
        guarantee: `"approximate"` if they were annealed in this process. Otherwise it is the `guarantee` of
            the pool's `Result`, or `"unknown"` if a sampler of your own gave none.
        verdict: What that means, in plain words.
        is_boltzmann: Whether they are exact, or from chains that converged.

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
        >>> engine = spinpool.Engine()
        >>> machine = learn.train(engine, data, method="pcd", units=4, hidden="none", steps=300).model
        >>> draws = machine.sample(engine, num_reads=8, seed=0)
        >>> draws.visible.shape, draws.guarantee
        ((8, 4), 'exact')
    """

    guarantee: str
    verdict: str
    is_boltzmann: bool

    @classmethod
    def of(
        cls, units: Spins, num_visible: int, guarantee: str, verdict: str, is_boltzmann: bool = False
    ) -> Self:
        """Split samples of all the units, with the visible ones first, into the two layers."""
        draws = cls((units[..., :num_visible], units[..., num_visible:]))
        draws.guarantee, draws.verdict, draws.is_boltzmann = guarantee, verdict, is_boltzmann
        return draws

    @property
    def visible(self) -> Spins:
        """The visible units, as 0 and 1 with shape `[num_reads, V]`."""
        return self[0]

    @property
    def hidden(self) -> Spins:
        """The hidden units, as 0 and 1 with shape `[num_reads, H]`."""
        return self[1]

    def __repr__(self) -> str:
        reads, units = self.visible.shape[-2:]
        shape = f"{units:,} visible and {self.hidden.shape[-1]:,} hidden units"
        return f"<Draws: {reads:,} sample{'s' * (reads != 1)} of {shape}. {self.verdict}>"


def _has_defaults(pool: Sampler, settings: dict[str, Any]) -> bool:
    """Whether the caller left it to spinpool how to sample."""
    beta = settings.get("beta", 1)
    others = {name for name, value in settings.items() if name not in ("seed", "timeout", "beta")}
    is_auto = all(settings[name] in _UNSET.get(name, ()) for name in others)
    return is_auto and isinstance(beta, Real) and 0 <= float(beta) < np.inf and not is_named(pool)


def is_annealed(machine: "BoltzmannMachine", pool: Sampler, settings: dict[str, Any]) -> bool:
    """Whether the pool is not even tried."""
    is_large = machine.weights.size > max(_FEW_WEIGHTS, _FEW_FOR_A_UNIT * max(machine.shape))
    return is_large and _has_defaults(pool, settings)


def _starts(machine: "BoltzmannMachine") -> Floats:
    """Log odds `[K, V]`. A machine with no prototypes starts as if its other units were half on."""
    rates = machine.prototypes
    if not len(rates):
        within = machine.visible.pulls(np.full((1, machine.shape[0]), 0.5))
        rates = sigmoid(machine.visible_fields(np.full((1, machine.shape[1]), 0.5)) + within)
    return logit(rates.clip(0.01, 0.99))


def _check_reads(num_reads: int, rows: int, machine: "BoltzmannMachine") -> None:
    if not isinstance(num_reads, Integral) or num_reads < 1:
        raise InvalidRequest(f"must be a whole number of at least 1, not {num_reads!r}", field="num_reads")
    check_size(rows * num_reads * sum(machine.shape), limits.MAX_RESULT_SPINS, "samples x units", "num_reads")


def _run_chains(rng: np.random.Generator, machine: "BoltzmannMachine", starts: Floats, beta: float) -> Spins:
    """All the units of one chain for each row of `starts`."""
    base = np.hstack([starts, np.zeros((len(starts), machine.shape[1]))])
    chains = annealed_chains.Chains(rng, machine.in_float32(), base, len(base), beta)
    chains.walk(
        min(sweep / _ANNEALING_SWEEPS, 1) for sweep in range(1, _ANNEALING_SWEEPS + _SETTLING_SWEEPS + 1)
    )
    return chains.states.astype(np.int8)


def _batches(count: int) -> list[np.ndarray]:
    return np.array_split(np.arange(count), -(-count // _CHAINS_AT_ONCE))


def _from_pool(machine: "BoltzmannMachine", pool: Sampler, num_reads: int, settings: dict[str, Any]) -> Draws:
    result: Any = pool.sample(*machine.qubo(), vartype="BINARY", num_reads=num_reads, **settings)
    if guarantee := getattr(result, "guarantee", None):
        trust = verdict(guarantee, result.diagnostics), is_boltzmann(guarantee, result.diagnostics)
        return Draws.of(result.samples, machine.shape[0], guarantee, *trust)
    return Draws.of(
        result.samples,
        machine.shape[0],
        "unknown",
        "Their sampler does not say what they can be trusted for.",
    )


def sample(machine: "BoltzmannMachine", pool: Sampler, num_reads: int, settings: dict[str, Any]) -> Draws:
    if not _has_defaults(pool, settings):
        return _from_pool(machine, pool, num_reads, settings)
    if not is_annealed(machine, pool, settings):
        couplings = machine.weights.size + len(machine.edges) + len(machine.visible_edges)
        budget = {"max_sweeps": max(_POOL_WORK // max(couplings, 2**9), _FEWEST_POOL_SWEEPS)}
        with suppress(NotConverged):
            return _from_pool(machine, pool, num_reads, settings | {"options": budget})
    return anneal(machine, num_reads, settings.get("seed"), settings.get("beta", 1))


def anneal(machine: "BoltzmannMachine", num_reads: int, seed: int | None, beta: float = 1) -> Draws:
    """Approximate draws, which take no job."""
    _check_reads(num_reads, 1, machine)
    rng, starts = np.random.default_rng(seed), _starts(machine)
    # In turns, so that every prototype has its share; then shuffled, so that any few draws are a fair few.
    turns = rng.permutation(np.resize(rng.permutation(len(starts)), num_reads))
    units = [_run_chains(rng, machine, starts[turns[rows]], beta) for rows in _batches(num_reads)]
    origin = "its training data" if len(machine.prototypes) else "its mean image"
    return Draws.of(np.concatenate(units), machine.shape[0], "approximate", _APPROXIMATE.format(origin))


def complete(
    rng: np.random.Generator,
    machine: "BoltzmannMachine",
    rows: Bits,
    known: np.ndarray,
    num_reads: int,
    beta: float,
) -> Spins:
    """`[examples, num_reads, V]` by annealing, each from a prototype that suits its `known` units."""
    _check_reads(num_reads, len(rows), machine)
    starts, known, parts = _starts(machine), np.broadcast_to(known, rows.shape), []
    for chains in _batches(len(rows) * num_reads):
        given, is_held = rows[chains // num_reads], known[chains // num_reads]
        fits = (given * is_held) @ starts.T - is_held @ np.logaddexp(0, starts).T
        chosen = starts[(fits + rng.gumbel(size=fits.shape)).argmax(axis=1)]
        held = np.where(given, np.inf, -np.inf)
        parts.append(_run_chains(rng, machine, np.where(is_held, held, chosen), beta)[:, : rows.shape[1]])
    return np.concatenate(parts).reshape(len(rows), num_reads, -1)
