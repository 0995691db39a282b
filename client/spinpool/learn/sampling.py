"""The one thing that trainers ask of a pool."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from spinpool.model.arrays import Floats, Indices, Spins


class Samples(Protocol):
    @property
    def samples(self) -> Spins: ...


class Sampler(Protocol):
    """What training needs of its `pool`: an `Engine`, a `Client`, or an object of your own with `sample`.

    CD and PCD draw uncoupled units themselves. To have your object draw the hidden units even then, give it
    the attribute `is_named = True`.

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> class WeakCouplings:  # a device that runs only 80% of each coupling
        ...     def sample(self, h, edges, J, **settings):
        ...         return spinpool.Engine().sample(h, edges, 0.8 * J, **settings)
        >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
        >>> learn.train(WeakCouplings(), data, units=4, steps=20).ending
        'finished'
    """

    def sample(self, h: Any, edges: Any, J: Any, *args: Any, **settings: Any) -> Samples:
        """Take the arguments of `Engine.sample`, and return an object with `samples[..., num_reads, N]`."""


@dataclass(frozen=True)
class _WithSettings:
    inner: Sampler
    settings: dict[str, Any]

    def without_settings(self) -> Sampler:
        return without_settings(self.inner)

    @property
    def is_named(self) -> bool:
        settings = self.settings
        is_chosen = settings.get("sampler", "auto") != "auto" or bool(settings.get("options"))
        return is_chosen or "beta" in settings or is_named(self.inner)

    def sample(self, *terms: Any, **settings: Any) -> Samples:
        options = {**(self.settings.get("options") or {}), **(settings.get("options") or {})}
        return self.inner.sample(*terms, **self.settings | settings | {"options": options})


def with_settings(pool: Sampler, **settings: Any) -> Sampler:
    """Wrap an engine or a client so that every call of `sample` gets some settings.

    Use it to choose the sampler for a function that has no `sampler` argument. A setting that a call gives
    itself takes precedence, and the two sets of `options` are merged in the same way.

    Args:
        pool: An `Engine` or a `Client`.
        **settings: Keywords of `Engine.sample`, such as `sampler` and `options`.

    Returns:
        An object with a `sample` method, which can be given as `pool` to any function of `spinpool.learn`.

    Examples:
        >>> import spinpool
        >>> from spinpool import learn
        >>> device = learn.with_settings(spinpool.Engine(), sampler="emulator")
        >>> device.sample([0, 0], [[0, 1]], [-1], seed=0).guarantee
        'emulated'
    """
    return _WithSettings(pool, settings)


def without_settings(pool: Sampler) -> Sampler:
    """The pool under any `with_settings`, whose samples follow the Boltzmann distribution."""
    return pool.without_settings() if hasattr(pool, "without_settings") else pool


def is_named(pool: Sampler) -> bool:
    """Whether the caller chose how it samples. If not, uncoupled units can be drawn without a job."""
    return getattr(pool, "is_named", False) is True


def next_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def sample_units(
    pool: Sampler, fields: Floats, edges: Indices, couplings: Floats, num_reads: int = 1, **settings: Any
) -> Samples:
    """0/1 units `[..., reads, H]` with `p(h) ~ exp(fields . h + sum_k couplings[k] h[a_k] h[b_k])`."""
    # float32 halves a request, and its rounding is far below the sampling noise.
    h = np.negative(fields, dtype=np.float32)
    return pool.sample(h, edges, -couplings, vartype="BINARY", num_reads=num_reads, **settings)
