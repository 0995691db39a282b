"""Options that several commands take."""

import json
from contextlib import suppress
from typing import Annotated, Any

import typer

from spinpool.model.limits import MAX_SEED

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Seed = Annotated[int, typer.Option(min=0, max=MAX_SEED, show_default=True, metavar="N")]
SamplerName = Annotated[str, typer.Option("--sampler", help="Such as exact, gibbs, anneal or emulator.")]
SamplerOptions = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="NAME=VALUE", help="One of the sampler's options; may be repeated."),
]


def _parse_option(text: str) -> tuple[str, Any]:
    name, is_pair, value = text.partition("=")
    if not is_pair:
        raise typer.BadParameter(f"{text!r} is not NAME=VALUE", param_hint="--option")
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value


def parse_options(texts: list[str] | None) -> dict[str, Any]:
    return dict(map(_parse_option, texts or []))
