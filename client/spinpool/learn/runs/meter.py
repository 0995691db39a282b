"""Counts what a run asks of the pool, holds it to a budget, and carries it through the pool's restarts."""

import math
import time
from dataclasses import dataclass
from typing import Any

from spinpool.learn.sampling import Sampler, Samples, is_named, without_settings
from spinpool.model.errors import JobNotFound, NoWorker, PoolBusy, PoolUnavailable, ResultExpired

# Every call of a trainer is seeded, so asking again changes nothing but the time.
_TRANSIENT = (PoolUnavailable, PoolBusy, NoWorker, ResultExpired, JobNotFound)
_OUTAGE_SECONDS = 600


class BudgetSpent(Exception):
    """A `Meter` did not make a call, because the call would have exceeded its budget."""


@dataclass
class Usage:
    """What has been asked of a pool.

    Attributes:
        calls: The number of calls. On a pool, each is a job.
        rows: The number of problems in all those calls.
        reads: The number of samples in all those calls.
        qpu_seconds: The QPU time that they took.
        dearest_call: The most QPU seconds that one call took.
    """

    calls: int = 0
    rows: int = 0
    reads: int = 0
    qpu_seconds: float = 0.0
    dearest_call: float = 0.0


@dataclass(frozen=True)
class Budget:
    """A limit on what a training run may spend. The run stops before the job that would exceed it.

    Attributes:
        calls: The most jobs to send. By default there is no limit.
        qpu_seconds: The most QPU time to spend. The next job is assumed to cost as much as the most expensive
            one so far. By default there is no limit.

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
        >>> run = learn.train(spinpool.Engine(), data, units=4, budget=learn.Budget(calls=10))
        >>> run.ending, run.usage.calls
        ('budget spent', 10)
    """

    calls: float = math.inf
    qpu_seconds: float = math.inf

    def allows_another(self, usage: Usage) -> bool:
        """Return whether one more job fits in the budget, after `usage` has been spent."""
        spent = usage.qpu_seconds
        return (
            usage.calls < self.calls
            and spent < self.qpu_seconds
            and spent + usage.dearest_call <= self.qpu_seconds
        )


UNLIMITED = Budget()


class Meter:
    """Wraps an engine or a client, to count its calls and hold them to a budget in a loop of your own.

    Once the pool has answered, a meter also waits up to ten minutes for it to come back from an outage.

    Args:
        pool: An `Engine`, a `Client`, or any object with the same `sample` method.
        budget: The most to spend. By default there is no limit.
        usage: Earlier usage to add to. By default the counts start at 0.

    Attributes:
        usage (Usage): What has been spent so far.

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> meter = learn.Meter(spinpool.Engine())
        >>> result = meter.sample(np.zeros((3, 2)), [[0, 1]], [-1], num_reads=10)
        >>> meter.usage.calls, meter.usage.rows, meter.usage.reads
        (1, 3, 30)
    """

    def __init__(self, pool: Sampler, budget: Budget = UNLIMITED, usage: Usage | None = None) -> None:
        self._pool, self._budget, self.usage = pool, budget, usage or Usage()
        self._has_answered, self.is_named = False, is_named(pool)

    def without_settings(self) -> "Meter":
        """Return a meter that shares this budget and usage, around the pool without its `with_settings`."""
        plain = Meter(without_settings(self._pool), self._budget, self.usage)
        plain._has_answered = self._has_answered
        return plain

    def sample(self, *terms: Any, **settings: Any) -> Samples:
        """Call the pool's `sample` with the same arguments, and count the call.

        Raises:
            BudgetSpent: The call would exceed the budget, and was not made.
        """
        usage = self.usage
        if not self._budget.allows_another(usage):
            raise BudgetSpent
        result = self._sample_with_retries(*terms, **settings)
        *batch, reads, _ = result.samples.shape
        seconds = getattr(result, "timing", {}).get("qpu_access_time", 0.0)
        usage.calls += 1
        usage.rows += math.prod(batch)
        usage.reads += math.prod(batch) * reads
        usage.qpu_seconds += seconds
        usage.dearest_call = max(usage.dearest_call, seconds)
        return result

    def _sample_with_retries(self, *terms: Any, **settings: Any) -> Samples:
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while True:
            try:
                result = self._pool.sample(*terms, **settings)
            except _TRANSIENT:
                # A pool that has never worked is a mistake to report, not an outage to wait for.
                if not self._has_answered or time.monotonic() > deadline:
                    raise
                time.sleep(1)
            else:
                self._has_answered = True
                return result
