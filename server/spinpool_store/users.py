"""Users, their tokens, their quotas and the ledger."""

import hashlib
import secrets
from collections import defaultdict
from datetime import date, timedelta
from itertools import chain
from typing import Any

from spinpool.model.errors import InvalidRequest, NotAllowed, UserExists, UserNotFound
from spinpool.wire.users import ADMIN, Account, Credentials, NewUser, Spending, UserChange
from spinpool_store.durability import AsyncDisk
from spinpool_store.scripts import AsyncScripts, pairs

_TOKEN_PREFIX = "spinpool_"  # lets a scanner for leaked secrets know one


def token_hash(token: str) -> str:
    """Tokens are 192 random bits, so a salt or a slow hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()


def _not_found(name: str) -> UserNotFound:
    return UserNotFound(f"there is no user {name!r:.80}")


class UserStore:
    def __init__(self, scripts: AsyncScripts, disk: AsyncDisk) -> None:
        self._scripts, self._disk = scripts, disk

    async def owner(self, hashed_token: str) -> tuple[str, bool] | None:
        """The token's user, and whether they are disabled."""
        found = await self._scripts.run("caller", hashed_token)
        return (found[0].decode(), found[1] == b"1") if found else None

    async def add(self, user: NewUser) -> Credentials:
        return await self._issue("add", user.name, user.quota.model_dump())

    async def rotate_token(self, name: str) -> Credentials:
        if name == ADMIN:
            raise NotAllowed("the admin's token is SPINPOOL_TOKEN; change that, and restart the server")
        return await self._issue("change", name, {})

    async def change(self, name: str, change: UserChange) -> Account:
        if name == ADMIN and change.disabled:
            raise NotAllowed("the admin cannot be disabled")
        fields = change.quota.model_dump(exclude_unset=True)
        await self._write(
            "change", name, fields | ({} if change.disabled is None else {"disabled": +change.disabled})
        )
        return await self.account(name)

    async def account(self, name: str) -> Account:
        if not (found := await self._scripts.run("accounts", name)):
            raise _not_found(name)
        return Account.model_validate_json(found[0])

    async def accounts(self) -> list[Account]:
        found = map(Account.model_validate_json, await self._scripts.run("accounts"))
        return sorted(found, key=lambda account: account.name.casefold())

    async def days(self, name: str, since: date) -> dict[date, Spending]:
        by_day: defaultdict[date, dict[str, float]] = defaultdict(dict)
        for field, amount in pairs(await self._scripts.run("days", name)).items():
            day, what = field.decode().split(":")
            if (when := date(1970, 1, 1) + timedelta(int(day))) >= since:
                by_day[when][what] = float(amount)
        return {day: Spending.model_validate(by_day[day]) for day in sorted(by_day)}

    async def _issue(self, action: str, name: str, fields: dict[str, Any]) -> Credentials:
        token = _TOKEN_PREFIX + secrets.token_hex(24)
        await self._write(action, name, {"token": token_hash(token)} | fields)
        return Credentials(name=name, token=token)

    async def _write(self, action: str, name: str, fields: dict[str, Any]) -> None:
        if name != ADMIN and fields.get("qpu_seconds", 0) is None:
            raise InvalidRequest(
                "must be a number, because only the admin may have unlimited QPU time",
                field="quota.qpu_seconds",
            )
        words = ("" if word is None else word for word in chain(*fields.items()))
        is_taken = action == "add" and name.casefold() == ADMIN
        match (
            b"exists" if is_taken else await self._scripts.run("user", action, name, name.casefold(), *words)
        ):
            case b"exists":
                raise UserExists(
                    f"{name!r} is already a user's name (letter case is ignored); choose another",
                    field="name",
                )
            case b"unknown":
                raise _not_found(name)
        await self._disk.sync()
