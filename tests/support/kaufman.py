"""The ferromagnet on a square torus, by Kaufman's (1949) exact solution."""

import numpy as np
from scipy.special import logsumexp


def log_z(side, beta):
    angles = np.pi * np.arange(2 * side) / side
    gammas = np.arccosh(np.maximum(np.cosh(2 * beta) / np.tanh(2 * beta) - np.cos(angles), 1))
    gammas[0] = 2 * beta + np.log(np.tanh(beta))  # which changes sign at the critical point
    halves = side * np.stack([gammas[1::2], gammas[::2]]) / 2
    factors = np.r_[1 + np.exp(-2 * np.abs(halves)), -np.sign(halves) * np.expm1(-2 * np.abs(halves))]
    sums = np.tile(np.abs(halves).sum(axis=1), 2)
    return side**2 / 2 * np.log(2 * np.sinh(2 * beta)) + logsumexp(sums, b=factors.prod(axis=1) / 2)


def energy_and_variance(side, beta, step=1e-4):
    below, at, above = (log_z(side, beta + k * step) for k in (-1, 0, 1))
    return (below - above) / (2 * step), (below - 2 * at + above) / step**2
