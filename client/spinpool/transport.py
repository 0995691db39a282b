"""Finding a pool and talking to it: encoding, retries, and errors as exceptions."""

import ipaddress
import os
import time
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx

from spinpool.contract.announcement import running_pools
from spinpool.contract.errors import (
    PROBLEM_JSON,
    BadToken,
    PoolBusy,
    PoolError,
    PoolUnavailable,
    ProblemDetails,
)
from spinpool.contract.packing import MSGPACK, unpack
from spinpool.contract.tokens import check_token

_NETWORK_SECONDS = 30.0
_GATEWAY_ERRORS = (502, 503, 504)
# A pool that has never answered is more likely a wrong address than a restart.
_FIRST_CONTACT_SECONDS = 2.0

_parse_url = lru_cache(maxsize=16)(httpx.URL)


def find_pool(url: str | None, token: str | None) -> tuple[str, str]:
    """Fill in what is missing from the environment, then from this user's `spinpool up`."""
    url = (url or os.environ.get("SPINPOOL_URL", "")).rstrip("/")
    token = (token or os.environ.get("SPINPOOL_TOKEN", "")).strip()
    if url and not url.startswith(("http://", "https://")):
        raise PoolError(f"the pool's URL must start with http:// or https://, unlike {url!r}")
    if not (url and token):
        # A local pool's token is never sent to another address.
        wanted = url.replace("//localhost:", "//127.0.0.1:")
        local = next((pool for pool in running_pools() if wanted in ("", pool.url)), None)
        if local:
            url, token = local.url, token or local.token
        elif url:
            raise BadToken(f"no token for {url}; pass token=... or set SPINPOOL_TOKEN")
        else:
            raise PoolUnavailable(
                "no pool found; start one with `spinpool up`, set SPINPOOL_URL and SPINPOOL_TOKEN, "
                "or use spinpool.local()"
            )
    try:
        check_token(token)
    except ValueError as error:
        raise BadToken(f"the token {error}") from None
    return url, token


def _proxy_for(url: httpx.URL) -> str | None:
    """The environment's proxy, but never for loopback: it must not see a local pool's token."""
    with suppress(ValueError):
        if ipaddress.ip_address(url.host).is_loopback:
            return None
    return None if url.host == "localhost" or proxy_bypass(url.host) else getproxies().get(url.scheme)


def _error_in(response: httpx.Response, url: str) -> PoolError:
    if response.headers.get("content-type") == PROBLEM_JSON:
        return PoolError.from_details(ProblemDetails.model_validate_json(response.content))
    answer = f"{url} answered {response.status_code} {response.reason_phrase}"
    if response.status_code in _GATEWAY_ERRORS:
        return PoolUnavailable(answer)
    return PoolBusy(answer) if response.status_code == 429 else PoolError(f"{answer}; is that a spinpool?")


class Transport:
    """Every request that it sends is safe to repeat, so it repeats them for up to `patience` seconds."""

    def __init__(self, url: str, token: str, patience: float) -> None:
        self._url, self._patience, self._has_answered = url, patience, False
        self._headers = {"Authorization": f"Bearer {token}", "Accept": MSGPACK, "Content-Type": MSGPACK}
        # httpx's transport alone: cookies, redirects and URL merging would add a tenth to a round trip.
        self._http = httpx.HTTPTransport(proxy=_proxy_for(_parse_url(url)))

    def close(self) -> None:
        self._http.close()

    def call(
        self,
        method: str,
        path: str,
        *,
        body: bytes | None = None,
        key: str | None = None,
        wait: float = 0,
        patience: float | None = None,
    ) -> Any:
        request = httpx.Request(
            method,
            _parse_url(f"{self._url}{path}?wait={wait:.3f}" if wait else self._url + path),
            content=body,
            headers=self._headers | {"Idempotency-Key": key} if key else self._headers,
            extensions={"timeout": httpx.Timeout(_NETWORK_SECONDS + wait, connect=5).as_dict()},
        )
        patience = self._patience if patience is None else min(patience, self._patience)
        failing_since, pause = None, 0.02
        while True:
            try:
                with closing(self._http.handle_request(request)) as response:
                    response.read()
            except httpx.TransportError as failure:
                error: PoolError = PoolUnavailable(
                    f"cannot reach the pool at {self._url} ({failure or type(failure).__name__}); "
                    "check the address, and that the pool is running"
                )
                unheard = not self._has_answered and isinstance(failure, httpx.ConnectError)
                limit, delay = min(patience, _FIRST_CONTACT_SECONDS) if unheard else patience, pause
            else:
                self._has_answered = True
                kind = response.headers.get("content-type")
                if response.is_success and kind in (MSGPACK, "application/json"):
                    return unpack(response.content) if kind == MSGPACK else response.json()
                error = _error_in(response, self._url)
                if not isinstance(error, PoolBusy | PoolUnavailable):
                    raise error
                asked = response.headers.get("retry-after", "")
                limit, delay = patience, float(asked) if asked.isdecimal() else pause
            failing_since = failing_since or time.monotonic()
            if time.monotonic() + delay > failing_since + limit:
                raise error
            time.sleep(delay)
            pause = min(2 * pause, 1.0)
