"""`spinpool calibrate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from spinpool.calibration import measure
from spinpool.cli.console import can_draw
from spinpool.cli.options import Json, SamplerName, SamplerOptions, Seed, parse_options
from spinpool.learn import with_settings
from spinpool.sdk.fallback import pool_or_engine


def calibrate(
    sampler: SamplerName = "emulator",
    options: SamplerOptions = None,
    reads: Annotated[int, typer.Option(min=100, help="Samples of each probe.")] = 10_000,
    seed: Seed = 0,
    out: Annotated[Path, typer.Option(help="The picture.", dir_okay=False)] = Path("calibration.png"),
    as_json: Json = False,
) -> None:
    """Measure how far a sampler is from the Boltzmann law, through your pool or else in this process."""
    settings = {"sampler": sampler, "options": parse_options(options)}
    with pool_or_engine() as pool:
        found = measure(with_settings(pool, **settings), num_reads=reads, seed=seed)
    if is_drawn := can_draw():
        from spinpool.calibration.picture import draw

        out.parent.mkdir(parents=True, exist_ok=True)
        draw(out, found, sampler)
    summary = found.summary() | {"picture": str(out) if is_drawn else None}
    print(json.dumps(summary) if as_json else found.describe() + f"\nWrote {out}" * is_drawn)
