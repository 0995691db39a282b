"""The parts of the emulated device that touch every entry of a batch."""

import math

import numpy as np

from spinpool_engine.kernels.jit import kernel
from spinpool_engine.kernels.random import subkey, uniform


@kernel
def normals(key: np.uint64, labels: np.ndarray) -> np.ndarray:
    """A standard normal number for each label. It depends on the key and the label alone."""
    out = np.empty(len(labels))
    for i, label in enumerate(labels):
        stream = subkey(key, np.uint64(label))
        out[i] = math.sqrt(-2 * math.log(1 - uniform(stream, 0))) * math.cos(2 * math.pi * uniform(stream, 1))
    return out


@kernel
def add_from_neighbours(h: np.ndarray, edges: np.ndarray, shares: np.ndarray, share_rows: np.ndarray) -> None:
    """Each end of edge k gains `shares[share_rows[row], k, end]` times the other end's field."""
    for row in range(len(h)):
        after, before, share = h[row], h[row].copy(), shares[share_rows[row]]
        for k in range(len(edges)):
            a, b = np.uint64(edges[k, 0]), np.uint64(edges[k, 1])
            after[a] += share[k, 0] * before[b]
            after[b] += share[k, 1] * before[a]


@kernel
def misread(bits: np.ndarray, keys: np.ndarray, chance: float) -> None:
    for row in range(len(bits)):
        flat = bits[row].reshape(-1)
        for i in range(len(flat)):
            flat[i] ^= uniform(keys[row], i) < chance
