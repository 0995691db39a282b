"""A running estimate of the directions in which a layer's units vary most, and the damping of those.

An RBM's curvature in its weights is close to the product of its two layers' covariances (Martens and Grosse
2015). In images a few directions vary a hundred times more than the rest, and they alone would set the
rate. Damping them on each side gives most of the natural gradient at little cost (Povey, Zhang and Khudanpur
2015).
"""

from typing import NamedTuple

import numpy as np

from spinpool.model.arrays import Floats

_RANK = 32
_MEAN_GAIN, _GAIN, _FIRST_GAIN = 0.05, 0.1, 0.7
_FIRST_STEPS, _EVERY = 10, 8  # the directions are refined at each of the first steps, then now and again


class Whitener(NamedTuple):
    mean: Floats  # [N], of the data's side
    directions: Floats  # [N, rank], orthonormal
    variances: Floats  # [rank], rising


def init(size: int) -> Whitener:
    shape = size, min(size, _RANK)
    directions = np.linalg.qr(np.random.default_rng(0).normal(size=shape))[0] if size else np.zeros(shape)
    return Whitener(np.zeros(size, np.float32), directions.astype(np.float32), np.zeros(shape[1], np.float32))


def centre(whitener: Whitener, units: Floats, data_rows: int, step: int) -> Whitener:
    """Moves the mean towards that of the first `data_rows` of `units`, and takes it from them in place."""
    gain = max(1 / (step + 1), _MEAN_GAIN)
    mean = whitener.mean + gain * (units[:data_rows].mean(axis=0) - whitener.mean)
    units -= mean
    return whitener._replace(mean=mean)


def damp(whitener: Whitener, centred: Floats, ceiling: float, step: int) -> Whitener:
    """Divides `centred[rows, N]`, in place, by its variance over `ceiling` in each direction that has more.

    The rows include the chains', so a direction in which they run away from the data is soon damped.
    """
    mean, directions, variances = whitener
    along = centred @ directions
    if variances.size and (step < _FIRST_STEPS or step % _EVERY == 0):
        gain = _FIRST_GAIN if step < 3 else max(1 / (step + 1), _GAIN)
        moved = (1 - gain) * directions * variances + gain / len(centred) * (centred.T @ along)
        moved = moved.astype(np.float64) + 1e-4 * directions  # or a direction with no variance would be lost
        squares, rotation = np.linalg.eigh(moved.T @ moved)
        variances = np.sqrt(squares.clip(1e-12))
        directions, variances = (moved @ (rotation / variances)).astype("f"), variances.astype("f")
        along = centred @ directions
    # The directions that are not followed may vary as much as the least of these, and are not damped.
    ceiling = max(ceiling, variances[0]) if len(variances) < len(mean) else ceiling
    centred -= (along * (1 - ceiling / np.maximum(variances, ceiling))) @ directions.T
    return Whitener(mean, directions, variances)
