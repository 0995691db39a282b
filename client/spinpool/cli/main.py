"""The `spinpool` command. The service's packages add their commands through entry points."""

import sys
from importlib.metadata import entry_points, version
from typing import Annotated, Any

import typer

from spinpool.cli import account, calibrate, demo, files, ocean_config, reproduce, train, users
from spinpool.model.errors import PoolError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

_PANELS: dict[str, list[Any]] = {
    "Training": [demo.demo, train.train, reproduce.reproduce],
    "Sampling": [files.sample, files.solve, calibrate.calibrate],
    "Your pool": [
        account.login,
        account.logout,
        account.status,
        account.jobs,
        account.cancel,
        account.usage,
        ocean_config.ocean_config,
    ],
}


def _show_version(asked: bool) -> None:
    if asked:
        print(version("spinpool"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """A lab's shared Boltzmann sampler."""


def main() -> None:
    for panel, commands in _PANELS.items():
        for command in commands:
            app.command(rich_help_panel=panel)(command)
    for entry in entry_points(group="spinpool.commands"):
        app.command(entry.name, rich_help_panel="Running a pool")(entry.load())
    app.add_typer(users.app, name="users", rich_help_panel="Running a pool")
    try:
        app(prog_name="spinpool")
    except (PoolError, OSError) as error:
        sys.exit(f"spinpool: {error}")
