"""neal's `SimulatedAnnealingSampler`, on spinpool's kernels."""

import inspect
import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from numbers import Integral
from time import perf_counter_ns
from typing import Any

import dimod
import numpy as np

import spinpool
from spinpool.model import limits
from spinpool.model.arrays import Floats, Spins
from spinpool.model.result import Result
from spinpool.ocean.models import Model, require_bqm

_SCHEDULE_TYPES = ("linear", "geometric", "custom")
_DEFAULT_SWEEPS = 1000
_EXCITATION = 0.01  # the chance that the last sweep raises the energy, at the default range
_BLOCK = 64  # reads that the kernels make together
_WORK_BETWEEN_INTERRUPTS = 1e9  # updates of a spin or of three edges: a fifth of a second


def _beta_range(model: Model) -> list[float]:
    sizes, ends, couplings = np.abs(model.h), model.edges.T, np.abs(model.J)
    smallest = min(sizes[sizes > 0].min(initial=math.inf), couplings[couplings > 0].min(initial=math.inf))
    if smallest == math.inf:
        warnings.warn(
            "All bqm biases are zero, so every state has the same energy. The range of beta is set to "
            "[0.1, 1], and Metropolis updates will only flip every spin in turn.",
            stacklevel=3,
        )
        return [0.1, 1]
    largest_field = (sizes + sum(np.bincount(end, couplings, len(sizes)) for end in ends)).max()
    weakest = np.union1d(np.flatnonzero(sizes == smallest), ends[:, couplings == smallest])
    return [math.log(2) / (2 * largest_field), math.log(len(weakest) / _EXCITATION) / (2 * smallest)]


def default_beta_range(bqm: dimod.BQM) -> list[float]:
    """Return the range of beta that `SimulatedAnnealingSampler` uses by default, which is also neal's.

    Args:
        bqm: The model to be annealed.

    Returns:
        The list `[hot, cold]`. At the first beta, any spin flips at least half of the time. At the second,
        about one sweep in a hundred raises the energy by flipping one of the most weakly held spins.

    Examples:
        >>> import dimod
        >>> from spinpool.ocean import default_beta_range
        >>> bqm = dimod.BQM.from_ising({}, {("a", "b"): 1})
        >>> print("{:.2f} to {:.2f}".format(*default_beta_range(bqm)))
        0.35 to 2.65
    """
    return _beta_range(Model.of(bqm.change_vartype("SPIN", inplace=False)))


def _whole(value: Any, name: str, lowest: int, end: float = math.inf) -> int:
    if not isinstance(value, Integral):
        raise TypeError(f"{name!r} must be an integer, not {value!r}")
    if not lowest <= int(value) < end:
        raise ValueError(
            f"{name!r} must be at least {lowest}{f' and below {end}' * (end < math.inf)}, not {value}"
        )
    return int(value)


def _betas(values: Any, name: str) -> Floats:
    """Infinity, which asks for a descent, becomes the largest number that a job may hold."""
    try:
        betas = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name!r} must be a sequence of numbers") from None
    if betas.ndim != 1 or not len(betas) or not (betas >= 0).all():
        raise ValueError(f"{name!r} must be a sequence of numbers, none of them negative")
    return np.minimum(betas, limits.MAX_MAGNITUDE)


def _custom_schedule(schedule: Any, beta_range: Any, num_sweeps: Any, per_beta: int) -> dict[str, Any]:
    if schedule is None:
        raise ValueError("'beta_schedule' is required where 'beta_schedule_type' is 'custom'")
    betas = _betas(schedule, "beta_schedule")
    if num_sweeps not in (None, len(betas) * per_beta):
        raise ValueError(f"'num_sweeps' must be None or {len(betas) * per_beta}, to match 'beta_schedule'")
    if beta_range is not None and (_betas(beta_range, "beta_range")[[0, -1]] != betas[[0, -1]]).any():
        raise ValueError("'beta_range' must be None, or the two ends of 'beta_schedule'")
    return {"beta_schedule": betas}


def _interpolated_schedule(kind: Any, beta_range: Any, num_sweeps: Any) -> dict[str, Any]:
    if kind not in _SCHEDULE_TYPES:
        raise ValueError(f"'beta_schedule_type' must be one of {_SCHEDULE_TYPES}, not {kind!r}")
    sweeps = _DEFAULT_SWEEPS if num_sweeps is None else _whole(num_sweeps, "num_sweeps", 0)
    if len(ends := _betas(beta_range, "beta_range")) != 2:
        raise ValueError("'beta_range' must be two numbers: the first beta and the last")
    if not sweeps:
        return {"beta_schedule": np.zeros(0)}
    return {"beta_range": ends, "beta_schedule_type": kind, "num_sweeps": sweeps}


def _in_order(labels: Iterable[Hashable]) -> list[Hashable]:
    """As a sample set has them, which is the order that neal updates them in."""
    listed: list[Any] = list(labels)
    try:
        return sorted(listed)
    except TypeError:
        return listed


def _terms(model: Model) -> dict[str, Any]:
    """A dense model goes as a matrix, which spares the engine sorting its edges."""
    size = len(model.h)
    if len(model.J) <= max(size * size / 8, 30 * size):
        return {"h": model.h, "edges": model.edges, "J": model.J, "offset": model.offset}
    matrix = np.zeros((size, size))
    matrix[*model.edges.T] = model.J
    return {"h": model.h, "J": matrix, "offset": model.offset}


def _first_interruption(function: Callable[[], object], reads: int) -> int | None:
    """The number of reads after which it says to stop, if it does."""
    for count in range(1, reads + 1):
        try:
            if function():
                return count
        except Exception:  # as in neal, an error means stop
            return count
    return None


class SimulatedAnnealingSampler(dimod.Sampler, dimod.Initialized):
    """Simulated annealing, as a drop-in replacement for the class of this name in neal and `dwave.samplers`.

    It has the same arguments and defaults. A seed fixes the samples, but they differ from those that neal
    draws for that seed. Annealing finds low energies, and does not give Boltzmann samples: for those, use
    `PoolSampler`. Like every dimod sampler, it also has `sample_ising` and `sample_qubo`.

    Args:
        pool: An `Engine` or a `Client`. The default is a new `Engine`.

    Examples:
        >>> from spinpool.ocean import SimulatedAnnealingSampler
        >>> triangle = {("a", "b"): 1, ("b", "c"): 1, ("a", "c"): 1}
        >>> print(SimulatedAnnealingSampler().sample_ising({}, triangle, num_reads=10, seed=0).first.energy)
        -1.0
    """

    parameters: Any = None
    properties: Any = None

    def __init__(self, pool: Any = None) -> None:
        self.pool: Any = pool or spinpool.Engine()
        names = list(inspect.signature(self.sample).parameters)[1:-1]
        self.parameters = {name: [] for name in names} | {"beta_schedule_type": ["beta_schedule_options"]}
        self.properties = {"beta_schedule_options": _SCHEDULE_TYPES}

    def _batches(
        self,
        model: Model,
        options: dict[str, Any],
        starts: Spins | None,
        reads: int,
        seed: int,
        is_watched: bool,
    ) -> Iterator[Result]:
        size = max(len(model.h), 1)
        step = min(limits.MAX_READS, limits.MAX_RESULT_SPINS // size)
        if is_watched:
            sweeps = (
                options.get("num_sweeps") or len(options["beta_schedule"]) * options["num_sweeps_per_beta"]
            )
            blocks = _WORK_BETWEEN_INTERRUPTS // (_BLOCK * (size + len(model.J) / 3) * (sweeps + 1))
            step = min(step, _BLOCK * max(int(blocks), 1))
        terms = _terms(model)
        for first in range(0, reads, step):
            given = {} if starts is None else {"initial_states": starts[first : first + step]}
            settings = {"num_reads": min(step, reads - first), "seed": seed + (first << 31)}
            yield self.pool.sample(**terms, **settings, sampler="anneal", options=options | given)

    def sample(
        self,
        bqm: dimod.BQM,
        beta_range: Sequence[float] | None = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str = "geometric",
        seed: int | None = None,
        interrupt_function: Callable[[], object] | None = None,
        beta_schedule: Sequence[float] | np.ndarray | None = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        randomize_order: bool = False,
        proposal_acceptance_criteria: str = "Metropolis",
        **kwargs: Any,
    ) -> dimod.SampleSet:
        """Anneal a model once for each read.

        Args:
            bqm: The binary quadratic model.
            beta_range: The first and the last beta. The default is `default_beta_range(bqm)`.
            num_reads: How many times to anneal. The default is once for each initial state, or else once.
            num_sweeps: The number of sweeps in each anneal, 1,000 by default. A sweep is as many updates as
                there are variables.
            num_sweeps_per_beta: The number of sweeps at each beta. It must divide `num_sweeps`.
            beta_schedule_type: How the betas are spaced over the range: `"geometric"` or `"linear"`. Give
                `"custom"` to use `beta_schedule`.
            seed: A number from 0 to 2**31 - 1 that fixes the samples.
            interrupt_function: A function that is called after each read. If it returns true or raises an
                error, the reads so far are returned. Reads are made in batches, so the calls come in bursts.
            beta_schedule: Every beta of a custom schedule, in order.
            initial_states: The states to start from, in either vartype and any form that `dimod.as_samples`
                takes. By default they are random.
            initial_states_generator: What to do if there are fewer initial states than reads. `"random"` adds
                random ones, `"tile"` repeats them, and `"none"` raises an error.
            randomize_order: If true, each update picks a variable at random. Otherwise the variables are
                updated in the order of their labels.
            proposal_acceptance_criteria: The rule for flipping a spin: `"Metropolis"` or `"Gibbs"`.
            **kwargs: Ignored, with a warning.

        Returns:
            A sample set with a row for each read. Its `info` has `beta_range`, `beta_schedule_type`, and
            `timing` in nanoseconds.

        Raises:
            TypeError: An argument has the wrong type.
            ValueError: An argument is out of range, or a bias is not finite.
        """
        started = perf_counter_ns()
        require_bqm(bqm, type(self).__name__)
        self.remove_unknown_kwargs(**kwargs)
        seed = _whole(np.random.randint(2**31) if seed is None else seed, "seed", 0, 2**31)
        spin = bqm if bqm.vartype is dimod.SPIN else bqm.change_vartype(dimod.SPIN, inplace=False)
        if initial_states is None and initial_states_generator == "random":
            reads, starts = _whole(1 if num_reads is None else num_reads, "num_reads", 1), None
            labels = _in_order(spin.variables)
        else:
            parsed = self.parse_initial_states(
                spin, initial_states, initial_states_generator, num_reads, seed
            )
            reads, labels = int(parsed.num_reads), parsed.initial_states.variables
            starts = parsed.initial_states.record.sample.astype(np.int8)
        if interrupt_function and not callable(interrupt_function):
            raise TypeError("'interrupt_function' must be callable")

        model, per_beta = Model.of(spin, labels), _whole(num_sweeps_per_beta, "num_sweeps_per_beta", 1)
        if beta_schedule_type == "custom":
            options = _custom_schedule(beta_schedule, beta_range, num_sweeps, per_beta)
        elif beta_schedule is not None:
            raise ValueError("'beta_schedule' must be None unless 'beta_schedule_type' is 'custom'")
        else:
            beta_range = _beta_range(model) if beta_range is None else beta_range
            options = _interpolated_schedule(beta_schedule_type, beta_range, num_sweeps)
        options |= {
            "num_sweeps_per_beta": per_beta,
            "randomize_order": bool(randomize_order),
            "proposal_acceptance_criteria": str(proposal_acceptance_criteria).capitalize(),
        }

        prepared, samples, energies = perf_counter_ns(), [], []
        for result in self._batches(model, options, starts, reads, seed, bool(interrupt_function)):
            end = (
                _first_interruption(interrupt_function, len(result.energies)) if interrupt_function else None
            )
            samples.append(result.samples[:end])
            energies.append(result.energies[:end])
            if end:
                break

        sampled, states = perf_counter_ns(), np.concatenate(samples)
        sample_set = dimod.SampleSet.from_samples(
            (states if spin is bqm else (states > 0).view(np.int8), labels),
            bqm.vartype,
            np.concatenate(energies),
            {"beta_range": beta_range, "beta_schedule_type": beta_schedule_type},
            sort_labels=False,
        )
        sample_set.info["timing"] = {
            "preprocessing_ns": prepared - started,
            "sampling_ns": sampled - prepared,
            "postprocessing_ns": perf_counter_ns() - sampled,
        }
        return sample_set


Neal = SimulatedAnnealingSampler
"""Another name for `SimulatedAnnealingSampler`, as in neal."""
