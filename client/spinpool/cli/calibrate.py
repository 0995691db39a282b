"""`spinpool calibrate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from spinpool.calibration import measure
from spinpool.cli.console import can_draw
from spinpool.cli.options import SAMPLING, Json, SamplerName, SamplerOptions, Seed, parse_options
from spinpool.learn import with_settings
from spinpool.sdk.fallback import pool_or_engine


def calibrate(
    sampler: SamplerName = "emulator",
    options: SamplerOptions = None,
    reads: Annotated[
        int,
        typer.Option(
            min=100,
            metavar="N",
            help="How many samples to draw of each test problem.",
            rich_help_panel=SAMPLING,
        ),
    ] = 10_000,
    seed: Seed = 0,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Where to save a picture of the result.", dir_okay=False)
    ] = Path("calibration.png"),
    as_json: Json = False,
) -> None:
    """Measure how far a sampler is from the Boltzmann distribution.

    A device never runs quite the problem that you give it. This command samples nine test problems on 128
    qubits, whose exact distributions are known. It reports the beta (one over the temperature) that the
    sampler really has, the unwanted field on its qubits, and the distance from the right distribution. It
    uses your pool if you have one, and otherwise runs on this computer.

    Examples:
      spinpool calibrate                  # the emulator, a software device
      spinpool calibrate --sampler qpu    # your pool's D-Wave annealer
    """
    settings = {"sampler": sampler, "options": parse_options(options)}
    with pool_or_engine() as pool:
        found = measure(with_settings(pool, **settings), num_reads=reads, seed=seed)
    if is_drawn := can_draw():
        from spinpool.calibration.picture import draw

        out.parent.mkdir(parents=True, exist_ok=True)
        draw(out, found, sampler)
    summary = found.summary() | {"picture": str(out) if is_drawn else None}
    print(json.dumps(summary) if as_json else found.describe() + f"\nWrote {out}." * is_drawn)
