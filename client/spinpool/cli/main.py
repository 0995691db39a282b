"""The `spinpool` command. The service's packages add their commands through entry points."""

import atexit
import gc
import sys
from importlib.metadata import entry_points, version
from pkgutil import resolve_name
from typing import Annotated

import typer

from spinpool.cli.help_layout import Command, Group
from spinpool.model.errors import PoolError

app = typer.Typer(
    cls=Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_RUNNING = "Run a pool"
# For each section of the help, its commands and the modules that hold them.
_SECTIONS = {
    "Start here": {"demo": "demo", "sample": "sample", "solve": "solve", "train": "train"},
    "Experiments": {"calibrate": "calibrate", "reproduce": "reproduce"},
    "Use a pool": dict.fromkeys(("login", "logout", "status", "jobs", "cancel", "usage"), "account")
    | {"ocean-config": "ocean_config"},
    _RUNNING: {"users": "users"},
}


def _show_version(asked: bool) -> None:
    if asked:
        print(version("spinpool"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Draw Boltzmann samples of Ising and QUBO problems, find their lowest energies, and train Boltzmann
    machines.

    Everything under "Start here" works on this computer alone. A pool is an optional server that a lab
    shares. Once you have started one or logged in to one, `sample`, `solve` and `train` run their work there.

    Examples:
      spinpool demo
      spinpool solve problem.qubo
      spinpool sample --help
    """


def _add_commands(asked: str) -> None:
    """Only the one that is asked for, since importing them all takes longer than a small job does."""
    commands = {
        name: (section, f"spinpool.cli.{module}:{name.replace('-', '_')}")
        for section, modules in _SECTIONS.items()
        for name, module in modules.items()
    }
    if asked not in commands:
        added = sorted(entry_points(group="spinpool.commands"), key=lambda entry: entry.name != "up")
        commands |= {entry.name: (_RUNNING, entry.value) for entry in added}
    for name in [asked] if asked in commands else commands:
        section, place = commands[name]
        if isinstance(command := resolve_name(place), typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=section)
        else:
            app.command(name, cls=Command, rich_help_panel=section)(command)


def main() -> None:
    atexit.register(gc.freeze)  # collecting numba's objects at exit would add a fifth to a small job
    _add_commands("".join(sys.argv[1:2]))
    try:
        app(prog_name="spinpool")
    except (PoolError, OSError) as error:
        sys.exit(f"spinpool: {error}")
