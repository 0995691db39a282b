"""`fit_ising`: maximum likelihood, by Newton's method from the maximum of the pseudolikelihood."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from spinpool.learn.inverse_ising import pseudolikelihood, stray_basins
from spinpool.learn.inverse_ising.features import PRIOR_PRECISION, Features, as_observations
from spinpool.learn.inverse_ising.fisher import MOST_FEATURES, ROWS_A_FEATURE, Fisher, trusted_share
from spinpool.learn.inverse_ising.moments import MomentSampler
from spinpool.learn.sampling import Sampler
from spinpool.model.arrays import Floats, Indices, Spins
from spinpool.model.errors import InvalidRequest, NotConverged

_MOST_ROUNDS = 60
_LAST_STEP, _LAST_EXACT_STEP = 0.6, 0.02  # its root mean square, in standard errors


@dataclass(frozen=True, eq=False)
class IsingFit:
    """The Ising model that `fit_ising` found. `pool.sample(fit.h, fit.edges, fit.J)` samples it.

    Attributes:
        h: The fields, with shape `[N]`.
        edges: The pairs of coupled spins, with shape `[E, 2]`.
        J: Their couplings, with shape `[E]`. A negative coupling makes two spins agree.
        h_error: The standard errors of `h`. They hold if the observations are independent, and come from an
            Ising model on these edges.
        J_error: The standard errors of `J`, under the same conditions.
        method: What was maximised. It is `"likelihood"`, or `"pseudolikelihood"` if the model could not be
            sampled.

    Examples:
        >>> import spinpool
        >>> from spinpool import learn
        >>> spins = [[1, 1], [-1, -1]] * 400 + [[1, -1], [-1, 1]] * 100  # they agree 80% of the time
        >>> fit = learn.fit_ising(spinpool.Engine(), spins)
        >>> print(fit.J.round(2), fit.J_error.round(2))
        [-0.69] [0.04]
    """

    h: Floats
    edges: Indices
    J: Floats
    h_error: Floats
    J_error: Floats
    method: Literal["likelihood", "pseudolikelihood"]

    def __repr__(self) -> str:
        return (
            f"<IsingFit of {len(self.h):,} spins and {len(self.J):,} edges, by maximum {self.method}; "
            "see h, edges, J, h_error and J_error>"
        )

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return confidence intervals for the fields and the couplings.

        Args:
            level: The confidence level, between 0 and 1.

        Returns:
            The lower ends and the upper ends. Each has shape `[N + E]`, with the fields first.

        Raises:
            ValueError: `level` is out of range.
        """
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, not {level}")
        values, margins = np.r_[self.h, self.J], ndtri((1 + level) / 2) * np.r_[self.h_error, self.J_error]
        return values - margins, values + margins

    def matrix(self) -> Floats:
        """Return the couplings as a symmetric matrix `[N, N]`. Halve it to give it to `sample` as `J`."""
        matrix = np.zeros((len(self.h),) * 2)
        matrix[*self.edges.T] = self.J
        return matrix + matrix.T


def _maximise_likelihood(
    rng: np.random.Generator, pool: Sampler, features: Features, spins: Spins, theta: Floats
) -> tuple[Floats, Floats]:
    """`theta`, and the standard errors of `[h, J]`."""
    sampler, target, count = MomentSampler(rng, pool, features, spins), features.means(spins), len(spins)
    step, slope, damping, tries = np.zeros(len(theta)), 0.0, 1.0, 0
    for _ in range(_MOST_ROUNDS):
        moments = sampler.at(theta)
        wanted = target + PRIOR_PRECISION / count * theta
        gradient = moments.means - wanted
        if not moments.noise and stray_basins.is_far(features, target, gradient, count):
            newton = Fisher(features, target, spins, count).solve(gradient)
            share = stray_basins.share_of_step(features, newton, gradient, moments.reads, tries)
            theta = theta + share * newton
            step, slope, tries = np.zeros(len(theta)), 0.0, tries + 1
            continue
        tries = 0
        has_overshot = step @ gradient < -slope / 2
        damping = damping / 2 if has_overshot else min(1.25 * damping, 1)
        fisher = Fisher(features, moments.means, moments.reads, count)
        newton = fisher.solve(gradient)
        share = trusted_share(newton, gradient)
        step = damping * share * newton
        theta, slope = theta + step, float(step @ gradient)
        last = _LAST_EXACT_STEP if moments.is_exact else _LAST_STEP
        if count * abs(newton @ gradient) / len(theta) <= last**2 + 2 * moments.noise:
            if moments.is_local:
                # Some reads may have strayed already, so the data is better if there is enough of it.
                has_enough = count >= ROWS_A_FEATURE * len(theta)
                near = Fisher(features, wanted, spins, count) if has_enough else fisher
                theta = stray_basins.remove(features, theta, wanted, near, count, sampler.checked_reads)
            if len(features) <= MOST_FEATURES:
                errors = fisher.standard_errors()
            else:
                errors = pseudolikelihood.standard_errors(features, spins, theta)
            return theta, errors * np.sqrt(1 + moments.noise)
    raise NotConverged(
        f"the model's means and correlations did not match the data's in {_MOST_ROUNDS} rounds"
    )


def fit_ising(
    pool: Sampler, spins: ArrayLike, edges: Any = None, seed: int | None = 0, *, sparse: bool | float = False
) -> IsingFit:
    """Find the fields and couplings under which observed spins are most likely, at beta 1.

    This is the inverse Ising problem. The fit starts from the maximum of the pseudolikelihood, which needs no
    sampler. Newton's method then matches the model's means and correlations to those of the data.

    Args:
        pool: An `Engine` or a `Client`, which samples the model. Through a device, the fit is what that
            device must be given to reproduce the data.
        spins: Independent observations of -1 and +1, with shape `[observations, N]`. For data of 0 and 1,
            give `2 * x - 1`.
        edges: The pairs of columns that may be coupled, with shape `[E, 2]`, or a networkx graph on the
            columns' numbers. The default is all pairs, for up to 2,000 spins.
        seed: Fixes the result.
        sparse: If true, only the edges that the data shows to be there are kept. Given enough data to
            find them all, about one fit in ten has a false edge. To set the bar yourself, give the number of
            standard errors by which a coupling must differ from 0.

    Returns:
        `h`, `edges` and `J`, with their standard errors.

    Raises:
        InvalidRequest: An argument is wrong. The error's `field` names it.

    Warns:
        UserWarning: The model could not be sampled, so the result is the maximum of the pseudolikelihood.
            That also tends to the true model as the data grows, but is less precise. Or `spins` looks
            transposed. Or `sparse` has missed edges, and the others have grown to make up for them.

    References:
        Besag (1975), "Statistical analysis of non-lattice data", for the pseudolikelihood.

    Examples:
        >>> import spinpool
        >>> from spinpool import learn
        >>> engine, edges = spinpool.Engine(), spinpool.graphs.chain(3)
        >>> spins = engine.sample([0, 0, 0], edges, [-0.5, 0.3], num_reads=20_000, seed=0).samples
        >>> print(learn.fit_ising(engine, spins, edges).J.round(1))
        [-0.5  0.3]
    """
    observed, pairs = as_observations(spins, edges, "spins")
    if not (isinstance(sparse, int | float | np.number | np.bool_) and 0 <= sparse < np.inf):
        raise InvalidRequest(
            f"must be true, false or a number of standard errors, not {sparse!r:.40}", field="sparse"
        )
    if sparse and len(pairs):
        threshold = -ndtri(0.05 / len(pairs)) if isinstance(sparse, bool | np.bool_) else sparse
        pairs = pseudolikelihood.significant_edges(observed, pairs, threshold)
    features = Features(observed, pairs)
    theta = pseudolikelihood.maximise(features, observed)
    method: Literal["likelihood", "pseudolikelihood"] = "likelihood"
    try:
        theta, errors = _maximise_likelihood(np.random.default_rng(seed), pool, features, observed, theta)
    except NotConverged as error:
        warnings.warn(
            f"this fit is the less precise maximum pseudolikelihood, as sampling the model failed: {error}",
            stacklevel=2,
        )
        method, errors = "pseudolikelihood", pseudolikelihood.standard_errors(features, observed, theta)
    return IsingFit(*features.terms(theta), errors[: features.size], errors[features.size :], method)
