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
from typing import Any, NamedTuple

import httptools
import httpx

_CONNECT_SECONDS = 5.0
_IDLE_SECONDS = 5.0  # past this, something on the way may have dropped a connection without a word
_PIECE_BYTES = 2**20
_READ_BYTES = 2**16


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


class _ReplyReader:
    """httptools calls its `on_` methods."""

    def __init__(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self._status, self._is_complete, self.keeps_alive = 0, False, False
        self._headers: dict[str, str] = {}
        self._chunks: list[bytes] = []

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers[name.decode("latin-1").lower()] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        self._status, self.keeps_alive = self._parser.get_status_code(), self._parser.should_keep_alive()

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        self._is_complete = self._status >= 200  # the others only say that a reply will follow

    def read(self, link: socket.socket, request: Request) -> Reply:
        while not self._is_complete:
            link.settimeout(request.timeout if self._status >= 200 else request.seconds_left())
            if data := link.recv(_READ_BYTES):
                self._parser.feed_data(data)
            elif self._status < 200 or self._headers.keys() & {"content-length", "transfer-encoding"}:
                raise ConnectionError("the connection closed before the reply's end")
            else:
                break  # a reply with no stated length ends with its connection
        return Reply(self._status, self._headers, b"".join(self._chunks))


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
            reader = _ReplyReader()
            reply, is_reusable = reader.read(link, request), reader.keeps_alive
            return reply
        except (OSError, httptools.HttpParserError) as error:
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
