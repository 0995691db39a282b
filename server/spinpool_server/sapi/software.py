"""The solvers that have a QPU's graph, ranges and properties, and the pool's own samplers behind them."""

from functools import cache
from typing import Any

import numpy as np

from spinpool.wire.solver_names import ANNEAL_SUFFIX, BOLTZMANN_SUFFIX, SOFTWARE_PREFIX, TOPOLOGIES
from spinpool_server.sapi.lattices import perfect_graph
from spinpool_server.sapi.wire import Identity, Solver

BETA = 6.0  # between an Advantage's and an Advantage2's, for a problem in the device's units
ANNEALING_TIME = 20.0
LIMITS: dict[str, Any] = {
    "h_range": (-4.0, 4.0),
    "j_range": (-1.0, 1.0),
    "extended_j_range": (-2.0, 1.0),
    "num_reads_range": (1, 10_000),
    "annealing_time_range": (0.5, 2000.0),
    "fast_anneal_time_range": (0.005, 2000.0),
    "max_anneal_schedule_points": 12,
    "h_gain_schedule_range": (-4.0, 4.0),
    "max_h_gain_schedule_points": 20,
    "programming_thermalization_range": (0.0, 10_000.0),
    "readout_thermalization_range": (0.0, 10_000.0),
    "problem_run_duration_range": (0.0, 1e6),
}
_DEFAULTS = {
    "default_annealing_time": ANNEALING_TIME,
    "default_programming_thermalization": 1000.0,
    "default_readout_thermalization": 0.0,
}
# In microseconds, and about an Advantage's, so that an estimate says what a real run would cost.
_TIMING_MODEL = _DEFAULTS | {
    "version": "1.0.0",
    "typical_programming_time": 14_000.0,
    "reverse_annealing_with_reinit_prog_time_delta": 0.0,
    "reverse_annealing_without_reinit_prog_time_delta": 0.0,
    "reverse_annealing_with_reinit_delay_time_delta": 0.0,
    "reverse_annealing_without_reinit_delay_time_delta": 0.0,
    "readout_time_model": "pwl_linear",
    "readout_time_model_parameters": [1, 50, 1000, 35.0, 130.0, 235.0],
    "qpu_delay_time_per_sample": 20.0,
    "decorrelation_max_nominal_anneal_time": 2000.0,
    "decorrelation_time_range": [500.0, 10_000.0],
}

_NO_EFFECT = "Accepted, and has no effect in software."
_PARAMETERS = {
    "num_reads": "The number of samples.",
    "answer_mode": "'histogram' or 'raw'.",
    "max_answers": "The most rows to return.",
    "auto_scale": "Whether h and J are rescaled to fill their ranges.",
    "seed": "The seed of the random numbers.",
    "annealing_time": "In microseconds. A longer anneal gets more sweeps.",
    "anneal_schedule": "[microseconds, anneal fraction] points of a forward or a reverse anneal.",
    "fast_anneal": "Allows the shortest annealing times.",
    "h_gain_schedule": "[microseconds, gain] points; the gain multiplies h.",
    "initial_state": "Where a reverse anneal starts.",
    "reinitialize_state": "If false, each read of a reverse anneal starts from the one before.",
    "programming_thermalization": _NO_EFFECT,
    "readout_thermalization": _NO_EFFECT,
    "reduce_intersample_correlation": _NO_EFFECT,
    "flux_drift_compensation": _NO_EFFECT,
    "num_spin_reversal_transforms": _NO_EFFECT,
    "flux_biases": "Only zeros, since software has no bias to correct.",
    "anneal_offsets": "Only zeros.",
}
_BETA = {
    "beta": "Asks for Boltzmann samples at this inverse temperature, applied after any auto_scale. "
    "The problem fails if the chains do not converge."
}
_KINDS = {
    "": f"Boltzmann samples at beta {BETA:g} if they are quick to draw, and otherwise an anneal to that beta",
    BOLTZMANN_SUFFIX: f"Boltzmann samples at beta {BETA:g}, or an error if the chains do not converge",
    ANNEAL_SUFFIX: "simulated annealing, for low energies",
}
NAMES = {SOFTWARE_PREFIX + topology + kind: (topology, kind) for topology in TOPOLOGIES for kind in _KINDS}


@cache
def solver(name: str) -> Solver:
    topology, kind = NAMES[name]
    shape = TOPOLOGIES[topology]
    qubits, couplers = perfect_graph(topology, shape)
    degree = np.bincount(couplers.ravel()).max()
    properties = {
        "chip_id": name,
        "tags": ["software"],
        "topology": {"type": topology, "shape": shape},
        "num_qubits": 24 * shape[0] * (shape[0] - 1) if topology == "pegasus" else len(qubits),
        "per_qubit_coupling_range": [float(degree * end) for end in LIMITS["extended_j_range"]],
        "quota_conversion_rate": 1,
        "problem_timing_data": _TIMING_MODEL,
        "parameters": _PARAMETERS,
    }
    if kind != ANNEAL_SUFFIX:
        properties |= {"default_beta": BETA, "parameters": _PARAMETERS | _BETA}
    identity = Identity(name=name, version={"graph_id": "perfect"})
    return Solver(
        identity, properties | LIMITS | _DEFAULTS, f"Software, not a QPU: {_KINDS[kind]}.", qubits, couplers
    )
