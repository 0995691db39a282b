"""The solvers that have a QPU's graph and ranges, and the pool's own samplers behind them."""

from typing import Any

import numpy as np

from spinpool.wire.solver_names import ANNEAL_SUFFIX, SOFTWARE_PREFIX, TOPOLOGIES
from spinpool_server.sapi.wire import Identity, Solver

BETA = 6.0  # about a QPU's, for a problem in the device's units
H_RANGE, J_RANGE = (-4.0, 4.0), (-2.0, 1.0)
MOST_READS = 10_000

_PARAMETERS = {
    "num_reads": "The number of samples.",
    "answer_mode": "'histogram' or 'raw'.",
    "max_answers": "The most rows to return.",
    "auto_scale": "Whether h and J are rescaled to fill their ranges.",
    "seed": "Fixes the samples.",
}
_BETA = {"beta": f"The inverse temperature of the problem after any auto_scale; {BETA:g} by default."}


def perfect_graph(topology: str) -> tuple[np.ndarray, np.ndarray]:
    """This takes networkx a second, so it runs in a subprocess."""
    import dwave.graphs

    graph = getattr(dwave.graphs, f"{topology}_graph")(*TOPOLOGIES[topology])
    return np.array(sorted(graph)), np.array(sorted(map(sorted, graph.edges)))


def topology_of(name: str) -> str | None:
    topology = name.removeprefix(SOFTWARE_PREFIX).removesuffix(ANNEAL_SUFFIX)
    return topology if name.startswith(SOFTWARE_PREFIX) and topology in TOPOLOGIES else None


def make_solver(name: str, topology: str, qubits: np.ndarray, couplers: np.ndarray) -> Solver:
    anneals, shape = name.endswith(ANNEAL_SUFFIX), TOPOLOGIES[topology]
    properties: dict[str, Any] = {
        "chip_id": name,
        "tags": ["software"],
        "topology": {"type": topology, "shape": shape},
        "num_qubits": 24 * shape[0] * (shape[0] - 1) if topology == "pegasus" else len(qubits),
        "h_range": H_RANGE,
        "j_range": (-J_RANGE[1], J_RANGE[1]),
        "extended_j_range": J_RANGE,
        "num_reads_range": (1, MOST_READS),
        "parameters": _PARAMETERS | ({} if anneals else _BETA),
    }
    what = "simulated annealing" if anneals else f"Boltzmann samples at beta {BETA:g}"
    identity = Identity(name=name, version={"graph_id": "perfect"})
    return Solver(
        identity,
        qubits,
        couplers,
        properties | ({} if anneals else {"default_beta": BETA}),
        f"Software, not a QPU: {what}.",
    )
