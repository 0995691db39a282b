"""Who a request is from, and whether they may make one just now."""

import hmac
import time

from spinpool.model.errors import BadToken, NotAllowed, PoolBusy
from spinpool.wire.users import ADMIN
from spinpool_store.users import UserStore, token_hash

_TRUSTED_SECONDS = 1.0  # how long another server may still take a revoked token
_BURST_SECONDS = 4


class Authenticator:
    def __init__(self, users: UserStore, admin_token: str, rate: float) -> None:
        self._users, self._admin_hash, self._rate = users, token_hash(admin_token), rate
        self._known: dict[str, str] = {}
        self._known_until = 0.0
        self._paid_until: dict[str, float] = {}  # each request takes 1 / rate seconds of its user's time

    def forget_tokens(self) -> None:
        self._known = {}

    async def user(self, token: str) -> str:
        hashed, now = token_hash(token.strip()), time.monotonic()
        if now > self._known_until:
            self._known, self._known_until = {}, now + _TRUSTED_SECONDS
        is_admin = hmac.compare_digest(hashed, self._admin_hash)
        name = ADMIN if is_admin else self._known.get(hashed) or await self._look_up(hashed)
        paid_until = max(self._paid_until.get(name, now), now) + 1 / self._rate
        if paid_until > now + max(_BURST_SECONDS, 1 / self._rate):
            raise PoolBusy(
                f"you are over the limit of {self._rate:g} requests a second; "
                "send many problems in one call, as a batch"
            )
        self._paid_until[name] = paid_until
        return name

    async def _look_up(self, hashed: str) -> str:
        known = self._known  # if tokens are forgotten meanwhile, this answer is not kept
        if not (found := await self._users.owner(hashed)):
            raise BadToken(
                "the pool does not know this token; it is mistyped, or the pool's admin has replaced it"
            )
        if found[1]:
            raise BadToken(f"the user {found[0]!r} is disabled; ask the pool's admin")
        known[hashed] = found[0]
        return found[0]


def require_admin(user: str) -> None:
    if user != ADMIN:
        raise NotAllowed(
            "only the pool's admin may do this. If that is you, give the admin's token; on the pool's own "
            "machine, `spinpool logout` goes back to it"
        )
