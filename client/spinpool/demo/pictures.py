"""The demo's two pictures."""

import math
from pathlib import Path

from matplotlib.figure import Figure

from spinpool.contract.arrays import Floats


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
    axes.set(xlabel="Training steps (one job each)", ylabel="Test error per pixel, one read", ylim=(0, None))
    axes.set_title("Denoising 8 x 8 digits")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)


def draw_images(path: Path, rows: dict[str, Floats]) -> None:
    count, pixels = next(iter(rows.values())).shape
    figure = Figure(figsize=(0.75 * count + 1, 0.8 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), count, squeeze=False)
    for (name, images), line in zip(rows.items(), grid, strict=True):
        line[0].set_ylabel(name, rotation=0, ha="right", va="center")
        for image, axes in zip(images, line, strict=True):
            axes.imshow(image.reshape(math.isqrt(pixels), -1), cmap="gray_r", vmin=0, vmax=1)
            axes.set(xticks=[], yticks=[])
    figure.savefig(path, dpi=130)
