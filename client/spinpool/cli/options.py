"""Options that several commands take."""

import json
from contextlib import suppress
from typing import Annotated, Any

import typer

from spinpool.model.limits import MAX_SEED

SAMPLING = "Sampling"  # a section of the help

Json = Annotated[bool, typer.Option("--json", help="Print JSON for a program to read, in place of the text.")]
Seed = Annotated[int, typer.Option(min=0, max=MAX_SEED, metavar="N", help="The seed of the random numbers.")]
SamplerName = Annotated[
    str,
    typer.Option(
        "--sampler",
        metavar="NAME",
        help="The method that draws the samples. `auto` picks one that suits the problem. Others are "
        "`exact`, `gibbs` and `tempering` for Boltzmann samples, `anneal` for low energies, `qpu` for a "
        "D-Wave annealer, and `emulator` for a software imitation of one.",
        rich_help_panel=SAMPLING,
    ),
]
SamplerOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--option",
        metavar="NAME=VALUE",
        help="Set an option of the sampler, such as time_limit=10 (in seconds) or num_sweeps=1000 (a sweep "
        "updates every variable once). VALUE is JSON or a plain word. May be repeated.",
        rich_help_panel=SAMPLING,
    ),
]


def _parse_option(text: str) -> tuple[str, Any]:
    name, is_pair, value = text.partition("=")
    if not is_pair:
        raise typer.BadParameter(
            f"{text!r} must have the form NAME=VALUE, as in num_sweeps=1000", param_hint="--option"
        )
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value


def parse_options(texts: list[str] | None) -> dict[str, Any]:
    return dict(map(_parse_option, texts or []))
