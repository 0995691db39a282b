"""The edges of common graphs, to give to `sample` as `edges`.

Each function returns an integer array of shape `[E, 2]`. Each row is a pair of variables, numbered from 0.
"""

from collections.abc import Sequence

import numpy as np

from spinpool.model.arrays import Indices


def _joined(*ends: Sequence[Indices]) -> Indices:
    """Edges from each pair of like-shaped arrays."""
    return np.concatenate([np.stack(pair, axis=-1).reshape(-1, 2) for pair in ends])


def chain(size: int) -> Indices:
    """Return the edges of a path, in which each variable is joined to the next.

    Args:
        size: The number of variables.

    Returns:
        The edges, with shape `[size - 1, 2]`.

    Examples:
        >>> import spinpool
        >>> spinpool.graphs.chain(4).tolist()
        [[0, 1], [1, 2], [2, 3]]
    """
    first = np.arange(max(size - 1, 0))
    return np.stack([first, first + 1], axis=1)


def chimera(rows: int, columns: int | None = None, shore: int = 4) -> Indices:
    """Return the edges of Chimera, the graph of the D-Wave 2000Q, in D-Wave's numbering.

    Chimera is a grid of cells. Each cell has two sides of `shore` variables, and every variable is joined to
    all those on the other side of its cell. Variables on side 0 are also joined to the matching variable in
    the next row of cells, and those on side 1 to the one in the next column. Variable `k` of a side has the
    number `2 * shore * (columns * row + column) + shore * side + k`.

    Args:
        rows: The number of rows of cells.
        columns: The number of columns of cells. By default it equals `rows`.
        shore: The number of variables on each side of a cell.

    Returns:
        The edges, with shape `[E, 2]`, on `2 * shore * rows * columns` variables.

    Examples:
        >>> import spinpool
        >>> edges = spinpool.graphs.chimera(4)
        >>> print(edges.max() + 1, "variables and", len(edges), "edges")
        128 variables and 352 edges
    """
    columns = rows if columns is None else columns
    qubits = np.arange(2 * shore * rows * columns).reshape(rows, columns, 2, shore)
    return _joined(
        np.broadcast_arrays(qubits[:, :, 0, :, None], qubits[:, :, 1, None, :]),
        (qubits[:-1, :, 0], qubits[1:, :, 0]),
        (qubits[:, :-1, 1], qubits[:, 1:, 1]),
    )


def torus(side: int) -> Indices:
    """Return the edges of a square lattice with periodic boundaries, numbered row by row.

    Args:
        side: The number of variables along each side.

    Returns:
        The edges, with shape `[2 * side**2, 2]`, on `side**2` variables.

    Examples:
        >>> import spinpool
        >>> spinpool.graphs.torus(8).shape
        (128, 2)
    """
    sites = np.arange(side * side).reshape(side, side)
    return _joined(*((sites, np.roll(sites, -1, axis)) for axis in (0, 1)))


def grid(side: int) -> Indices:
    """Return the edges of a square lattice with open boundaries, numbered row by row like pixels.

    Args:
        side: The number of variables along each side.

    Returns:
        The edges, with shape `[2 * side * (side - 1), 2]`, on `side**2` variables.

    Examples:
        >>> import spinpool
        >>> spinpool.graphs.grid(2).tolist()
        [[0, 2], [1, 3], [0, 1], [2, 3]]
    """
    sites = np.arange(side * side).reshape(side, side)
    return _joined((sites[:-1], sites[1:]), (sites[:, :-1], sites[:, 1:]))


def complete(size: int) -> Indices:
    """Return the edges that join every pair of variables.

    Args:
        size: The number of variables.

    Returns:
        Every pair `(a, b)` with `a < b`, in sorted order, with shape `[size * (size - 1) / 2, 2]`.

    Examples:
        >>> import spinpool
        >>> spinpool.graphs.complete(3).tolist()
        [[0, 1], [0, 2], [1, 2]]
    """
    return np.stack(np.triu_indices(size, 1), axis=1)


def pegasus(size: int) -> Indices:
    """Return the edges of Pegasus, the graph of D-Wave's Advantage chips, in D-Wave's numbering.

    Args:
        size: The size of the graph, 2 or more. An Advantage chip has size 16.

    Returns:
        The edges, with shape `[E, 2]`, on `24 * size * (size - 1)` variables. As on the chips, a few
        variables at the boundary have no edges.

    Examples:
        >>> import spinpool
        >>> spinpool.graphs.pegasus(2).shape
        (164, 2)
    """
    qubits = np.arange(24 * size * (size - 1)).reshape(2, size, 12, size - 1)  # side, tile, track, place
    shifts = np.repeat([[2, 10, 6], [6, 2, 10]], 4, axis=1)  # where the qubits of each track begin
    tile, track, place, other = np.indices((size, 12, size - 1, 12)).reshape(4, -1)
    other_tile, other_place = place + (other < shifts[0, track]), tile - (track < shifts[1, other])
    crossings = np.stack([tile, track, place, other_tile, other, other_place])
    crossings = crossings[:, (other_place >= 0) & (other_place < size - 1)]
    across = _joined((qubits[0][*crossings[:3]], qubits[1][*crossings[3:]]))
    along = _joined((qubits[..., :-1], qubits[..., 1:]), (qubits[:, :, ::2], qubits[:, :, 1::2]))
    return np.concatenate([across, along[np.isin(along, across).all(axis=1)]])


def zephyr(size: int, tile: int = 4) -> Indices:
    """Return the edges of Zephyr, the graph of D-Wave's Advantage2 chips, in D-Wave's numbering.

    Args:
        size: The size of the graph, 1 or more.
        tile: D-Wave's tile parameter, which is 4 on its chips.

    Returns:
        The edges, with shape `[E, 2]`, on `4 * tile * size * (2 * size + 1)` variables.

    Examples:
        >>> import spinpool
        >>> edges = spinpool.graphs.zephyr(1)
        >>> print(edges.max() + 1, "variables and", len(edges), "edges")
        48 variables and 280 edges
    """
    shape = 2, 2 * size + 1, tile, 2, size  # side, line, track, shift, place
    qubits = np.arange(np.prod(shape)).reshape(shape)
    even, odd = qubits[:, :, :, 0], qubits[:, :, :, 1]
    # A qubit spans two lines of the other side, and meets every qubit there that spans its own line.
    lines = 2 * np.arange(size) + np.arange(2)[:, None, None] + np.arange(2)[:, None]  # shift, which, place
    shift, which, place, track, other_shift, other_which, other_place, other_track = np.indices(
        (2, 2, size, tile) * 2
    )
    return _joined(
        (
            qubits[0, lines[other_shift, other_which, other_place], track, shift, place],
            qubits[1, lines[shift, which, place], other_track, other_shift, other_place],
        ),
        (qubits[..., :-1], qubits[..., 1:]),
        (even, odd),
        (odd[..., :-1], even[..., 1:]),
    )
