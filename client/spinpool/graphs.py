"""Edge lists of common graphs."""

import numpy as np

from spinpool.model.arrays import Indices


def chain(size: int) -> Indices:
    """0 - 1 - ... - (size - 1)."""
    first = np.arange(max(size - 1, 0))
    return np.stack([first, first + 1], axis=1)


def chimera(rows: int, columns: int | None = None, shore: int = 4) -> Indices:
    """D-Wave's Chimera graph in its own numbering, on `2 * shore * rows * columns` variables.

    Variable `2 shore (columns row + column) + shore side + k` couples to the other side of its cell, and
    to its like in the next row (side 0) or column (side 1).
    """
    columns = rows if columns is None else columns
    qubits = np.arange(2 * shore * rows * columns).reshape(rows, columns, 2, shore)
    pairs = (
        np.broadcast_arrays(qubits[:, :, 0, :, None], qubits[:, :, 1, None, :]),
        (qubits[:-1, :, 0], qubits[1:, :, 0]),
        (qubits[:, :-1, 1], qubits[:, 1:, 1]),
    )
    return np.concatenate([np.stack(pair, axis=-1).reshape(-1, 2) for pair in pairs])


def torus(side: int) -> Indices:
    """A square lattice with periodic boundaries, numbered row by row."""
    sites = np.arange(side * side).reshape(side, side)
    steps = (np.stack([sites, np.roll(sites, -1, axis)], axis=-1).reshape(-1, 2) for axis in (0, 1))
    return np.concatenate(list(steps))


def grid(side: int) -> Indices:
    """A square lattice with open boundaries, numbered row by row, as an image's pixels are."""
    sites = np.arange(side * side).reshape(side, side)
    pairs = (sites[:-1], sites[1:]), (sites[:, :-1], sites[:, 1:])
    return np.concatenate([np.stack(pair, axis=-1).reshape(-1, 2) for pair in pairs])
