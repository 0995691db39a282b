"""The `spinpool` command. The service's packages add their commands through entry points."""

import atexit
import gc
import sys
from importlib.metadata import entry_points, version
from pkgutil import resolve_name
from typing import Annotated

import typer

from spinpool.model.errors import PoolError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

# For each panel of the help, its commands and the modules that hold them.
_PANELS = {
    "Training": {"demo": "demo", "train": "train", "reproduce": "reproduce"},
    "Sampling": {"sample": "sample", "solve": "solve", "calibrate": "calibrate"},
    "Your pool": dict.fromkeys(("login", "logout", "status", "jobs", "cancel", "usage"), "account")
    | {"ocean-config": "ocean_config"},
    "Running a pool": {"users": "users"},
}


def _show_version(asked: bool) -> None:
    if asked:
        print(version("spinpool"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """A Boltzmann sampler, in this process or shared by a lab."""


def _add_commands(asked: str) -> None:
    """Only the one that is asked for, since importing them all takes longer than a small job does."""
    commands = {
        name: (panel, f"spinpool.cli.{module}:{name.replace('-', '_')}")
        for panel, modules in _PANELS.items()
        for name, module in modules.items()
    }
    if asked not in commands:
        commands |= {e.name: ("Running a pool", e.value) for e in entry_points(group="spinpool.commands")}
    for name in [asked] if asked in commands else commands:
        panel, place = commands[name]
        if isinstance(command := resolve_name(place), typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)


def main() -> None:
    atexit.register(gc.freeze)  # collecting numba's objects at exit would add a fifth to a small job
    _add_commands("".join(sys.argv[1:2]))
    try:
        app(prog_name="spinpool")
    except (PoolError, OSError) as error:
        sys.exit(f"spinpool: {error}")
