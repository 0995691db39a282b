"""A Boltzmann machine as a scikit-learn transformer."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from spinpool import learn
from spinpool.learn.models.ais import Estimate
from spinpool.learn.models.examples import Examples, as_bits, as_dense, as_examples
from spinpool.learn.models.layer import sigmoid
from spinpool.learn.models.prototypes import find_prototypes
from spinpool.learn.runs import online
from spinpool.learn.runs.run import require_not_cut_short
from spinpool.learn.sampling import sample_units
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
    """A Boltzmann machine as a scikit-learn transformer, which turns binary data into learnt features.

    It is used like scikit-learn's `BernoulliRBM`. Unlike that, it can couple the units within a layer, can
    train through any of spinpool's samplers, and scores data by its true log-likelihood.
    `spinpool.learn.train` does the training, and an argument that is None takes the default that it has
    there.

    Args:
        n_components: The number of hidden units.
        hidden: The graph of couplings between the hidden units, as in `learn.train`. `"none"` gives a
            restricted Boltzmann machine.
        visible: The graph of couplings between the visible units.
        method: The training method, as in `learn.train`.
        task: `"denoise"` or `"blackout"`, for the methods that learn to repair corrupted examples.
        steps: The number of training steps.
        batch_size: The number of examples in each step.
        learning_rate: The learning rate, which `learn.train` calls `rate`.
        k: For CD and PCD, the number of sweeps in each step.
        weight_decay: Each step shrinks the weights by this fraction times the learning rate.
        l1_decay: For PCD, each step moves every weight towards 0 by this times the learning rate.
        binarize: Values above this count as 1, and the rest as 0. With None, the values must be 0 or 1, or
            all -1 or +1, or probabilities.
        pool: An `Engine` or a `Client`. The default is your pool if you have one, and otherwise an `Engine`.
        sampler: The name of the sampler to train through.
        options: That sampler's options.
        random_state: An integer or a `numpy.random.RandomState` that fixes the result.

    Attributes:
        model_ (learn.BoltzmannMachine): The trained machine.
        components_ (numpy.ndarray): Its weights, with shape `[n_components, features]`.
        losses_ (numpy.ndarray): The training loss of each step.

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool.estimator import BoltzmannEstimator
        >>> X = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
        >>> rbm = BoltzmannEstimator(3, hidden="none", steps=100, pool=spinpool.Engine(), random_state=0)
        >>> rbm.fit(X).transform(X).shape
        (100, 3)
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
        k: int | None = None,
        weight_decay: float | None = None,
        l1_decay: float | None = None,
        binarize: float | None = 0.5,
        pool: learn.Sampler | None = None,
        sampler: str = "auto",
        options: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.hidden, self.visible = n_components, hidden, visible
        self.method, self.task = method, task
        self.steps, self.batch_size, self.learning_rate = steps, batch_size, learning_rate
        self.k, self.weight_decay, self.l1_decay = k, weight_decay, l1_decay
        self.binarize, self.random_state = binarize, random_state
        self.pool, self.sampler, self.options = pool, sampler, options

    @property
    def _pool(self) -> Any:
        return self.pool or _default_pool()

    @property
    def _device(self) -> learn.Sampler:
        return learn.with_settings(self._pool, sampler=self.sampler, options=self.options or {})

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _values(self, X: ArrayLike, *, reset: bool = False) -> Any:
        if not reset:
            check_is_fitted(self)
        refuse_masked(X, "X")
        return validate_data(self, X, reset=reset, accept_sparse="csr")

    def _examples(self, values: Any) -> Examples:
        return as_examples(values if self.binarize is None else values > self.binarize, "X")

    def _recipe(self, seed: int) -> dict[str, Any]:
        recipe: dict[str, Any] = {"method": self.method, "task": self.task, "seed": seed, "validation": 0}
        recipe |= {"units": self.n_components, "hidden": self.hidden, "visible": self.visible}
        recipe |= {"steps": self.steps, "batch": self.batch_size, "rate": self.learning_rate}
        return recipe | {"k": self.k, "weight_decay": self.weight_decay, "l1_decay": self.l1_decay}

    def _new_seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))

    def _keep(self, model: Any, stream: online.Stream, seed: int) -> Self:
        self.model_, self.components_, self.losses_ = model, model.W.T, stream.losses
        self._stream, self._method = stream, self.method
        self._normaliser = _Normaliser(model.prototypes.mean(axis=0), seed)
        return self

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train a new machine.

        Args:
            X: The examples, as a dense or sparse matrix of shape `[examples, features]`.
            y: Ignored.

        Returns:
            This estimator.

        Raises:
            ValueError: The data or a setting is wrong, or `binarize` turns every value into 0.
        """
        rows, seed = self._examples(values := self._values(X, reset=True)), self._new_seed()
        if not rows.max() and values.min() < values.max() and min(rows.shape) > 1:
            raise InvalidRequest(f"{self.binarize} turns every value into 0", field="binarize")
        if rows.min() == 1:  # scikit-learn's own checks fit such data, so it cannot be refused
            warnings.warn(f"with binarize={self.binarize}, every value is 1", stacklevel=2)
        run = learn.train(self._pool, rows, sampler=self.sampler, options=self.options, **self._recipe(seed))
        require_not_cut_short(run)
        return self._keep(run.model, online.Stream(run.state, run.losses, rows.shape[0]), seed)

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Make one pass over `X` in minibatches, continuing from any earlier `fit` or `partial_fit`.

        Args:
            X: A random share of the data, with shape `[examples, features]`.
            y: Ignored.

        Returns:
            This estimator.

        Raises:
            ValueError: `method` has changed since training began, or needs `fit` to be called first.
        """
        is_first = not hasattr(self, "model_")
        rows = self._examples(self._values(X, reset=is_first))
        seed = self._new_seed() if is_first else self._normaliser.seed
        recipe = learn.Recipe.for_start(self._recipe(seed), None)
        if is_first and recipe.trainer.pretrainer:
            raise InvalidRequest(f"{self.method} needs trained weights, so call fit first", field="method")
        if not is_first and self.method != self._method:
            raise InvalidRequest(
                f"was {self._method}; to train by another method, call fit to start again", field="method"
            )
        stream = online.feed(
            self._device, online.begin(recipe, rows) if is_first else self._stream, recipe, rows
        )
        model = stream.state.model
        prototypes = find_prototypes(np.random.default_rng(seed), rows, model.parts.W.size)
        if not is_first and len(self.model_.prototypes) > len(prototypes):  # these rows are too few
            prototypes = self.model_.prototypes
        return self._keep(model.finished(prototypes), stream, seed)

    def _features(self, rows: Examples) -> Floats:
        model, fields = self.model_, self.model_.hidden_fields(as_dense(rows))
        if self.sampler not in ("emulator", "qpu"):
            if not model.hidden.is_coupled:
                return sigmoid(fields)
            if exact := model.hidden.sample_exactly(self._pool, fields, marginals=True):
                return np.asarray(exact.marginals)
        terms = fields, model.edges, model.couplings
        return sample_units(self._device, *terms, _FEATURE_READS, seed=self._normaliser.seed).samples.mean(
            axis=1
        )

    def transform(self, X: ArrayLike) -> Floats:
        """Return the probability that each hidden unit is 1, given each example.

        The probabilities are exact, unless the sampler is a device or the hidden units are too densely
        coupled. They are then the means of 256 samples.

        Args:
            X: The examples, with shape `[examples, features]`.

        Returns:
            An array of shape `[examples, n_components]`.
        """
        rows = self._examples(self._values(X))
        return np.concatenate(
            [self._features(rows[some]) for some in gen_batches(rows.shape[0], _ROWS_PER_JOB)]
        )

    def score_samples(self, X: ArrayLike) -> Floats:
        """Return the log-likelihood of each example. `BernoulliRBM` gives a pseudo-likelihood instead.

        The first call works out ln Z, which for a large machine is an estimate and takes a while. An example
        of probabilities is scored by one random 0/1 draw from them.

        Args:
            X: The examples, with shape `[examples, features]`.

        Returns:
            Natural logarithms, with shape `[examples]`.
        """
        examples, known = self._examples(self._values(X)), self._normaliser
        rows = as_bits(np.random.default_rng(known.seed), examples)
        known.log_z = known.log_z or learn.log_partition(
            self._pool, self.model_, rates=known.rates, seed=known.seed
        )
        return learn.log_likelihood(self._pool, self.model_, rows, log_z=known.log_z, seed=known.seed).values

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the mean log-likelihood of the examples in `X`. Higher is better, and `y` is ignored."""
        return float(self.score_samples(X).mean())
