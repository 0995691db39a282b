"""`spinpool demo`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from spinpool.cli.options import Json, SamplerName
from spinpool.model.extras import needs_extra


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the model and the pictures.", file_okay=False)
    ] = Path("spinpool-demo"),
    steps: Annotated[int, typer.Option(min=1, metavar="N", help="How many training steps to take.")] = 500,
    sampler: SamplerName = "auto",
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The seed of the random numbers.")
    ] = 0,
    as_json: Json = False,
) -> None:
    """Watch a Boltzmann machine learn to clean up noisy digits.

    The demo needs no data and no set-up. It starts a temporary pool on this computer, trains a machine on
    scikit-learn's handwritten digits, and compares its error with that of scikit-learn's own model. It
    saves the machine and two pictures.

    Example:
      spinpool demo --out my-demo
    """
    with needs_extra("all"):
        from spinpool.demo.run import describe, run_demo

    report = run_demo(out, steps=steps, sampler=sampler, seed=seed)
    print(json.dumps(report) if as_json else describe(report))
