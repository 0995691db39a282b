"""What the pool's admin can do besides."""

from typing import Any
from urllib.parse import quote

from spinpool.model.strict import StrictModel
from spinpool.sdk.client import Client
from spinpool.sdk.transport import Call
from spinpool.wire.users import Account, Credentials, NewUser, UserChange


class Admin:
    """`quota` is any of `cpu_seconds` (None for no limit), `qpu_seconds` and `period`."""

    def __init__(self, client: Client) -> None:
        self._transport = client.transport

    def _call(self, method: str, path: str, body: StrictModel | None = None) -> Any:
        text = body.model_dump_json(exclude_unset=True).encode() if body else b""
        return self._transport.call(Call(method, f"/v1/users{path}", text, content_type="application/json"))

    def users(self) -> list[Account]:
        return [Account.model_validate(account) for account in self._call("GET", "")]

    def add_user(self, name: str, **quota: Any) -> Credentials:
        return Credentials.model_validate(
            self._call("POST", "", NewUser.parse({"name": name, "quota": quota}))
        )

    def change_user(self, name: str, *, disabled: bool | None = None, **quota: Any) -> Account:
        change = UserChange.parse({"disabled": disabled, "quota": quota})
        return Account.model_validate(self._call("PATCH", f"/{quote(name, safe='')}", change))

    def rotate_token(self, name: str) -> Credentials:
        return Credentials.model_validate(self._call("POST", f"/{quote(name, safe='')}/token"))
