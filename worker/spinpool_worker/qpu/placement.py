"""Finds disjoint copies of a graph on a chip. Run as a program, JSON in and out.

minorminer can hold the GIL for longer than a lease lasts, so the search has a process of its own.
"""

import json
import sys
import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

import dwave.graphs
import minorminer
import networkx as nx
import numpy as np

from spinpool_engine.analysis.chimera import find_chimera
from spinpool_engine.analysis.graph import Graph
from spinpool_engine.analysis.paths import Paths, find_paths
from spinpool_engine.samplers.qpu.cost import MOST_TILES

Tile = list[list[int]]  # each variable's chain of qubits

_WELL_USED = 0.4  # of the chip; below it, tiles with chains are worth adding
_FIRST_TILE_SECONDS, _MORE_TILES_SECONDS = 120, 10


def _along_walks(paths: Paths, chip: nx.Graph) -> Iterator[Tile]:
    """Always stepping to the qubit with the fewest ways on leaves few of them stranded."""
    free = chip.copy()
    while free:
        walk = [min(free, key=free.degree)]
        while len(walk) < len(paths.order):
            ways = (
                list(free[walk[-1]])
                if paths.links[len(walk)] >= 0
                else [q for q in free if q != walk[-1]][:1]
            )
            free.remove_node(walk[-1])
            if not ways:
                break
            walk.append(min(ways, key=free.degree))
        else:
            free.remove_node(walk[-1])
            yield [[walk[place]] for place in np.argsort(paths.order)]


def _on_sublattices(graph: Graph, topology: dict[str, Any]) -> Iterator[Tile]:
    """Where a Chimera graph would sit on a perfect chip."""
    kind, chimera = topology["type"], find_chimera(graph)
    if chimera is None or len(chimera.loose) or kind not in ("chimera", "pegasus", "zephyr"):
        return
    places = np.argwhere(chimera.qubits >= 0)
    places = places[np.argsort(chimera.qubits[*places.T])]
    source = dwave.graphs.chimera_graph(*(places[:, :2].max(axis=0) + 1).tolist(), coordinates=True)
    perfect = getattr(dwave.graphs, f"{kind}_graph")(*topology["shape"])
    for mapping in getattr(dwave.graphs, f"{kind}_sublattice_mappings")(source, perfect):
        yield [[mapping(tuple(place))] for place in places.tolist()]


def _by_search(graph: Graph, free: nx.Graph, hints: list[Tile], is_first: bool) -> Iterator[Tile]:
    """minorminer. A regular placement with a few broken parts gives it a start that it only has to mend."""
    source = nx.empty_graph(graph.size)
    source.add_edges_from(graph.edges.tolist())
    deadline = time.monotonic() + (_FIRST_TILE_SECONDS if is_first else _MORE_TILES_SECONDS)
    while free.number_of_edges() and (seconds := deadline - time.monotonic()) > 0:
        hint = max(hints, key=lambda tile: sum(chain[0] in free for chain in tile), default=[])
        start = {variable: chain for variable, chain in enumerate(hint) if chain[0] in free}
        patience = {"timeout": seconds, "tries": 3, "chainlength_patience": 2 if start else 10}
        if not (
            found := minorminer.find_embedding(source, free, initial_chains=start, random_seed=0, **patience)
        ):
            return
        yield [found[variable] for variable in range(graph.size)]
        free.remove_nodes_from(qubit for chain in found.values() for qubit in chain)
        deadline = min(deadline, time.monotonic() + _MORE_TILES_SECONDS)


def find_tiles(graph: Graph, chip: nx.Graph, topology: dict[str, Any]) -> list[Tile]:
    """Tiles with one qubit for each variable come first. There are none at all if the graph does not fit."""
    if graph.size > len(chip) or len(graph.edges) > chip.number_of_edges():
        return []
    paths = find_paths(graph)
    regular = list(
        _along_walks(paths, chip) if isinstance(paths, Paths) else _on_sublattices(graph, topology)
    )
    tiles: list[Tile] = []
    used: set[int] = set()
    edges = graph.edges.tolist()
    for tile in regular:
        qubits = [chain[0] for chain in tile]
        is_free = used.isdisjoint(qubits) and all(qubit in chip for qubit in qubits)
        if is_free and all(chip.has_edge(qubits[a], qubits[b]) for a, b in edges):
            tiles.append(tile)
            used.update(qubits)
    if len(tiles) < MOST_TILES and len(used) < _WELL_USED * len(chip):
        rest = chip.subgraph(set(chip) - used).copy()
        tiles += islice(_by_search(graph, rest, regular, is_first=not tiles), MOST_TILES)
    return tiles[:MOST_TILES]


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    working = nx.Graph(asked["couplers"])
    working.add_nodes_from(asked["qubits"])
    wanted = Graph(asked["size"], np.array(asked["edges"], np.int64).reshape(-1, 2))
    json.dump(find_tiles(wanted, working, asked["topology"]), sys.stdout)
