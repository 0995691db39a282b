"""Managing a pool's users."""

from typing import Any
from urllib.parse import quote

from spinpool.model.strict import StrictModel
from spinpool.sdk.client import Client
from spinpool.sdk.transport import Call
from spinpool.wire.users import Account, Credentials, NewUser, UserChange


class Admin:
    """Adds a pool's users, and sets their quotas.

    Args:
        client: A client that has the admin's token. With any other token, each method raises `NotAllowed`.

    Examples:
        >>> import spinpool
        >>> with spinpool.Client() as pool:
        ...     admin = spinpool.Admin(pool)
        ...     token = admin.add_user("cold-lab", cpu_seconds=3600).token  # give this to the user
        ...     print(admin.change_user("cold-lab", period="week").quota)
        cpu_seconds=3600.0 qpu_seconds=0.0 period='week'
    """

    def __init__(self, client: Client) -> None:
        self._transport = client.transport

    def _call(self, method: str, path: str, body: StrictModel | None = None) -> Any:
        text = body.model_dump_json(exclude_unset=True).encode() if body else b""
        return self._transport.call(Call(method, f"/v1/users{path}", text, content_type="application/json"))

    def users(self) -> list[Account]:
        """Return every user's quota, and what they have spent of it."""
        return [Account.model_validate(account) for account in self._call("GET", "")]

    def add_user(self, name: str, **quota: Any) -> Credentials:
        """Add a user.

        Args:
            name: Up to 64 letters, digits, spaces and `._-@'+`, starting with a letter or a digit.
            **quota: Any of the keywords below.

        Other Parameters:
            cpu_seconds (float | None): The processor time that the user may spend in each period. The
                default, None, means no limit.
            qpu_seconds (float): The QPU time that the user may spend in each period. The default is 0.
            period (str): `"day"`, `"week"` or `"month"` (the default), by the UTC calendar.

        Returns:
            The user's name and token. The token cannot be shown again.

        Raises:
            UserExists: The name is taken.
            InvalidRequest: The name or the quota is not valid.
        """
        return Credentials.model_validate(
            self._call("POST", "", NewUser.parse({"name": name, "quota": quota}))
        )

    def change_user(self, name: str, *, disabled: bool | None = None, **quota: Any) -> Account:
        """Change a user's quota, or disable the user. Whatever you leave out stays as it is.

        Args:
            name: The user's name.
            disabled: True makes the pool refuse the user's token, and False makes it accept the token again.
            **quota: `cpu_seconds`, `qpu_seconds` or `period`, as in `add_user`.

        Returns:
            The account after the change.

        Raises:
            UserNotFound: There is no such user.
        """
        change = UserChange.parse({"disabled": disabled, "quota": quota})
        return Account.model_validate(self._call("PATCH", f"/{quote(name, safe='')}", change))

    def rotate_token(self, name: str) -> Credentials:
        """Give a user a new token. The old one stops working.

        Args:
            name: The user's name.

        Returns:
            The user's name and new token.

        Raises:
            UserNotFound: There is no such user.
        """
        return Credentials.model_validate(self._call("POST", f"/{quote(name, safe='')}/token"))
