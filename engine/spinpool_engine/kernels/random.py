"""Random numbers: one xoroshiro128+ generator a lane, each seeded by a key of its own.

Keys come from (seed, row, read or chain), never from the order of work, so slices and threads do not
change a result. The generators are Blackman and Vigna's; the mixer is that of SplitMix64.
"""

import numpy as np

from spinpool_engine.kernels.jit import inline, kernel
from spinpool_engine.kernels.lanes import Vector

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@inline
def subkey(key: Vector, index: Vector) -> Vector:
    """The `index`-th key derived from `key`. Works on uint64 scalars and on lanes of them."""
    z = key + (index + np.uint64(1)) * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return z ^ (z >> np.uint64(31))


@inline
def seed_generator(key: Vector) -> tuple[Vector, Vector]:
    return subkey(key, np.uint64(0)), subkey(key, np.uint64(1))


@inline
def next_bits(a: Vector, b: Vector) -> tuple[Vector, Vector, Vector]:
    """64 random bits (the lowest few are weak) and the generator's next state."""
    bits = a + b
    b = b ^ a
    a = ((a << np.uint64(24)) | (a >> np.uint64(40))) ^ b ^ (b << np.uint64(16))
    return bits, a, (b << np.uint64(37)) | (b >> np.uint64(27))


@inline
def uniform(key: Vector, index: int) -> float:
    """The `index`-th number in [0, 1) of the stream `key`, for scalar code."""
    return (subkey(key, np.uint64(index)) >> np.uint64(11)) * 2.0**-53


@inline
def draw(stream: np.ndarray) -> float:
    """The next number in [0, 1) of a stream, which is a key and a count of its draws."""
    stream[1] += np.uint64(1)
    return uniform(stream[0], stream[1])


@inline
def new_stream(key: np.uint64, index: int) -> np.ndarray:
    stream = np.zeros(2, np.uint64)
    stream[0] = subkey(np.uint64(key), np.uint64(index))
    return stream


@inline
def shuffle(values: np.ndarray, stream: np.ndarray) -> None:
    for i in range(1, len(values)):
        other = int(draw(stream) * (i + 1))
        values[i], values[other] = values[other], values[i]


@kernel
def row_keys(seed: int, rows: int, distinct: int) -> np.ndarray:
    """A key for each row. They repeat after `distinct` rows."""
    root = subkey(np.uint64(seed), np.uint64(0))
    keys = np.empty(rows, np.uint64)
    for row in range(rows):
        keys[row] = subkey(root, np.uint64(row % distinct))
    return keys
