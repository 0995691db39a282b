"""The picture in docs/benchmarks.md."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_COLOURS = {
    "gibbs": "#0b5fa5",
    "gibbs, AVX2": "#6aaed6",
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


def draw(path: str, speed: dict[str, dict[str, float]], times: dict[str, tuple[float, float]]) -> None:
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
    right.set(title="Time to an RMS error of 0.03 on C4 (lower is better)", ylabel="milliseconds")
    figure.savefig(path, dpi=110)
