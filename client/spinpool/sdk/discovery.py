"""Finds the pool that a client is to use."""

import os

import httpx

from spinpool.model.errors import BadToken, PoolError, PoolUnavailable
from spinpool.wire.announcement import known_pools
from spinpool.wire.tokens import check_token


def _check_url(url: str) -> None:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise PoolError(f"the pool's URL is not valid: {error}") from None
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise PoolError(f"the pool's URL must start with http:// or https://, and {url!r} does not")


def find_pool(url: str | None, token: str | None) -> tuple[str, str]:
    """Fill in what is missing from the environment, then from the later of a login and a `spinpool up`."""
    url = (url or os.environ.get("SPINPOOL_URL", "")).rstrip("/")
    token = (token or os.environ.get("SPINPOOL_TOKEN", "")).strip()
    if url:
        _check_url(url)
    if not (url and token):
        # A kept token is never sent to another address.
        wanted = (url, url.replace("//localhost:", "//127.0.0.1:"))
        if known := next((pool for pool in known_pools() if not url or pool.url in wanted), None):
            url, token = known.url, token or known.token
        elif url:
            raise BadToken(f"no token for {url}; run `spinpool login`, set SPINPOOL_TOKEN or pass token=...")
        else:
            raise PoolUnavailable(
                "no pool found; start one with `spinpool up`, run `spinpool login`, or set SPINPOOL_URL and "
                "SPINPOOL_TOKEN. In Python, spinpool.Engine() samples with no pool"
            )
    try:
        check_token(token)
    except ValueError as error:
        raise BadToken(f"the token {error}") from None
    return url, token
