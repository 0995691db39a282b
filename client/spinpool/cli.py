"""The `spinpool` command. The service's packages add their commands through entry points."""

import json
import sys
from contextlib import suppress
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Annotated

import typer

from spinpool.calibration import measure
from spinpool.client import Client
from spinpool.console import needs_extra
from spinpool.contract.errors import PoolError
from spinpool.learn import with_settings

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(version("spinpool"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """A lab's shared Boltzmann sampler."""


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="Where the files go.", file_okay=False)] = Path("spinpool-demo"),
    steps: Annotated[int, typer.Option(min=1, help="Training steps, one job each.")] = 500,
    sampler: str = "auto",
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    as_json: Json = False,
) -> None:
    """Train a Boltzmann machine to denoise digits, through a temporary pool."""
    with needs_extra("all"):
        from spinpool.demo.run import describe, run_demo

    report = run_demo(out, steps=steps, sampler=sampler, seed=seed)
    print(json.dumps(report) if as_json else describe(report))


def _parse_option(text: str) -> tuple[str, object]:
    name, is_pair, value = text.partition("=")
    if not is_pair:
        raise typer.BadParameter(f"{text!r} is not NAME=VALUE", param_hint="--option")
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value


@app.command()
def calibrate(
    sampler: Annotated[str, typer.Option(help="The sampler to probe.")] = "emulator",
    option: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="One of its options; may be repeated.")
    ] = None,
    reads: Annotated[int, typer.Option(min=100, help="Samples of each probe.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    out: Annotated[Path, typer.Option(help="The picture.", dir_okay=False)] = Path("calibration.png"),
    as_json: Json = False,
) -> None:
    """Measure how far a running pool's sampler is from the Boltzmann law."""
    with needs_extra("all"):
        from spinpool.calibration.picture import draw

    options = dict(map(_parse_option, option or []))
    with Client() as pool:
        found = measure(with_settings(pool, sampler=sampler, options=options), num_reads=reads, seed=seed)
    out.parent.mkdir(parents=True, exist_ok=True)
    draw(out, found, sampler)
    print(
        json.dumps(found.summary() | {"picture": str(out)}) if as_json else f"{found.describe()}\nWrote {out}"
    )


def main() -> None:
    for command in entry_points(group="spinpool.commands"):
        app.command(command.name)(command.load())
    try:
        app(prog_name="spinpool")
    except (PoolError, OSError) as error:
        sys.exit(f"spinpool: {error}")
