"""Each solver, given a time."""

import math
from collections.abc import Callable
from typing import Any

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler, TabuSampler

import spinpool
from spinpool_engine.warm_up import warm_up_jobs

Solver = Callable[[float, int], float]  # the lowest energy, for seconds and a seed
ENGINE = spinpool.Engine(threads=1)
_USUAL_SWEEPS = 1000


def load_kernels() -> None:
    for job in warm_up_jobs():
        ENGINE.sample(**job)


def terms_of(model: dimod.BinaryQuadraticModel) -> dict[str, Any]:
    """Renumbered at random."""
    labels = list(model.variables)
    order = [labels[k] for k in np.random.default_rng(0).permutation(len(labels))]
    h, (first, second, J), offset = model.to_numpy_vectors(order)
    edges = np.c_[first, second]
    return {"h": h, "edges": edges[J != 0], "J": J[J != 0], "offset": offset, "vartype": model.vartype.name}


def solvers_for(terms: dict[str, Any]) -> dict[str, Solver]:
    """neal splits its time evenly between more reads and slower ones. Neither peer's set-up is counted."""
    model = dimod.BQM.from_numpy_vectors(
        terms["h"], (*terms["edges"].T, terms["J"]), terms.get("offset", 0), terms["vartype"]
    )
    anneal = SimulatedAnnealingSampler().sample
    a_read = 1e-9 * anneal(model, num_sweeps=_USUAL_SWEEPS).info["timing"]["sampling_ns"]

    def neal(seconds: float, seed: int) -> float:
        reads = max(math.isqrt(int(seconds / a_read)), 1)
        sweeps = math.ceil(_USUAL_SWEEPS * seconds / a_read / reads)
        return anneal(model, num_reads=reads, num_sweeps=sweeps, seed=seed).first.energy

    return {
        "solve": lambda seconds, seed: spinpool.solve(ENGINE, **terms, time_limit=seconds, seed=seed).energy,
        "neal": neal,
        "tabu": lambda seconds, seed: (
            TabuSampler().sample(model, timeout=math.ceil(1000 * seconds), seed=seed).first.energy
        ),
    }
