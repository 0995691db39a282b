"""Nanoseconds for one spin update at beta 1, with all of a job's other work counted in."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import networkx as nx
import numpy as np
from dwave.graphs import pegasus_graph
from llvmlite.binding import get_host_cpu_features

from benchmarks.common import in_process, interleaved, one_core, pool_with, print_table, spin_glass
from spinpool import graphs

READS = 1024
OUR_UPDATES, PEER_UPDATES = 4e9, 3e7  # about a second, and half of one
_BOTH_CORES = "gibbs, two separate jobs at once"
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}


def problems() -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    pegasus = np.array(nx.convert_node_labels_to_integers(pegasus_graph(6), ordering="sorted").edges)
    edges = {"Chimera 4": graphs.chimera(4), "Chimera 16": graphs.chimera(16), "Pegasus 6": pegasus}
    return {name: spin_glass(pairs) for name, pairs in edges.items()}


def _at_once(first: Callable[[], object], second: Callable[[], object]) -> None:
    """What two cores can give at best. Virtual ones may share a physical core."""
    with ThreadPoolExecutor(1) as thread:
        other = thread.submit(second)
        first()
        other.result()


def measure(with_others: bool) -> dict[str, dict[str, float]]:
    from benchmarks.samplers import peers

    times: dict[str, dict[str, float]] = {}
    with pool_with(threads=1) as one, pool_with(threads=2) as two:
        for graph, problem in problems().items():
            size = len(problem[0])
            sweeps = int(OUR_UPDATES / READS / size)
            job = {"sampler": "gibbs", "num_reads": READS, "options": {"num_sweeps": sweeps}}
            ours = {
                "gibbs": partial(in_process, *problem, **job),
                "gibbs, service": partial(one.sample, *problem, **job),
            }
            makers = {"neal": (peers.with_neal, 4)}
            if with_others:
                ours["gibbs, service, two threads"] = partial(two.sample, *problem, **job)
                ours[_BOTH_CORES] = partial(_at_once, ours["gibbs"], ours["gibbs, service"])
                makers |= {"OpenJij": (peers.with_openjij, 2), "THRML": (peers.with_thrml, 64)}
            calls, updates = dict(ours), dict.fromkeys(ours, READS * sweeps * size)
            updates[_BOTH_CORES] = 2 * updates["gibbs"]
            with one_core():
                for name, (make, reads) in makers.items():
                    peer_sweeps = int(PEER_UPDATES / reads / size)
                    calls[name], updates[name] = make(problem, reads, peer_sweeps), reads * peer_sweeps * size
                    calls[name]()  # any threads that it starts stay on this core
            times[graph] = {name: 1e9 * s / updates[name] for name, s in interleaved(calls, rounds=9).items()}
    return times


def run() -> dict[str, dict[str, float]]:
    times = measure(with_others=True)

    def row(label: str, table: dict[str, dict[str, float]], name: str) -> list[str]:
        return [label, *(f"{ns[name]:.3g} ({ns['neal'] / ns[name]:.3g})" for ns in table.values())]

    rows = [row(name, times, name) for name in times["Chimera 4"]]
    if get_host_cpu_features().get("avx512f"):
        command = [sys.executable, "-m", __name__]
        narrow = json.loads(subprocess.check_output(command, env=os.environ | AVX2))
        rows += [row(f"{name}, AVX2", narrow, name) for name in ("gibbs", "gibbs, service")]
    print_table("Nanoseconds a spin update (times faster than neal)", ["sampler", *times], rows)
    return times


if __name__ == "__main__":
    print(json.dumps(measure(with_others=False)))
