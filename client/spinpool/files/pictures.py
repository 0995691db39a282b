"""Pictures of training and of samples."""

import math
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from spinpool.model.arrays import Floats
from spinpool.wire.status import Histogram

_MOST_FILTERS = 128


def draw_learning_curve(path: Path, curve: dict[int, float], baselines: dict[str, float]) -> None:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    steps, errors = list(curve), list(curve.values())
    axes.plot(steps, errors, marker="o", markersize=3)
    lines = {**baselines, "spinpool": errors[-1]}
    for name, error in lines.items():
        colour = "grey" if name in baselines else "C0"
        if name in baselines:
            axes.axhline(error, color=colour, linestyle="--", linewidth=1)
        label = f"{name}  {error:.3f}"
        axes.annotate(label, (steps[-1], error), (0, 6), textcoords="offset points", ha="right", color=colour)
    axes.set(xlabel="Training steps", ylabel="Test error per pixel", ylim=(0, None))
    axes.set_title("Denoising 8 x 8 digits")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)


def draw_curves(
    path: Path, losses: Floats, validation: dict[int, float], loss_name: str, measure: str
) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    left, *right = np.atleast_1d(figure.subplots(1, 1 + bool(validation)))
    left.plot(np.arange(1, len(losses) + 1), losses, linewidth=0.8)
    left.set(title="Each step's minibatch", ylabel=loss_name)
    for axes in right:
        axes.plot(list(validation), list(validation.values()), marker="o", markersize=3)
        axes.set(title="Validation", ylabel=measure.capitalize())
    for axes in (left, *right):
        axes.set_xlabel("Steps")
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)


def _as_square(pixels: np.ndarray) -> Floats:
    """Row by row. Where the count is no square, the last places are left blank."""
    side = math.isqrt(len(pixels) - 1) + 1
    return np.append(pixels, np.full(-len(pixels) % side, np.nan)).reshape(-1, side)


def _draw_sheet(path: Path, rows: np.ndarray, across: int, title: str, **colours: Any) -> None:
    tiles = [np.pad(_as_square(row), (0, 1), constant_values=np.nan) for row in rows]
    across = min(len(tiles), across)
    tiles += [tiles[0] * np.nan] * (-len(tiles) % across)
    sheet = np.block([tiles[first : first + across] for first in range(0, len(tiles), across)])
    lines = textwrap.wrap(title, 110)
    height = 0.3 + 0.25 * len(lines) + 9 * sheet.shape[0] / sheet.shape[1]
    figure = Figure(figsize=(9, height), layout="constrained")
    axes = figure.subplots()
    axes.imshow(sheet, interpolation="nearest", **colours)
    axes.set_title("\n".join(lines), fontsize=10)
    axes.set_axis_off()
    figure.savefig(path, dpi=130)


def draw_filters(path: Path, W: Floats) -> None:
    """The strongest hidden units' weights, each on its own scale."""
    strongest = W.T[np.argsort(-np.abs(W).sum(axis=0))[:_MOST_FILTERS]]
    scaled = strongest / np.abs(strongest).max(axis=1, keepdims=True, initial=1e-12)
    title = "Each hidden unit's weights: red is positive, blue negative"
    _draw_sheet(path, scaled, 16, title, cmap="RdBu_r", vmin=-1, vmax=1)


def draw_samples(path: Path, images: np.ndarray, verdict: str) -> None:
    colours = colormaps["gray_r"].with_extremes(bad="lightsteelblue")
    _draw_sheet(path, images, 8, f"Samples of the machine. {verdict}", cmap=colours, vmin=0, vmax=1)


def draw_images(path: Path, rows: dict[str, np.ndarray]) -> None:
    count = len(next(iter(rows.values())))
    figure = Figure(figsize=(0.75 * count + 1, 0.8 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), count, squeeze=False)
    for (name, images), line in zip(rows.items(), grid, strict=True):
        line[0].set_ylabel(name, rotation=0, ha="right", va="center")
        for image, axes in zip(images, line, strict=True):
            axes.imshow(_as_square(image), cmap="gray_r", vmin=0, vmax=1)
            axes.set(xticks=[], yticks=[])
    figure.savefig(path, dpi=130)


def draw_histogram(path: Path, histogram: Histogram, title: str) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.bar(
        histogram.edges[:-1], histogram.counts, np.diff(histogram.edges), align="edge", edgecolor="white"
    )
    axes.set(xlabel="Energy", ylabel="Reads")
    axes.set_title(title, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)
