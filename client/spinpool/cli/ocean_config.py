"""`spinpool ocean-config`, which points Ocean programs at the pool.

Ocean merges every `dwave.conf` that it finds, then the environment, one setting at a time. So each setting
that could pair a token with the wrong host is given or cleared here.
"""

import os
import shlex
from typing import Annotated

from typer import Option

from spinpool.cli.account import connect
from spinpool.cli.printing import printable
from spinpool.model.errors import PoolError
from spinpool.wire.solver_names import ANNEAL_SUFFIX, BOLTZMANN_SUFFIX, LISTED_SOLVERS

_PROFILE = "spinpool"
# Ocean's settings that say where a request goes and what it carries, with the variable that overrides each.
_VARIABLES = {
    "endpoint": "DWAVE_API_ENDPOINT",
    "metadata_api_endpoint": "DWAVE_METADATA_API_ENDPOINT",
    "leap_api_endpoint": "DWAVE_LEAP_API_ENDPOINT",
    "token": "DWAVE_API_TOKEN",
    "solver": "DWAVE_API_SOLVER",
    "region": "DWAVE_API_REGION",
    "proxy": "DWAVE_API_PROXY",
    "headers": "DWAVE_API_HEADERS",
}
_FILE_ONLY = ("client_cert", "client_cert_key", "permissive_ssl")


def _exports(settings: dict[str, str]) -> list[str]:
    # An empty variable does not clear a file's setting, so no file is read.
    given = {_VARIABLES[name]: value for name, value in settings.items()} | {"DWAVE_CONFIG_FILE": os.devnull}
    cleared = [variable for variable in (*_VARIABLES.values(), "DWAVE_PROFILE") if variable not in given]
    return [f"unset {' '.join(cleared)}", *(f"export {name}={shlex.quote(v)}" for name, v in given.items())]


def _file(settings: dict[str, str]) -> list[str]:
    overriding = [
        variable
        for name, variable in _VARIABLES.items()
        if name != "solver" and os.environ.get(variable, "") not in ("", settings.get(name))
    ]
    if overriding:
        raise PoolError(
            f"your environment sets {', '.join(overriding)}, which Ocean would use in place of a part of "
            "this file, so a token could go to the wrong host. Unset each variable named here, or use --env"
        )
    # A profile inherits the [defaults] of the user's other files, unless it has an empty value of its own.
    profile = dict.fromkeys((*_VARIABLES, *_FILE_ONLY), "") | settings
    return [
        "# Save this as dwave.conf in the folder where you run your Ocean program.",
        "# It contains your token, so keep it private.",
        "# You get the lab's QPU if you have QPU quota, and otherwise a software solver.",
        "# To choose a software solver, set `solver` below to one of these:",
        *(f"#   {name}, {name}{BOLTZMANN_SUFFIX}, {name}{ANNEAL_SUFFIX}" for name in LISTED_SOLVERS),
        f"[defaults]\nprofile = {_PROFILE}\n\n[{_PROFILE}]",
        *(f"{name} = {value.replace('%', '%%')}".rstrip() for name, value in profile.items()),
    ]


def ocean_config(
    solver: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Make Ocean use this one of the pool's solvers. By default you get the lab's QPU if you "
            "have QPU quota, and otherwise a software solver.",
        ),
    ] = None,
    env: Annotated[
        bool, Option("--env", help="Print shell commands that set environment variables, in place of a file.")
    ] = False,
) -> None:
    """Print the settings that make D-Wave Ocean programs use your pool.

    With these settings, a program that calls DWaveSampler() sends its problems to the pool, with no change
    to its code. The output contains your token, so keep it private.

    Examples:
      spinpool ocean-config > dwave.conf       # for programs run in this folder
      eval "$(spinpool ocean-config --env)"    # for programs run from this shell
    """
    with connect() as pool:
        pool.usage()
    settings = {name: f"{pool.url}/sapi/" for name in _VARIABLES if name.endswith("endpoint")}
    settings |= {"token": pool.token} | ({"solver": printable(solver)} if solver else {})
    print(*(_exports if env else _file)(settings), sep="\n")
