"""How much wider a posterior is than its independent factors, which miss the parameters' correlations.

Where `log p - log q` is `-z'Cz / 2` in the factors' standard units z, the covariance is `(I + C)^-1`. This is
the Gaussian case of linear-response variational Bayes (Giordano, Broderick and Jordan 2015). C is fitted to
values of the log joint, so no derivative is needed.
"""

import numpy as np

from spinpool.model.arrays import Floats

_ROUNDS = 30
_SIGNIFICANT = 3.0  # standard errors; fitting every entry would turn noise into width
_SMALLEST_EIGENVALUE = 1e-6


def _centred(values: Floats) -> Floats:
    return values - values.mean(axis=1, keepdims=True)


def variance_factors(z: Floats, log_ratios: Floats) -> Floats:
    """From `z[steps, draws, D]` and `log_ratios[steps, draws]`. Each step may have a constant of its own."""
    size = z.shape[-1]
    z = np.concatenate([z, np.ones_like(z[..., :1])], axis=-1)  # the last row and column are linear terms
    flat, residuals = z.reshape(-1, size + 1), _centred(log_ratios)
    coupling = np.zeros((size + 1, size + 1))
    for _ in range(_ROUNDS):  # least squares by steepest descent, on the entries that stand out
        slope = -(flat.T * residuals.ravel()) @ flat / len(flat)
        slope[(coupling == 0) & (np.abs(slope) <= _SIGNIFICANT * residuals.std() / np.sqrt(len(flat)))] = 0
        change = _centred(-((z @ slope) * z).sum(axis=-1) / 2)
        if not change.any():
            break
        length = (change * residuals).sum() / (change**2).sum()
        coupling += length * slope
        residuals -= length * change
    values, vectors = np.linalg.eigh(np.eye(size) + coupling[:size, :size])
    # An eigenvalue below 0 is a small one, and its size is about the error of the fit.
    return (vectors**2 / np.maximum(np.abs(values), _SMALLEST_EIGENVALUE)).sum(axis=1)
