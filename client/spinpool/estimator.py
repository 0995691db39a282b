"""A Boltzmann machine as a scikit-learn transformer."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from spinpool import learn
from spinpool.learn.models.ais import Estimate
from spinpool.learn.models.examples import Bits, as_rows
from spinpool.learn.models.layer import sigmoid
from spinpool.learn.runs.training import require_not_cut_short
from spinpool.model.array_like import refuse_masked
from spinpool.model.arrays import Floats
from spinpool.model.errors import InvalidRequest
from spinpool.sdk.fallback import pool_or_engine

_ROWS_PER_JOB = 256
_FEATURE_READS = 256
_default_pool = cache(pool_or_engine)


@dataclass
class _Normaliser:
    """ln Z is costly, so it is worked out when it is first needed."""

    rates: Floats
    seed: int
    log_z: Estimate | None = None


class BoltzmannEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Like `BernoulliRBM`, with coupled units and any of spinpool's samplers and trainers.

    Values above `binarize` count as 1; with None they must be 0 or 1. `pool` is a `Client` or an `Engine`:
    by default the pool that `spinpool.Client()` finds or, if you have none, an `Engine`. The rest are those
    of `spinpool.learn.train`.
    After `fit`, `model_` is the machine and `components_` its weights `[hidden, features]`.
    """

    def __init__(
        self,
        n_components: int = 128,
        *,
        hidden: Any = "chain",
        visible: Any = "none",
        method: str = "pcd",
        task: str = "denoise",
        steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        binarize: float | None = 0.5,
        pool: learn.Sampler | None = None,
        sampler: str = "auto",
        options: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.hidden, self.visible = n_components, hidden, visible
        self.method, self.task = method, task
        self.steps, self.batch_size, self.learning_rate = steps, batch_size, learning_rate
        self.binarize, self.random_state = binarize, random_state
        self.pool, self.sampler, self.options = pool, sampler, options

    @property
    def _pool(self) -> Any:
        return self.pool or _default_pool()

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _bits(self, X: ArrayLike, *, reset: bool = False) -> Bits:
        if not reset:
            check_is_fitted(self)
        refuse_masked(X, "X")
        values = validate_data(self, X, reset=reset)
        return as_rows(values if self.binarize is None else values > self.binarize, "X")

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        rows, seed = self._bits(X, reset=True), int(check_random_state(self.random_state).randint(2**31))
        if not rows.any() and np.ptp(validate_data(self, X, reset=False)) and min(rows.shape) > 1:
            raise InvalidRequest(f"{self.binarize} turns every value into 0", field="binarize")
        if rows.all():  # scikit-learn's own checks fit such data, so it cannot be refused
            warnings.warn(f"with binarize={self.binarize}, every value is 1", stacklevel=2)
        recipe: dict[str, Any] = {"method": self.method, "task": self.task, "seed": seed, "validation": 0}
        recipe |= {"units": self.n_components, "hidden": self.hidden, "visible": self.visible}
        recipe |= {"steps": self.steps, "batch": self.batch_size, "rate": self.learning_rate}
        run = learn.train(self._pool, rows, sampler=self.sampler, options=self.options, **recipe)
        require_not_cut_short(run)
        assert isinstance(run.model, learn.BoltzmannMachine)
        self.model_, self.components_, self.losses_ = run.model, run.model.W.T, run.losses
        self._normaliser = _Normaliser(rows.mean(axis=0), seed)
        return self

    def _features(self, rows: Bits) -> Floats:
        model = self.model_
        if self.sampler not in ("emulator", "qpu"):
            fields = model.hidden_fields(rows)
            if not model.hidden.is_coupled:
                return sigmoid(fields)
            if exact := model.hidden.sample_exactly(self._pool, fields, marginals=True):
                return np.asarray(exact.marginals)
        device = learn.with_settings(self._pool, sampler=self.sampler, options=self.options or {})
        reads = model.sample_hidden(device, rows, num_reads=_FEATURE_READS, seed=self._normaliser.seed)
        return reads.mean(axis=1)

    def transform(self, X: ArrayLike) -> Floats:
        """`p(h = 1 | v)`: exact, or on a device or a wide graph the mean of 256 reads."""
        rows = self._bits(X)
        return np.concatenate(
            [self._features(rows[n : n + _ROWS_PER_JOB]) for n in range(0, len(rows), _ROWS_PER_JOB)]
        )

    def score_samples(self, X: ArrayLike) -> Floats:
        """Each row's log-likelihood in nats. (`BernoulliRBM` gives a pseudo-likelihood instead.)"""
        rows, known = self._bits(X), self._normaliser
        known.log_z = known.log_z or learn.log_partition(
            self._pool, self.model_, rates=known.rates, seed=known.seed
        )
        return learn.log_likelihood(self._pool, self.model_, rows, log_z=known.log_z, seed=known.seed).values

    def score(self, X: ArrayLike, y: object = None) -> float:
        return float(self.score_samples(X).mean())
