"""`spinpool users`: the admin's commands."""

import math
from typing import Annotated, Any

import typer
from typer import Option

from spinpool.cli.account import connect
from spinpool.cli.options import Json
from spinpool.cli.printing import print_accounts, print_json, printable
from spinpool.sdk.admin import Admin
from spinpool.wire.users import Credentials, Period

users = typer.Typer(no_args_is_help=True, help="Add, list and change the pool's users. For the admin.")

Cpu = Annotated[float | None, Option(min=0, help="In each period; `inf` is no limit.")]
Qpu = Annotated[float | None, Option(min=0, help="In each period; `inf`, for the admin alone, is no limit.")]
Every = Annotated[Period | None, Option(help="By the UTC calendar.")]


def _quota(cpu_seconds: float | None, qpu_seconds: float | None, period: str | None) -> dict[str, Any]:
    given = {"cpu_seconds": cpu_seconds, "qpu_seconds": qpu_seconds, "period": period}
    return {name: None if value == math.inf else value for name, value in given.items() if value is not None}


def _hand_over(credentials: Credentials, url: str, as_json: bool) -> None:
    if as_json:
        print_json(credentials)
    else:
        print(
            f"The token of {printable(credentials.name)}, which is shown only now:\n\n  {credentials.token}\n"
        )
        print(f"They can keep it with: spinpool login {url}")


def _change(name: str, as_json: bool, **changes: Any) -> None:
    with connect() as pool:
        account = Admin(pool).change_user(name, **changes)
    print_json(account) if as_json else print_accounts([account])


@users.command()
def add(
    name: str, cpu_seconds: Cpu = None, qpu_seconds: Qpu = None, period: Every = None, as_json: Json = False
) -> None:
    """Add a user: by default with unlimited CPU time and no QPU time, counted by the month."""
    with connect() as pool:
        _hand_over(Admin(pool).add_user(name, **_quota(cpu_seconds, qpu_seconds, period)), pool.url, as_json)


@users.command("list")
def list_users(as_json: Json = False) -> None:
    """Show everyone's quota and usage."""
    with connect() as pool:
        (print_json if as_json else print_accounts)(Admin(pool).users())


@users.command()
def quota(
    name: str, cpu_seconds: Cpu = None, qpu_seconds: Qpu = None, period: Every = None, as_json: Json = False
) -> None:
    """Change the parts of a user's quota that are given."""
    _change(name, as_json, **_quota(cpu_seconds, qpu_seconds, period))


@users.command()
def disable(name: str, as_json: Json = False) -> None:
    """Refuse a user's token. Their jobs and results stay."""
    _change(name, as_json, disabled=True)


@users.command()
def enable(name: str, as_json: Json = False) -> None:
    """Take a disabled user's token again."""
    _change(name, as_json, disabled=False)


@users.command()
def rotate(name: str, as_json: Json = False) -> None:
    """Give a user a new token. The old one stops working."""
    with connect() as pool:
        _hand_over(Admin(pool).rotate_token(name), pool.url, as_json)
