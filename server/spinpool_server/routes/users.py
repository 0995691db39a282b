"""Users, for the admin, and usage, for everyone."""

import io
import logging
from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from spinpool.files.spreadsheet import write_csv
from spinpool.wire.users import ADMIN, Account, Credentials, Day, NewUser, Spending, UserChange
from spinpool_server import openapi
from spinpool_server.auth import require_admin
from spinpool_server.bodies import read_small_json
from spinpool_server.service import User, admin_only, service_of
from spinpool_store.users import UserStore

router = APIRouter(tags=["users"])
log = logging.getLogger(__name__)


@router.post(
    "/v1/users",
    dependencies=[admin_only],
    responses=openapi.errors(403, 409, 413, 422),
    openapi_extra=openapi.body(NewUser),
)
async def add_user(request: Request) -> Credentials:
    """Add a user, and get their token. With no `quota`, CPU time is unlimited and QPU time is 0."""
    added = await service_of(request).store.users.add(NewUser.parse(await read_small_json(request)))
    log.info("user added", extra={"user": added.name})
    return added


@router.get("/v1/users", dependencies=[admin_only], responses=openapi.errors(403))
async def list_users(request: Request) -> list[Account]:
    """Everyone's quota and usage."""
    return await service_of(request).store.users.accounts()


@router.patch(
    "/v1/users/{name}",
    dependencies=[admin_only],
    responses=openapi.errors(403, 404, 413, 422),
    openapi_extra=openapi.body(UserChange),
)
async def change_user(request: Request, name: str) -> Account:
    """Change a quota, or disable or enable a user. A disabled user's jobs and results stay."""
    service, change = service_of(request), UserChange.parse(await read_small_json(request))
    account = await service.store.users.change(name, change)
    service.authenticator.forget_tokens()
    log.info("user changed", extra={"user": name, "change": change.model_dump(exclude_unset=True)})
    return account


@router.post("/v1/users/{name}/token", dependencies=[admin_only], responses=openapi.errors(403, 404, 422))
async def rotate_token(request: Request, name: str) -> Credentials:
    """Give a user a new token. The old one stops working."""
    service = service_of(request)
    rotated = await service.store.users.rotate_token(name)
    service.authenticator.forget_tokens()
    log.info("token rotated", extra={"user": name})
    return rotated


Whose = Annotated[str, Query(description="For the admin: whose usage.")]


async def _account(users: UserStore, me: str, user: str) -> Account:
    if user not in ("", me):
        require_admin(me)
    return await users.account(user or me)


async def _ledger(users: UserStore, me: str, user: str, since: date = date.min) -> list[Day]:
    accounts = await users.accounts() if me == ADMIN and not user else [await _account(users, me, user)]
    return [
        Day(user=account.name, date=day, **dict(spent))
        for account in accounts
        for day, spent in (await users.days(account.name, since)).items()
    ]


def _as_csv(ledger: list[Day]) -> Response:
    rows: list[list[object]] = [["user", "date", *Spending.model_fields]]
    rows += (
        [day.user, str(day.date), *(round(getattr(day, what), 6) for what in Spending.model_fields)]
        for day in ledger
    )
    write_csv(text := io.StringIO(), rows)
    headers = {"Content-Disposition": 'attachment; filename="usage.csv"'}
    return Response(text.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")


@router.get(
    "/v1/usage",
    response_model=Account,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}
    | openapi.errors(403, 404, 422),
)
async def read_usage(
    request: Request,
    me: User,
    user: Whose = "",
    format: Literal["json", "csv"] = "json",
) -> Account | Response:
    """Your quota and usage. As CSV, it has a line for each user and day; the admin gets everyone's."""
    users = service_of(request).store.users
    return await _account(users, me, user) if format == "json" else _as_csv(await _ledger(users, me, user))


@router.get("/v1/usage/days", responses=openapi.errors(403, 404, 422))
async def read_ledger(request: Request, me: User, user: Whose = "", since: date = date.min) -> list[Day]:
    """What you were billed on each day, in UTC. The admin gets everyone's."""
    return await _ledger(service_of(request).store.users, me, user, since)
