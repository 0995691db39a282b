"""`spinpool users`: the admin's commands."""

import math
import sys
from typing import Annotated, Any

import typer
from typer import Option

from spinpool.cli.account import connect
from spinpool.cli.help_layout import Command, Group
from spinpool.cli.options import Json
from spinpool.cli.printing import print_accounts, print_json, printable
from spinpool.sdk.admin import Admin
from spinpool.sdk.client import Client
from spinpool.wire.users import Credentials, Period

users = typer.Typer(
    cls=Group,
    no_args_is_help=True,
    help="""Add users to a pool, and set their quotas.

    Only the pool's admin may do this. If you started the pool with `spinpool up`, you are its admin. Each
    user has a secret token, and a quota of processor (CPU) and quantum annealer (QPU) time.

    Example:
      spinpool users add rig-1 --qpu-seconds 60
    """,
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The user's name.")]
Cpu = Annotated[
    float | None,
    Option(
        min=0, metavar="SECONDS", help="The processor time allowed in each period, or `inf` for no limit."
    ),
]
Qpu = Annotated[
    float | None,
    Option(
        min=0,
        metavar="SECONDS",
        help="The QPU time allowed in each period. Only the admin's own quota may be `inf`, for no limit.",
    ),
]
Every = Annotated[
    Period | None,
    Option(
        metavar="day|week|month",
        help="How often the quota starts afresh. Periods follow the calendar in UTC, and weeks start on "
        "Monday.",
    ),
]


def _quota(cpu_seconds: float | None, qpu_seconds: float | None, period: str | None) -> dict[str, Any]:
    given = {"cpu_seconds": cpu_seconds, "qpu_seconds": qpu_seconds, "period": period}
    return {name: None if value == math.inf else value for name, value in given.items() if value is not None}


def _note_missing_qpu(pool: Client, qpu_seconds: float | None) -> None:
    if qpu_seconds and not any("qpu" in worker.samplers for worker in pool.status().workers):
        print(
            "No QPU worker is running. While this user has QPU time, their DWaveSampler() fails until one "
            "starts, and does not fall back to software.",
            file=sys.stderr,
        )


def _hand_over(credentials: Credentials, url: str, as_json: bool) -> None:
    if as_json:
        print_json(credentials)
    else:
        print(
            f"This is the token for {printable(credentials.name)}. Copy it now; it cannot be shown again.\n"
            f"\n  {credentials.token}\n"
        )
        print(f"Give it to the user, who enters it after running: spinpool login {url}")


def _change(name: str, as_json: bool, **changes: Any) -> None:
    with connect() as pool:
        account = Admin(pool).change_user(name, **changes)
        _note_missing_qpu(pool, changes.get("qpu_seconds"))
    print_json(account) if as_json else print_accounts([account])


@users.command(cls=Command)
def add(
    name: Name, cpu_seconds: Cpu = None, qpu_seconds: Qpu = None, period: Every = None, as_json: Json = False
) -> None:
    """Add a user, and print their token.

    By default a new user has unlimited CPU time and no QPU time, and the period is a month.

    Example:
      spinpool users add rig-1 --qpu-seconds 60
    """
    with connect() as pool:
        _hand_over(Admin(pool).add_user(name, **_quota(cpu_seconds, qpu_seconds, period)), pool.url, as_json)
        _note_missing_qpu(pool, qpu_seconds)


@users.command("list", cls=Command)
def list_users(as_json: Json = False) -> None:
    """Show every user's quota, and how much of it is used.

    Example:
      spinpool users list
    """
    with connect() as pool:
        (print_json if as_json else print_accounts)(Admin(pool).users())


@users.command(cls=Command)
def quota(
    name: Name, cpu_seconds: Cpu = None, qpu_seconds: Qpu = None, period: Every = None, as_json: Json = False
) -> None:
    """Change a user's quota.

    Any part of the quota that you leave out stays as it is.

    Example:
      spinpool users quota rig-1 --cpu-seconds 36000 --period week
    """
    _change(name, as_json, **_quota(cpu_seconds, qpu_seconds, period))


@users.command(cls=Command)
def disable(name: Name, as_json: Json = False) -> None:
    """Lock a user out of the pool.

    The pool refuses their token until you enable them again. Their jobs go on, and their results are kept.

    Example:
      spinpool users disable rig-1
    """
    _change(name, as_json, disabled=True)


@users.command(cls=Command)
def enable(name: Name, as_json: Json = False) -> None:
    """Let a disabled user back in, with the same token.

    Example:
      spinpool users enable rig-1
    """
    _change(name, as_json, disabled=False)


@users.command(cls=Command)
def rotate(name: Name, as_json: Json = False) -> None:
    """Replace a user's token, if it was lost or leaked.

    The new token is printed, and the old one stops working.

    Example:
      spinpool users rotate rig-1
    """
    with connect() as pool:
        _hand_over(Admin(pool).rotate_token(name), pool.url, as_json)
