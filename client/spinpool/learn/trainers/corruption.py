"""The damage that a machine learns to undo. Images are 0/1 rows."""

import math

import numpy as np

from spinpool.model.errors import InvalidRequest


def flip(rng: np.random.Generator, images: np.ndarray, chance: float = 0.1) -> np.ndarray:
    """The denoising task: each pixel flips with probability `chance`."""
    return np.logical_xor(images, rng.random(images.shape) < chance).astype(images.dtype)


def blackout(rng: np.random.Generator, images: np.ndarray) -> np.ndarray:
    """The blackout task: in each square image, one square of half its side goes to 0."""
    side = math.isqrt(images.shape[1])
    if side**2 != images.shape[1]:
        raise InvalidRequest(f"blackout needs square images, and {images.shape[1]} pixels are not a square")
    from_corner = np.arange(side) - rng.integers(side - side // 2 + 1, size=(2, len(images), 1))
    down, across = (from_corner >= 0) & (from_corner < side // 2)
    return images * ~(down[:, :, None] & across[:, None, :]).reshape(images.shape)
