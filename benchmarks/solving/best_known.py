"""The time to a best known value, and what the peers have by then. Set INSTANCES to the files' folder.

A dense problem's goal is the best of three runs with other seeds. It draws `docs/images/solving.png`.
"""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

import spinpool
from benchmarks.common import one_core, print_table, timed
from benchmarks.solving import families
from benchmarks.solving.solvers import load_kernels, solvers_for, terms_of
from spinpool.model.arguments import problem_terms, request_fields
from spinpool_engine.analysis import graph
from spinpool_engine.work import Monitor, work

SEEDS, ENOUGH = range(100, 110), 8
CUTS = {"G70": (9591, 2), "G67": (6940, 10), "G55": (10295, 10), "G22": (13359, 2)}
DENSE = {
    "Full QUBO, 2,000": (families.full_qubo, 2000),
    "SK, 1,000": (families.sherrington_kirkpatrick, 1000),
    "Planted Wishart, 96": (families.planted_wishart, 96),
}
DENSE_SECONDS = 4


class Case(NamedTuple):
    name: str
    terms: dict[str, Any]
    goal: float  # an energy
    seconds: float
    value: Callable[[float], float] = float  # as it is usually quoted


def _trace(case: Case, seed: int) -> list[tuple[float, float]]:
    """Seconds and lowest energies, until the goal is reached. The set-up counts."""
    graph._recent.clear()
    started, monitor, points = time.perf_counter(), Monitor(), [(0.0, math.inf)]
    settings = {"sampler": "solve", "num_reads": 1, "seed": seed, "options": {"time_limit": case.seconds}}
    for _ in work(request_fields(problem_terms(**{"offset": 0.0} | case.terms), settings), monitor=monitor):
        if (energy := monitor.read().lowest_energy) is not None and energy < points[-1][1]:
            points.append((time.perf_counter() - started, energy))
            if energy <= case.goal:
                break
    return points[1:]


def _cases() -> list[Case]:
    folder = Path(os.environ["INSTANCES"])
    lengths = np.zeros((26, 26))
    lengths[np.tril_indices(26)] = (folder / "fri26.tsp").read_text().split("SECTION")[1].split()[:351]
    cases = [Case("fri26", terms_of(families.tour(lengths + lengths.T)), 937.001, 10)]
    for name, (cut, seconds) in CUTS.items():
        instance = spinpool.read(folder / f"{name}.txt", "maxcut")
        cases.append(Case(name, instance.terms, 2 * (instance.cut(0) - cut) + 1e-3, seconds, instance.cut))
    for name, (family, size) in DENSE.items():
        case = Case(name, terms_of(family(np.random.default_rng(100), size)), -math.inf, DENSE_SECONDS)
        cases.append(case._replace(goal=min(_trace(case, seed)[-1][1] for seed in range(3)) + 1e-6))
    return cases


def main() -> None:
    figure, rows = Figure(figsize=(13, 6), layout="constrained"), []
    with one_core():
        load_kernels()
        for case, axes in zip(_cases(), figure.subplots(2, 4).flat, strict=True):
            traces = [_trace(case, seed) for seed in SEEDS]
            times = sorted(seconds if energy <= case.goal else math.inf for *_, (seconds, energy) in traces)
            row = [case.name, f"{case.value(case.goal):,.{2 * (abs(case.goal) < 900)}f}", f"{case.seconds:g}"]
            row += [str(np.isfinite(times).sum()), f"{times[ENOUGH - 1]:.2f}"]
            for number, trace in enumerate(traces):
                seconds, energies = np.transpose(trace)
                values = [case.value(energy) for energy in energies]
                axes.step(seconds, values, "C0", where="post", alpha=0.4, label=None if number else "solve")
            solvers, shown = solvers_for(case.terms), [min(energy for _, energy in trace) for trace in traces]
            for colour, name in (("C1", "neal"), ("C2", "tabu")):
                runs = [timed(lambda: solvers[name](case.seconds / 4**k, k)) for k in (3, 2, 1, 0)]  # noqa: B023
                axes.plot(
                    *np.transpose([(t, case.value(e)) for t, e in runs]), "o-", color=colour, label=name
                )
                reached = [seconds for seconds, energy in runs if energy <= case.goal]
                row.append(
                    f"{min(reached):.2f} s"
                    if reached
                    else f"{case.value(runs[-1][1]):,.{2 * (abs(case.goal) < 900)}f}"
                )
                shown.append(runs[-1][1])
            gap = max(4 * (min(shown[-2:]) - case.goal), 4e-3 * abs(case.goal), 5)
            axes.axhline(case.value(case.goal), color="grey", linestyle=":")
            axes.set(
                xscale="log",
                title=case.name,
                xlabel="seconds",
                ylabel="cut" if case.name in CUTS else "energy",
            )
            axes.xaxis.set_minor_formatter(NullFormatter())
            axes.set_ylim(sorted([case.value(case.goal - gap / 8), case.value(case.goal + gap)]))
            rows.append(row)
    figure.axes[0].legend()
    figure.savefig("docs/images/solving.png", dpi=80)
    header = ["problem", "goal", "limit, s", "seeds that reach it", "the eighth, s", "neal", "tabu"]
    print_table(f"Time to a goal, in {len(SEEDS)} seeds", header, rows)
