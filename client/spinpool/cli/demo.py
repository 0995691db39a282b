"""`spinpool demo`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from spinpool.cli.options import Json, SamplerName
from spinpool.model.extras import needs_extra


def demo(
    out: Annotated[Path, typer.Option(help="Where the files go.", file_okay=False)] = Path("spinpool-demo"),
    steps: Annotated[int, typer.Option(min=1, help="Training steps, one job each.")] = 500,
    sampler: SamplerName = "auto",
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    as_json: Json = False,
) -> None:
    """Train a Boltzmann machine to denoise digits, through a temporary pool."""
    with needs_extra("all"):
        from spinpool.demo.run import describe, run_demo

    report = run_demo(out, steps=steps, sampler=sampler, seed=seed)
    print(json.dumps(report) if as_json else describe(report))
