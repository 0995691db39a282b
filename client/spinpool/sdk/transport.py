"""Talking to a pool, with or without asyncio: encoding, retries, and errors as exceptions."""

import asyncio
import ipaddress
import json
import math
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from http.client import responses
from typing import Any, NamedTuple, TypeVar
from urllib.request import getproxies, proxy_bypass

import httpx

from spinpool.model.errors import (
    PROBLEM_JSON,
    BadToken,
    PoolBusy,
    PoolError,
    PoolUnavailable,
    ProblemDetails,
    TooLarge,
    WaitTimeout,
)
from spinpool.model.limits import BRIEF_WAIT_SECONDS
from spinpool.sdk.connections import AsyncConnections, DirectConnections, ProxyConnections, Reply, Request
from spinpool.sdk.forks import PerProcess
from spinpool.wire.packing import MSGPACK, unpack

_NETWORK_SECONDS = 30.0
_ADMITTED_BYTES_A_SECOND = 2**20  # at the least, so a large body has longer to be answered
_GATEWAY_ERRORS = (502, 503, 504)
_NO_CONNECTION = (httpx.ConnectError, httpx.ConnectTimeout)
# A pool that has never answered is more likely a wrong address than a restart.
_FIRST_CONTACT_SECONDS = 2.0
_ASYNC_CALLS, _ASYNC_WAITS = 16, 48  # at once; apart, so that waiting for results never holds up a cancel

_DECODERS: dict[str, Callable[[bytes], Any]] = {
    MSGPACK: unpack,
    "application/json": json.loads,
    "text/csv": bytes,
}

Value = TypeVar("Value")


class Call(NamedTuple):
    """One request. Each is safe to repeat."""

    method: str
    path: str
    body: bytes = b""
    key: str | None = None
    wait: float = 0
    patience: float = math.inf
    content_type: str = MSGPACK
    deadline: float = math.inf  # by `time.monotonic`; with no reply begun by then, it raises `WaitTimeout`


# Yields calls, and is sent each one's reply or is thrown its error. A transport runs it.
Operation = Generator[Call, Any, Value]


def _proxy_for(url: httpx.URL) -> str | None:
    """The environment's proxy, but never for loopback: it must not see a local pool's token."""
    return None if is_loopback(url.host) or proxy_bypass(url.host) else getproxies().get(url.scheme)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _error_in(reply: Reply, url: str) -> PoolError:
    if reply.headers.get("content-type") == PROBLEM_JSON:
        error = PoolError.from_details(ProblemDetails.model_validate_json(reply.body))
        if isinstance(error, BadToken):
            return BadToken(f"{error}. To give another token, run `spinpool login` or set SPINPOOL_TOKEN")
        return error
    answer = f"{url} answered {reply.status} {responses.get(reply.status, '')}"
    if reply.status in _GATEWAY_ERRORS:
        return PoolUnavailable(answer)
    if reply.status == 413:
        return TooLarge(f"{answer}; the proxy in front of the pool must pass larger bodies")
    return (
        PoolBusy(answer)
        if reply.status == 429
        else PoolError(f"{answer}; check that this is the address of a pool")
    )


class _Link:
    """What the two transports share."""

    def __init__(self, url: str, token: str, patience: float) -> None:
        self.url, self.patience, self.has_answered = url, patience, False
        self.headers = {"Authorization": f"Bearer {token}", "Accept": MSGPACK}
        self.proxy = _proxy_for(httpx.URL(url))


class _Retries:
    """One call, repeated for up to the link's patience while the pool is away or busy."""

    def __init__(self, link: _Link, call: Call) -> None:
        self._link, self._patience = link, min(call.patience, link.patience)
        self._failing_since, self._pause = 0.0, 0.01
        self._is_long_wait = call.wait > BRIEF_WAIT_SECONDS  # if one is refused, its operation asks for less
        self.value: Any = None
        headers = link.headers | {"Content-Type": call.content_type, "Content-Length": str(len(call.body))}
        self.request = Request(
            call.method,
            f"{call.path}?wait={call.wait:.3f}" if call.wait else call.path,
            headers | {"Idempotency-Key": call.key} if call.key else headers,
            call.body,
            _NETWORK_SECONDS + call.wait + len(call.body) / _ADMITTED_BYTES_A_SECOND,
            call.deadline,
        )

    def after(self, outcome: Reply | httpx.TransportError) -> float | None:
        """The seconds to wait before the next try, or None once `value` is the reply. Raises to give up."""
        link, limit, self._pause = self._link, self._patience, min(2 * self._pause, 1.0)
        if isinstance(outcome, httpx.TransportError):
            if time.monotonic() >= self.request.deadline and not isinstance(outcome, _NO_CONNECTION):
                raise WaitTimeout("the time ran out before the pool had accepted the job")
            error: PoolError = PoolUnavailable(
                f"cannot reach the pool at {link.url} ({outcome or type(outcome).__name__}); "
                "check the address, and that the pool is running"
            )
            if not link.has_answered and isinstance(outcome, _NO_CONNECTION):
                limit = min(limit, _FIRST_CONTACT_SECONDS)
            delay = self._pause
        else:
            link.has_answered, kind = True, outcome.headers.get("content-type", "").partition(";")[0]
            if 200 <= outcome.status < 300 and kind in _DECODERS:
                self.value = _DECODERS[kind](outcome.body)
                return None
            error = _error_in(outcome, link.url)
            if not isinstance(error, PoolUnavailable if self._is_long_wait else PoolBusy | PoolUnavailable):
                raise error
            asked = outcome.headers.get("retry-after", "")
            delay = float(asked) if asked.isdecimal() else self._pause
        self._failing_since = self._failing_since or time.monotonic()
        if time.monotonic() + delay > self._failing_since + limit:
            raise error
        return delay


class Transport:
    def __init__(self, url: str, token: str, patience: float) -> None:
        self._link = _Link(url, token, patience)
        self._connections = PerProcess(self._connect)

    def _connect(self) -> DirectConnections | ProxyConnections:
        url, proxy = self._link.url, self._link.proxy
        return ProxyConnections(url, proxy) if proxy else DirectConnections(httpx.URL(url))

    def close(self) -> None:
        self._connections.get().close()

    def _send(self, request: Request) -> Reply | httpx.TransportError:
        try:
            return self._connections.get().send(request)
        except httpx.TransportError as failure:
            return failure

    def call(self, call: Call) -> Any:
        retries = _Retries(self._link, call)
        while (delay := retries.after(self._send(retries.request))) is not None:
            time.sleep(delay)
        return retries.value

    def run(self, operation: Operation[Value]) -> Value:
        try:
            call = next(operation)
            while True:
                try:
                    reply = self.call(call)
                except (PoolError, KeyboardInterrupt) as error:
                    call = operation.throw(error)
                else:
                    call = operation.send(reply)
        except StopIteration as end:
            return end.value


class _LoopConnections:
    """Connections and semaphores work only in the event loop that first used them."""

    def __init__(self, link: _Link) -> None:
        self.http = AsyncConnections(link.url, link.proxy)
        self.calls, self.waits = asyncio.Semaphore(_ASYNC_CALLS), asyncio.Semaphore(_ASYNC_WAITS)


class AsyncTransport:
    def __init__(self, url: str, token: str, patience: float) -> None:
        self._link = _Link(url, token, patience)
        self._by_loop = PerProcess(dict[asyncio.AbstractEventLoop, _LoopConnections])

    def _connections(self) -> _LoopConnections:
        by_loop, loop = self._by_loop.get(), asyncio.get_running_loop()
        if loop not in by_loop:
            for closed in [other for other in list(by_loop) if other.is_closed()]:
                by_loop.pop(closed, None)
            by_loop[loop] = _LoopConnections(self._link)
        return by_loop[loop]

    async def close(self) -> None:
        await self._connections().http.close()

    async def _send(self, call: Call, request: Request) -> Reply | httpx.TransportError:
        connections = self._connections()
        async with connections.waits if call.wait and call.method == "GET" else connections.calls:
            try:
                return await connections.http.send(request)
            except httpx.TransportError as failure:
                return failure

    async def call(self, call: Call) -> Any:
        retries = _Retries(self._link, call)
        while (delay := retries.after(await self._send(call, retries.request))) is not None:
            await asyncio.sleep(delay)
        return retries.value

    async def run(self, operation: Operation[Value]) -> Value:
        try:
            call = next(operation)
            while True:
                try:
                    reply = await self.call(call)
                except (PoolError, asyncio.CancelledError) as error:
                    call = operation.throw(error)
                else:
                    call = operation.send(reply)
        except StopIteration as end:
            return end.value
