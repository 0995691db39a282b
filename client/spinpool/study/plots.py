"""The study's two pictures."""

from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import sem

from spinpool.learn import TRAINERS
from spinpool.study.design import DEVICES, GRAPHS, MANY_UNITS, METHODS, TASKS
from spinpool.study.findings import Findings, Key


def draw_errors(path: Path, findings: Findings) -> None:
    columns = list(product(TASKS, DEVICES))
    figure = Figure(figsize=(12, 0.6 + 3 * len(findings.datasets)), layout="constrained")
    grid = figure.subplots(len(findings.datasets), len(columns), sharey="row", squeeze=False)
    for axes, (data, (task, device)) in zip(grid.flat, product(findings.datasets, columns), strict=True):
        for place, graph in enumerate(GRAPHS):
            runs = [findings.values[Key(data, MANY_UNITS, method, device, task, graph)] for method in METHODS]
            across = np.arange(len(METHODS)) + 0.27 * (place - 1)
            axes.bar(
                across, np.mean(runs, axis=1), 0.27, yerr=sem(runs, axis=1), label=graph, color=f"C{place}"
            )
        axes.axhline(findings.untouched[data, task], color="grey", linestyle="--", label="doing nothing")
        axes.set_xticks(
            range(len(METHODS)), [TRAINERS[method].title.replace(" ", "\n") for method in METHODS]
        )
        axes.set_title(f"{data}: {task}, {device}")
        axes.spines[["top", "right"]].set_visible(False)
    for row in grid:
        row[0].set_ylabel("Test error per pixel")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


def draw_couplings(path: Path, findings: Findings) -> None:
    claim = findings.coupling_claim()
    figure = Figure(figsize=(9, 1.2 + 0.28 * len(claim)), layout="constrained")
    axes = figure.subplots()
    sizes = np.array([abs(findings.values[key].mean()) for key in claim]) / 100
    for place, graph in enumerate(GRAPHS[1:], 1):
        means, margins = np.array([gains[graph][:2] for gains in claim.values()]).T / sizes
        down = np.arange(len(claim)) + 0.3 * (place - 1.5)
        axes.errorbar(means, down, xerr=margins, fmt="o", markersize=4, label=graph, color=f"C{place}")
    axes.axvline(0, color="grey", linewidth=1)
    axes.set_yticks(
        range(len(claim)),
        [f"{k.data}, {k.units} units, {TRAINERS[k.method].title}, {k.measure}" for k in claim],
    )
    axes.set(xlabel="Gain over no couplings in per cent, with 95% intervals", ylim=(len(claim), -1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)
