"""Ways to corrupt examples, so that a machine can learn to repair them."""

import math

import numpy as np

from spinpool.model.errors import InvalidRequest

__all__ = ["blackout", "flip"]


def flip(rng: np.random.Generator, images: np.ndarray, chance: float = 0.1) -> np.ndarray:
    """Flip pixels at random. This is the task `"denoise"`.

    Args:
        rng: The source of random numbers.
        images: An array of 0 and 1, with shape `[examples, V]`.
        chance: The probability that each pixel is flipped.

    Returns:
        A corrupted copy of `images`.

    Examples:
        >>> import numpy as np
        >>> from spinpool import learn
        >>> noisy = learn.corruption.flip(np.random.default_rng(0), np.zeros((1000, 64), int))
        >>> print(noisy.mean().round(1))
        0.1
    """
    return np.logical_xor(images, rng.random(images.shape) < chance).astype(images.dtype)


def blackout(rng: np.random.Generator, images: np.ndarray) -> np.ndarray:
    """Set a randomly placed square, of half the image's side, to 0. This is the task `"blackout"`.

    Args:
        rng: The source of random numbers.
        images: Square images of 0 and 1, each flattened into a row, with shape `[examples, V]`.

    Returns:
        A corrupted copy of `images`.

    Raises:
        InvalidRequest: V is not a square number.

    Examples:
        >>> import numpy as np
        >>> from spinpool import learn
        >>> print(learn.corruption.blackout(np.random.default_rng(0), np.ones((1, 64), int)).sum())
        48
    """
    side = math.isqrt(images.shape[1])
    if side**2 != images.shape[1]:
        raise InvalidRequest(f"blackout needs square images, and {images.shape[1]} pixels are not a square")
    from_corner = np.arange(side) - rng.integers(side - side // 2 + 1, size=(2, len(images), 1))
    down, across = (from_corner >= 0) & (from_corner < side // 2)
    return images * ~(down[:, :, None] & across[:, None, :]).reshape(images.shape)
