"""`fit_ising`: maximum likelihood, by Newton's method from the maximum of the pseudolikelihood."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from spinpool.learn.inverse_ising import pseudolikelihood, stray_basins
from spinpool.learn.inverse_ising.features import PRIOR_PRECISION, Features, as_edges, as_spins
from spinpool.learn.inverse_ising.fisher import MOST_FEATURES, ROWS_A_FEATURE, Fisher, trusted_share
from spinpool.learn.inverse_ising.moments import MomentSampler
from spinpool.learn.sampling import Sampler
from spinpool.model.arrays import Floats, Indices, Spins
from spinpool.model.errors import InvalidRequest, NotConverged

_MOST_ROUNDS = 60
_LAST_STEP, _LAST_EXACT_STEP = 0.6, 0.02  # its root mean square, in standard errors


@dataclass(frozen=True, eq=False)
class IsingFit:
    """The model `p(s) ~ exp(-h.s - sum_k J[k] s[a_k] s[b_k])`, as `pool.sample(h, edges, J)` takes it.

    Attributes:
        h: The fields, `[N]`.
        edges: The pairs `(a_k, b_k)`, `[E, 2]`.
        J: Their couplings, `[E]`.
        h_error, J_error: Standard errors, for independent observations of a model on these edges.
        method: What was maximised. It is the pseudolikelihood only if the pool could not sample the model.
    """

    h: Floats
    edges: Indices
    J: Floats
    h_error: Floats
    J_error: Floats
    method: Literal["likelihood", "pseudolikelihood"]

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The lower and the upper ends of the confidence intervals of `[h, J]`."""
        if not 0 < level < 1:
            raise ValueError(f"level must be between 0 and 1, not {level}")
        values, margins = np.r_[self.h, self.J], ndtri((1 + level) / 2) * np.r_[self.h_error, self.J_error]
        return values - margins, values + margins

    def matrix(self) -> Floats:
        """The couplings as a symmetric `[N, N]` matrix. Halve it to give it to `pool.sample` as `J`."""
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
    raise NotConverged(f"its moments did not settle on the data's in {_MOST_ROUNDS} rounds")


def fit_ising(
    pool: Sampler, spins: ArrayLike, edges: Any = None, seed: int | None = 0, *, sparse: bool | float = False
) -> IsingFit:
    """The fields and couplings under which the observed spins are likeliest, at beta 1.

    Args:
        pool: Samples the model. Through a device, the fit is what that device must be given.
        spins: Independent observations, `[count, N]`, of -1 and +1.
        edges: The pairs of columns that may be coupled, `[E, 2]`, or a networkx graph on the columns'
            numbers. None means all pairs.
        seed: Fixes the result.
        sparse: Keeps only the edges that the data shows to be there, and fits those with no penalty. A number
            is how many standard errors a coupling must stand from 0. With True, about one fit in ten has a
            false edge.

    Returns:
        `h`, `edges` and `J`, with their standard errors. If the pool cannot sample the model, they are those
        of the maximum pseudolikelihood, which is consistent too but less precise; `method` and a warning say
        so.

    Raises:
        InvalidRequest: An argument is wrong. Its `field` says which.
    """
    observed = as_spins(spins, "spins")
    pairs = as_edges(edges, observed.shape[1])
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
            f"this is the maximum pseudolikelihood, as sampling the model failed: {error}", stacklevel=2
        )
        method, errors = "pseudolikelihood", pseudolikelihood.standard_errors(features, observed, theta)
    return IsingFit(*features.terms(theta), errors[: features.size], errors[features.size :], method)
