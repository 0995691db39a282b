"""A graph's stored places on the chip, and the way from qubits back to variables."""

import hashlib
import json
import subprocess
import sys
import tempfile
from contextlib import suppress

import numpy as np

from spinpool.model.arrays import Spins
from spinpool.model.errors import InvalidRequest, JobFailed
from spinpool_engine.analysis.graph import Graph
from spinpool_engine.slices import Slices
from spinpool_engine.task import Journal
from spinpool_worker.qpu.device import Device
from spinpool_worker.qpu.pattern import Pattern, Tile


def _search(device: Device, graph: Graph) -> Slices[str]:
    chip = {name: device.properties[name] for name in ("qubits", "couplers", "topology")}
    with tempfile.TemporaryFile("w+") as asked, tempfile.TemporaryFile("w+") as found:
        json.dump(chip | {"size": graph.size, "edges": graph.edges.tolist()}, asked)
        asked.seek(0)
        search = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.placement"], stdin=asked, stdout=found
        )
        try:
            while search.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    search.wait(0.05)
                yield
        finally:
            search.kill()
            search.wait()
        if search.returncode:
            raise JobFailed("the search for an embedding failed; the QPU worker's log has the details")
        found.seek(0)
        return found.read()


def pattern_of(device: Device, graph: Graph, tiles: list[Tile]) -> Pattern:
    couplers = device.solver.edges
    return Pattern(tiles[0], graph, lambda *pair: pair in couplers)


def stored_tiles(device: Device, graph: Graph, journal: Journal) -> Slices[list[Tile]]:
    """Searched for once for each graph and working graph: another embedding would be another distribution."""
    digest = hashlib.sha256(f"{device.solver.name} {device.solver.graph_id} {graph.size} ".encode())
    digest.update(graph.edges.tobytes())
    name = digest.hexdigest()
    tiles = json.loads(
        journal.embedding(name) or journal.embedding(name, (yield from _search(device, graph)))
    )
    if not tiles:
        cause = f"no embedding was found that fits {graph.size} variables and {len(graph.edges)} edges"
        raise InvalidRequest(
            f"{cause} on the qubits of {device.solver.name}; try a smaller or sparser problem",
            field="problem.edges",
        )
    return list(filter(pattern_of(device, graph, tiles).fits, tiles))


def read_out(rng: np.random.Generator, qubits: Spins, chains: Tile) -> tuple[Spins, int]:
    """Each variable's spin and the number of broken chains, from `qubits[read, label]`.

    A chain gives the value of one of its qubits, picked at random. A majority vote would favour +1 in a tie.
    """
    lengths, members = np.array([len(chain) for chain in chains]), qubits[:, np.concatenate(chains)]
    starts = lengths.cumsum() - lengths
    broken = np.abs(np.add.reduceat(members, starts, axis=1, dtype=np.int16)) != lengths
    picks = starts + rng.integers(lengths, size=broken.shape)
    return np.take_along_axis(members, picks, axis=1), int(broken.sum())
