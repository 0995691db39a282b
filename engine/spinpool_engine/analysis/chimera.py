"""Recognises a part of Chimera(M, 4, 4), in D-Wave's numbering or any other."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from spinpool.model.arrays import Indices
from spinpool_engine.analysis.graph import Graph, per_graph

COLUMNS = SHORE = 4
MAX_ROWS = 16


class Chimera(NamedTuple):
    """Where each variable and edge sits; -1 marks a missing one. Side 0 couples between rows."""

    qubits: Indices  # [rows, column, side, k]
    inside: Indices  # [rows, column, k of side 0, k of side 1]
    down: Indices  # [rows, column, k], to the next row
    across: Indices  # [rows, column, k], to the next column
    loose: Indices  # variables with no edge and no place


def _fit(graph: Graph, places: Indices) -> Chimera | None:
    """`places` is (row, column, side, k) for each variable, or -1s. None unless every edge fits."""
    placed = places[:, 0] >= 0
    rows = places[:, 0].max() + 1
    if rows < places[:, 1].max() + 1 <= COLUMNS or places[:, 1].max() >= COLUMNS:  # turn it on its side
        places = np.where(placed[:, None], places[:, [1, 0, 2, 3]] ^ np.array([0, 0, 1, 0]), -1)
        rows = places[:, 0].max() + 1
    if not placed[graph.edges].all() or (places.max(axis=0) >= (MAX_ROWS, COLUMNS, 2, SHORE)).any():
        return None
    shape = (rows, COLUMNS)
    qubits, inside = np.full((*shape, 2, SHORE), -1), np.full((*shape, SHORE, SHORE), -1)
    links = np.full((2, *shape, SHORE), -1)
    qubits[*places[placed].T] = np.flatnonzero(placed)
    for edge, ends in enumerate(places[graph.edges].tolist()):
        (row, column, side, k), other = sorted(ends)
        if other[:3] == [row, column, side + 1]:
            inside[row, column, k, other[3]] = edge
        elif other == [row + 1 - side, column + side, side, k]:
            links[side, row, column, k] = edge
        else:
            return None
    is_one_to_one = (qubits >= 0).sum() == placed.sum()
    return Chimera(qubits, inside, links[0], links[1], np.flatnonzero(~placed)) if is_one_to_one else None


def _by_numbering(graph: Graph) -> Iterator[Indices]:
    for shore, columns in itertools.product(range(SHORE, 1, -1), range(COLUMNS, 1, -1)):
        shape = (graph.size, columns, 2, shore)
        yield np.stack(np.unravel_index(np.arange(graph.size), shape), axis=1)


def _groups(pairs: Iterable[tuple[int, int]], size: int) -> list[int]:
    """A representative for each of `size` items, equal for items that `pairs` connect."""
    leader = list(range(size))

    def find(item: int) -> int:
        while leader[item] != item:
            leader[item] = leader[leader[item]]
            item = leader[item]
        return item

    for a, b in pairs:
        leader[find(a)] = find(b)
    return [find(item) for item in range(size)]


def _walk(start: int, links: dict[int, set[int]]) -> dict[int, int]:
    """Each node's distance from `start`."""
    distances, queue = {start: 0}, [start]
    for node in queue:
        for other in sorted(links[node] - distances.keys()):
            distances[other] = distances[node] + 1
            queue.append(other)
    return distances


def _line_up(lines: set[int], pairs: Iterable[tuple[int, int]]) -> dict[int, int]:
    """A position for each line that puts paired lines side by side, if they form paths."""
    links: dict[int, set[int]] = {line: set() for line in lines}
    for a, b in pairs:
        links[a].add(b)
        links[b].add(a)
    order: list[int] = []
    for line in sorted(lines, key=lambda line: (len(links[line]), line)):
        if line not in order:
            order += _walk(line, links)
    return {line: position for position, line in enumerate(order)}


def _by_structure(graph: Graph) -> Indices | None:
    """Chimera's 4-cycles lie within cells, so they reveal the cells and their two sides.

    Edges between cells string sides into lines, which are the rows and the columns, and qubits into wires.
    """
    size = graph.size
    near: list[set[int]] = [set() for _ in range(size)]
    for a, b in graph.edges.tolist():
        near[a].add(b)
        near[b].add(a)
    twins = [
        (a, c) for a in range(size) for b in near[a] for c in near[b] if c > a and len(near[a] & near[c]) > 1
    ]
    side_of = _groups(twins, size)
    facing = {side_of[a]: side_of[b] for a, c in twins for b in near[a] & near[c]}
    used = [variable for variable in range(size) if near[variable]]
    if any(side_of[variable] not in facing for variable in used):
        return None
    between = [(a, b) for a, b in graph.edges.tolist() if facing[side_of[a]] != side_of[b]]
    line_of, wire_of = _groups(twins + between, size), _groups(between, size)

    crosses: dict[int, set[int]] = {line_of[variable]: set() for variable in used}
    for side, other in facing.items():
        crosses[line_of[side]].add(line_of[other])
    direction = {line: distance % 2 for line, distance in _walk(line_of[used[0]], crosses).items()}
    if len(direction) < len(crosses):
        return None
    crossing = {variable: line_of[facing[side_of[variable]]] for variable in used}
    position: dict[int, int] = {}
    for side in (0, 1):
        adjacent = [(crossing[a], crossing[b]) for a, b in between if direction[crossing[a]] == side]
        lines = {line for line in crosses if direction[line] == side}
        if any(b not in lines for _, b in adjacent):
            return None
        position |= _line_up(lines, adjacent)

    # Wires are intervals along their line, so taking them by their starts needs the fewest k.
    places = np.full((size, 4), -1)
    k_of: dict[int, int] = {}
    members = sorted(used, key=lambda variable: position[crossing[variable]])
    for variable in members:
        line, wire = line_of[variable], wire_of[variable]
        if wire not in k_of:
            taken = {k_of.get(wire_of[other]) for other in used if side_of[other] == side_of[variable]}
            k_of[wire] = next(k for k in itertools.count() if k not in taken)
        along, of_line = position[crossing[variable]], position[line]
        cell = (of_line, along) if direction[line] else (along, of_line)
        places[variable] = (*cell, direction[line], k_of[wire])
    return places


@per_graph
def find_chimera(graph: Graph) -> Chimera | None:
    most = MAX_ROWS * COLUMNS * 2 * SHORE
    if not len(graph.edges) or graph.size > most or graph.degrees.max() > SHORE + 2:
        return None
    for places in _by_numbering(graph):
        if chimera := _fit(graph, places):
            return chimera
    found = _by_structure(graph)
    return None if found is None else _fit(graph, found)
