"""The picture that `spinpool calibrate` writes."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from spinpool.calibration.probes import Calibration


def draw(path: Path, found: Calibration, sampler: str) -> None:
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    figure.suptitle(
        f"{sampler}, asked for beta 1: effective beta {found.effective_beta:.2f}", parse_math=False
    )
    states, offsets = figure.subplots(1, 2)

    states.loglog(
        found.expected.ravel(), np.where(found.observed, found.observed, np.nan).ravel(), ".", ms=2, alpha=0.2
    )
    states.axline((1e-3, 1e-3), (1e-2, 1e-2), color="black", linewidth=1, label="the Boltzmann distribution")
    states.set(xlabel="A state's probability", ylabel="Its share of the samples")
    states.set_title(f"Distance {found.distance:.3f} (sampling noise {found.sampling_distance:.3f})")

    band = 2 * found.offset_error
    offsets.axhspan(-band, band, color="0.8", label="twice the sampling noise")
    offsets.bar(range(len(found.offsets)), found.offsets, width=1)
    offsets.margins(y=0.2)
    offsets.set(
        xlabel="Qubit",
        ylabel="Unwanted field, times beta",
        title=f"Unwanted fields: {found.rms_offset:.3f} RMS",
    )
    for axes in (states, offsets):
        axes.legend(frameon=False, loc="upper left")
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
