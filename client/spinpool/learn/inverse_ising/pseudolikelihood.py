"""Maximum pseudolikelihood (Besag 1975), which needs no sampler: a fit's start, and its choice of edges."""

import warnings

import numpy as np
from scipy.optimize import Bounds, minimize

from spinpool.learn.inverse_ising.features import PRIOR_PRECISION, Features
from spinpool.model.arrays import Floats, Indices, Spins

_TOLERANCE = 0.1  # on the gradient, in standard errors
_MOST_ITERATIONS = 1000
_MOST_PRODUCTS = 1e11  # spent on the standard errors
# How far dropping edges may strengthen the rest, on average and in standard errors. False ones give up to 1.
_MOST_INFLATION = 1.3


def _loss(features: Features, spins: Spins, theta: Floats) -> tuple[float, Floats]:
    """Minus the sum of `ln p(s_i | the others)`, up to a constant, and its gradient."""
    loss, gradient = 0.0, np.zeros(len(features))
    for x, fields in features.local_fields(theta, spins):
        s, pulls = x + features.centre, np.tanh(fields)
        terms = s * fields + np.abs(fields) - np.log(1 + np.abs(pulls))
        loss += (terms @ np.ones(features.size, np.float32)).sum(dtype=np.float64)
        gradient += features.sums(x, s + pulls)
    gradient[features.size :] *= 2
    return loss, gradient


def maximise(features: Features, spins: Spins, lasso: float = 0.0) -> Floats:
    """`lasso` holds at 0 each coupling whose gradient is within about that many standard errors of 0."""
    size, a, b = features.size, *features.edges.T
    spread = 1 - features.centre.astype(np.float64) ** 2
    appearances = np.r_[np.ones(size), np.full(len(a), 2)]  # a coupling is in two spins' conditionals
    scale = (appearances * (len(spins) * np.r_[spread, spread[a] * spread[b]] + PRIOR_PRECISION)) ** -0.5

    def smooth(z: Floats) -> tuple[float, Floats]:
        theta = z * scale
        loss, gradient = _loss(features, spins, theta)
        pull = appearances * PRIOR_PRECISION * theta
        return loss + pull @ theta / 2, (gradient + pull) * scale

    def penalised(parts: Floats) -> tuple[float, Floats]:
        """Of the positive and then the negative parts, which makes the penalty smooth."""
        loss, gradient = smooth(np.subtract(*parts.reshape(2, -1)))
        return loss + penalty @ parts, np.r_[gradient, -gradient] + penalty

    start = np.r_[-np.arctanh(features.centre), np.zeros(len(a))] / scale
    options = {"gtol": _TOLERANCE, "ftol": 0, "maxiter": _MOST_ITERATIONS}
    settings = {"jac": True, "method": "L-BFGS-B", "options": options}
    if not lasso:
        return minimize(smooth, start, **settings).x * scale
    penalty = np.tile(lasso * np.sqrt(2) * (appearances - 1), 2)
    found = minimize(penalised, np.r_[start, -start].clip(0), bounds=Bounds(0, np.inf), **settings)
    return np.subtract(*found.x.reshape(2, -1)) * scale


def standard_errors(features: Features, spins: Spins, theta: Floats) -> Floats:
    """Of `[h, J]`, from each spin's logistic regression on its neighbours.

    They take no matrix over all the parameters, and maximum likelihood's own errors are about as large, or
    smaller.
    """
    size, edges = features.size, features.edges
    degrees = np.bincount(edges.ravel(), minlength=size)
    rows = int(min(len(spins), max(20 * degrees.max(), _MOST_PRODUCTS / ((degrees + 1.0) ** 2).sum())))
    some = spins[np.linspace(0, len(spins) - 1, rows).astype(int)]
    x, fields = (
        np.concatenate(parts).T.copy() for parts in zip(*features.local_fields(theta, some), strict=True)
    )
    variances, ends = np.full(len(features), np.inf), np.argsort(edges.ravel(), kind="stable")
    for spin, own_ends in enumerate(np.split(ends, np.cumsum(degrees)[:-1])):
        neighbours, own = edges.ravel()[own_ends ^ 1], size + own_ends // 2
        design = np.vstack([np.ones(rows, np.float32), x[neighbours]]) / np.cosh(fields[spin].clip(-30, 30))
        information = (design @ design.T).astype(np.float64) * (len(spins) / rows)
        ridge = PRIOR_PRECISION + 1e-6 * information.diagonal()  # the second part is float32's rounding
        covariance = np.linalg.inv(information + np.diag(ridge))
        uncentring = np.r_[1, -features.centre[neighbours]]
        variances[spin] = uncentring @ covariance @ uncentring
        variances[own] = np.minimum(variances[own], covariance.diagonal()[1:])
    return np.sqrt(variances)


def significant_edges(spins: Spins, edges: Indices, threshold: float) -> Indices:
    """Those whose couplings stand `threshold` standard errors from 0, once the rest are gone.

    A lasso screens them (Ravikumar, Wainwright and Lafferty 2010). The weakest then go a few at a time, since
    a true coupling can look weak while a false one shares its work.
    """
    features = Features(spins, edges)
    edges = edges[maximise(features, spins, lasso=threshold / 3)[features.size :] != 0]
    first = None  # each edge's coupling before any was dropped
    while True:
        features = Features(spins, edges)
        theta = maximise(features, spins)
        couplings = theta[features.size :]
        first = couplings if first is None else first
        scores = np.abs(couplings) / standard_errors(features, spins, theta)[features.size :]
        if not len(weak := scores[scores < threshold]):
            break
        is_kept = scores > np.median(weak)
        edges, first = edges[is_kept], first[is_kept]
    if scores @ (1 - first / couplings) > _MOST_INFLATION * len(edges):
        warnings.warn(
            f"{len(spins):,} observations are too few to find all the edges. Those that were kept make up "
            "for the missing ones, so they are too strong, and some may be false. "
            "Give more observations, or give `edges` and leave out `sparse`",
            stacklevel=3,
        )
    return edges
