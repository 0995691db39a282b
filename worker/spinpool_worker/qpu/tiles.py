"""A graph's stored places on the chip, and the way from a row's terms to qubits and back."""

import hashlib
import json
import subprocess
import sys
import tempfile
from contextlib import suppress
from itertools import combinations, product

import dimod
import numpy as np

from spinpool.model.arrays import Floats, Spins
from spinpool.model.errors import InvalidRequest, JobFailed
from spinpool_engine.analysis.graph import Graph
from spinpool_engine.slices import Slices
from spinpool_engine.task import Journal
from spinpool_worker.qpu.device import Device

Chains = list[list[int]]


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


def stored_tiles(device: Device, graph: Graph, journal: Journal) -> Slices[list[Chains]]:
    """Searched for once for each graph and working graph: another embedding would be another distribution."""
    digest = hashlib.sha256(f"{device.solver.name} {device.solver.graph_id} {graph.size} ".encode())
    digest.update(graph.edges.tobytes())
    name = digest.hexdigest()
    tiles = json.loads(
        journal.embedding(name) or journal.embedding(name, (yield from _search(device, graph)))
    )
    if not tiles:
        cause = f"no embedding was found of {graph.size} variables and {len(graph.edges)} edges"
        raise InvalidRequest(f"{cause} on {device.solver.name}", field="problem.edges")
    return tiles


def program(
    bqm: dimod.BQM, device: Device, chains: Chains, graph: Graph, h: Floats, J: Floats, strength: float
) -> None:
    """Add one row to `bqm`. A term is shared evenly among the qubits or couplers that carry it."""
    couplers = device.solver.edges
    for chain, field in zip(chains, h.tolist(), strict=True):
        bqm.add_linear_from((qubit, field / len(chain)) for qubit in chain)
        bqm.add_quadratic_from((*pair, -strength) for pair in combinations(chain, 2) if pair in couplers)
    for (a, b), coupling in zip(graph.edges.tolist(), J.tolist(), strict=True):
        pairs = [pair for pair in product(chains[a], chains[b]) if pair in couplers]
        bqm.add_quadratic_from((*pair, coupling / len(pairs)) for pair in pairs)


def read_out(rng: np.random.Generator, qubits: Spins, chains: Chains) -> tuple[Spins, int]:
    """Each variable's spin and the number of broken chains, from `qubits[read, label]`.

    A chain gives the value of one of its qubits, picked at random. A majority vote would favour +1 in a tie.
    """
    lengths, members = np.array([len(chain) for chain in chains]), qubits[:, np.concatenate(chains)]
    starts = lengths.cumsum() - lengths
    broken = np.abs(np.add.reduceat(members, starts, axis=1, dtype=np.int16)) != lengths
    picks = starts + rng.integers(lengths, size=broken.shape)
    return np.take_along_axis(members, picks, axis=1), int(broken.sum())
