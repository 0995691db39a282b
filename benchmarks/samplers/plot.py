"""The pictures in docs/benchmarks/sampling.md."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.samplers.defaults import Timing

_COLOURS = {
    "gibbs": "#0b5fa5",
    "THRML": "#c9c9c9",
    "neal": "#8a8a8a",
    "OpenJij": "#4d4d4d",
}


def _bars(axes: Axes, groups: list[str], series: dict[str, tuple[list[float], str]]) -> None:
    width = 0.84 / len(series)
    for i, (name, (values, colour)) in enumerate(series.items()):
        places = np.arange(len(groups)) + (i - (len(series) - 1) / 2) * width
        bars = axes.bar(places, values, width, label=name, color=colour)
        axes.bar_label(
            bars, [f"{value:.2g}" if value < 10 else f"{value:.0f}" for value in values], fontsize=8
        )
    axes.set_xticks(range(len(groups)), groups)
    axes.set_yscale("log")
    axes.margins(y=0.2)
    axes.legend(ncols=len(series), frameon=False, fontsize=8, loc="upper left", columnspacing=1)
    axes.spines[["top", "right"]].set_visible(False)


def draw(path: Path, speed: dict[str, dict[str, float]], times: dict[str, tuple[float, float]]) -> None:
    figure = Figure(figsize=(12, 4.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    _bars(
        left,
        list(speed),
        {name: ([ns[name] for ns in speed.values()], colour) for name, colour in _COLOURS.items()},
    )
    left.set(title="One spin update, one core (lower is better)", ylabel="nanoseconds")
    ours, theirs = (1e3 * np.array(list(times.values()))).T.tolist()
    _bars(
        right,
        list(times),
        {"spinpool": (ours, _COLOURS["gibbs"]), "neal's best setting": (theirs, _COLOURS["neal"])},
    )
    right.set(title="Time to an error of 0.03 on Chimera 4 (lower is better)", ylabel="milliseconds")
    figure.savefig(path, dpi=110)


def draw_defaults(path: Path, timings: list[Timing]) -> None:
    figure = Figure(figsize=(9, 0.25 * len(timings) + 1.2), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(timings))
    engine, pool, neal = np.array([(timing.engine, timing.pool, timing.neal) for timing in timings]).T
    is_answered = np.array([timing.sampler != "refused" for timing in timings])
    axes.hlines(places, engine, neal, color="#dddddd", zorder=0)
    axes.scatter(neal, places, color=_COLOURS["neal"], label="neal's annealing")
    axes.scatter(engine[is_answered], places[is_answered], color=_COLOURS["gibbs"], label="Engine, converged")
    axes.scatter(pool, places, color="#e08214", marker="|", s=90, label="through a pool")
    axes.scatter(
        engine[~is_answered], places[~is_answered], color="#b2182b", marker="x", label="NotConverged"
    )
    axes.set_yticks(places, [f"{timing.family}, N = {timing.size:,}" for timing in timings], fontsize=8)
    axes.set(xscale="log", xlabel="seconds", ylim=(len(timings) - 0.4, -0.8))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_title("A default call for 100 samples, on one core (left is better)")
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
