"""Small jobs that between them need every kernel that is in common use."""

from typing import Any

import numpy as np

from spinpool import graphs


def _assignment(side: int) -> dict[str, Any]:
    """With one more variable, on its own."""
    pairs = graphs.complete(side**2)
    rows, columns = np.divmod(pairs, side)
    edges = pairs[(np.ptp(rows, axis=1) == 0) | (np.ptp(columns, axis=1) == 0)]
    return {
        "h": np.random.default_rng(0).uniform(-2, -1.5, side**2 + 1),
        "edges": edges,
        "J": np.full(len(edges), 2.0),
        "vartype": "BINARY",
    }


def warm_up_jobs() -> list[dict[str, Any]]:
    """The arguments of `sample` for each."""
    pair: dict[str, Any] = {"h": [0.1, 0.2], "edges": [[0, 1]], "J": [0.3]}
    stuck: dict[str, Any] = {"h": [0.0, 0.0, 0.0], "edges": [[0, 2], [1, 2]], "J": [-20.0, -20.0]}
    biased = stuck | {"h": [15.0, -15.0, 0.0], "J": [-40.0, -40.0]}  # too much so for clusters
    edges = graphs.chimera(4)
    chimera: dict[str, Any] = {"h": np.zeros(128), "edges": edges, "J": np.ones(len(edges))}
    dense: dict[str, Any] = {"h": np.ones(200), "J": np.ones((200, 200))}
    return [
        *(stuck | {"sampler": name} for name in ("gibbs", "tempering", "anneal", "neal", "chain")),
        biased | {"sampler": "gibbs"},
        pair | {"sampler": "anneal", "options": {"randomize_order": True}},
        dense | {"sampler": "anneal", "options": {"beta_range": [1e-3, 1e3], "num_sweeps": 100}},
        *(pair | {"sampler": name} for name in ("auto", "quick")),
        pair | {"sampler": "emulator", "options": {"gamma": 1, "readout_noise": 0.1}},
        *(chimera | {"sampler": "exact", "options": {"marginals": wanted}} for wanted in (False, True)),
        *(_assignment(side) | {"sampler": "solve", "options": {"effort": 0.005}} for side in (8, 16)),
    ]
