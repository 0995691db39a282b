"""One HTTP exchange over a connection that is kept open. Any failure is one of httpx's `TransportError`s."""

import asyncio
import math
import socket
import ssl
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import closing, suppress
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import httpx

_CONNECT_SECONDS = 5.0
_IDLE_SECONDS = 5.0  # past this, something on the way may have dropped a connection without a word
_PIECE_BYTES = 2**20
_LONGEST_LINE = 2**16


class Request(NamedTuple):
    """The pool may be silent for `timeout` seconds at a time, and must begin its reply by `deadline`."""

    method: str
    path: str
    headers: dict[str, str]
    body: bytes
    timeout: float
    deadline: float

    def seconds_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise httpx.TimeoutException("timed out")
        return min(left, self.timeout)

    def pieces(self) -> Iterator[bytes]:
        """A large body sent at once would have one time limit for all of it."""
        return (self.body[first : first + _PIECE_BYTES] for first in range(0, len(self.body), _PIECE_BYTES))


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]  # by their names in lower case
    body: bytes


def _is_usable(link: socket.socket) -> bool:
    """An idle connection has nothing to read, unless the other end has closed it."""
    try:
        link.setblocking(False)
        link.recv(1)
    except OSError as error:
        return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
    return False


def _read_line(stream: BinaryIO) -> str:
    if not (line := stream.readline(_LONGEST_LINE)).endswith(b"\n"):
        raise ValueError("the connection closed before the reply's end")
    return line.decode("latin-1").strip()


def _read_exactly(stream: BinaryIO, size: int) -> bytes:
    if len(data := stream.read(size)) != size:
        raise ValueError("the connection closed before the reply's end")
    return data


def _read_headers(stream: BinaryIO) -> dict[str, str]:
    fields = (line.partition(":") for line in iter(lambda: _read_line(stream), ""))
    return {name.lower(): value.strip() for name, _, value in fields}


def _read_head(stream: BinaryIO) -> tuple[int, dict[str, str]]:
    status = 100
    while status < 200:  # these only say that a reply will follow
        if not (line := _read_line(stream)).startswith("HTTP/1."):
            raise ValueError(f"the reply is not HTTP: {line!r:.60}")
        status, headers = int(line[9:12]), _read_headers(stream)
    return status, {"connection": "close"} | headers if line.startswith("HTTP/1.0") else headers


def _read_body(stream: BinaryIO, status: int, headers: Mapping[str, str]) -> bytes:
    if status in (204, 304):
        return b""
    if headers.get("transfer-encoding", "").lower() == "chunked":
        chunks = []
        while size := int(_read_line(stream).partition(";")[0], 16):
            chunks.append(_read_exactly(stream, size))
            _read_line(stream)
        _read_headers(stream)
        return b"".join(chunks)
    return (
        _read_exactly(stream, int(headers["content-length"]))
        if "content-length" in headers
        else stream.read()
    )


class DirectConnections:
    """HTTP/1.1 on plain sockets. httpx would add a fifth to a small call, and `http.client` a tenth."""

    def __init__(self, url: httpx.URL) -> None:
        self._tls = httpx.create_ssl_context() if url.scheme == "https" else None
        self._address = url.raw_host.decode(), url.port or (443 if self._tls else 80)
        self._host, self._prefix = url.netloc.decode(), url.raw_path.decode().rstrip("/")
        self._idle: deque[tuple[socket.socket, float]] = deque()  # threads share it, with no lock

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop()[0].close()

    def _take(self) -> socket.socket:
        with suppress(IndexError):
            while True:
                link, idle_since = self._idle.pop()
                if time.monotonic() < idle_since + _IDLE_SECONDS and _is_usable(link):
                    return link
                link.close()
        try:
            link = socket.create_connection(self._address, _CONNECT_SECONDS)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            return self._tls.wrap_socket(link, server_hostname=self._address[0]) if self._tls else link
        except OSError as error:
            raise httpx.ConnectError(str(error)) from error

    def _write(self, link: socket.socket, request: Request) -> None:
        headers = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        head = (
            f"{request.method} {self._prefix}{request.path} HTTP/1.1\r\nHost: {self._host}\r\n{headers}\r\n"
        )
        pieces = request.pieces()
        for piece in chain([head.encode() + next(pieces, b"")], pieces):
            link.settimeout(request.seconds_left())
            link.sendall(piece)

    def send(self, request: Request) -> Reply:
        link, is_reusable = self._take(), False
        try:
            with suppress(ConnectionError, ssl.SSLEOFError):  # a refusal may come before the body's end
                self._write(link, request)
            link.settimeout(request.seconds_left())
            with link.makefile("rb") as stream:
                status, headers = _read_head(stream)
                link.settimeout(request.timeout)
                reply = Reply(status, headers, _read_body(stream, status, headers))
            is_reusable = headers.get("connection", "").lower() != "close"
            return reply
        except (OSError, ValueError) as error:
            raise httpx.NetworkError(str(error) or type(error).__name__) from error
        finally:
            if is_reusable:
                self._idle.append((link, time.monotonic()))
            else:
                link.close()


def _for_httpx(url: str, request: Request, content: Any, timeouts: dict[str, float]) -> httpx.Request:
    timeouts |= dict.fromkeys(("write", "pool"), request.seconds_left())
    timeouts |= {"connect": _CONNECT_SECONDS, "read": request.timeout}
    return httpx.Request(
        request.method,
        url + request.path,
        headers=request.headers,
        content=content,
        extensions={"timeout": timeouts},
    )


class ProxyConnections:
    def __init__(self, url: str, proxy: str) -> None:
        self._url, self._http = url, httpx.HTTPTransport(proxy=proxy)

    def close(self) -> None:
        self._http.close()

    def send(self, request: Request) -> Reply:
        timeouts: dict[str, float] = {}  # httpx reads each when its step begins

        def content() -> Iterator[bytes]:
            for piece in request.pieces():
                request.seconds_left()  # raises once there are none
                yield piece
            timeouts["read"] = request.seconds_left()

        with closing(
            self._http.handle_request(_for_httpx(self._url, request, content(), timeouts))
        ) as response:
            timeouts["read"] = request.timeout
            return Reply(response.status_code, response.headers, response.read())


class AsyncConnections:
    def __init__(self, url: str, proxy: str | None) -> None:
        self._url, self._http = url, httpx.AsyncHTTPTransport(proxy=proxy)

    async def close(self) -> None:
        await self._http.aclose()

    async def send(self, request: Request) -> Reply:
        async def content() -> AsyncIterator[bytes]:
            for piece in request.pieces():
                yield piece

        left = request.deadline - time.monotonic()
        try:
            async with asyncio.timeout(left if left < math.inf else None):
                response = await self._http.handle_async_request(
                    _for_httpx(self._url, request, content(), {})
                )
        except TimeoutError:
            raise httpx.TimeoutException("timed out") from None
        return Reply(response.status_code, response.headers, await response.aread())
