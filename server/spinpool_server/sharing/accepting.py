"""Accepts no more connections than the server has files for, and sets them up with users taking turns."""

import asyncio
import re
import resource
import socket
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress

from spinpool.model.errors import PROBLEM_JSON, PoolBusy
from spinpool_server.sharing.connections import Connection

_MOST_FILES = 32_768
_OWN_FILES = 128  # for Redis, subprocesses and the dashboard's files
_ACCEPTED_AT_ONCE, _SET_UP_AT_ONCE = 512, 2  # the second for each user; it costs ten times as much
_IDLE_SECONDS = 1.0  # before which a connection may have a request on its way
_TOKEN = re.compile(rb"\n(?:authorization|x-auth-token):(.*)", re.IGNORECASE)


def raise_file_limit() -> int:
    """Take as many files as the system allows. Returns how many connections that leaves room for."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
    for wanted in (allowed, min(allowed, 10_240)):  # macOS allows less than it says
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
            break
    return max(soft - _OWN_FILES, soft // 4)


def _drop_idle(connections: set[Connection]) -> None:
    """Those of whoever has the most."""
    idle = defaultdict[bytes, list[Connection]](list)
    for connection in connections:
        if connection.is_idle:
            idle[connection.token].append(connection)
    for connection in max(idle.values(), key=len, default=[]):
        if connection.idle_since < time.monotonic() - _IDLE_SECONDS:
            connection.transport.abort()


def _caller_of(link: socket.socket) -> bytes:
    """Whatever token has arrived on it so far."""
    with suppress(OSError):
        if found := _TOKEN.search(link.recv(4096, socket.MSG_PEEK | socket.MSG_DONTWAIT)):
            return found[1]
    return b""


def _refuse(link: socket.socket) -> None:
    """Without the cost of setting it up, so that those behind it in the backlog are soon reached."""
    body = (
        PoolBusy("you are opening connections too fast; send fewer requests at once")
        .details()
        .model_dump_json()
    )
    head = (
        f"Retry-After: 1\r\nConnection: close\r\nContent-Type: {PROBLEM_JSON}\r\nContent-Length: {len(body)}"
    )
    with link, suppress(OSError):
        link.recv(2**16, socket.MSG_DONTWAIT)  # closing with unread bytes would reset the connection
        link.send(f"HTTP/1.1 429 Too Many Requests\r\n{head}\r\n\r\n{body}".encode(), socket.MSG_DONTWAIT)


async def _take(listener: socket.socket, most: int, wait: bool) -> list[socket.socket]:
    links = []
    try:
        if wait:
            links.append((await asyncio.get_running_loop().sock_accept(listener))[0])
        while len(links) < most:
            links.append(listener.accept()[0])
    except BlockingIOError:
        pass
    except OSError:  # such as too many files in the whole system
        await asyncio.sleep(0.1)
    return links


async def accept(
    listener: socket.socket, connect: Callable[[], Connection], connections: set[Connection], capacity: int
) -> None:
    """Callers wait in the backlog while there is no room. Out of files, the loop's own server resets them."""
    loop, lines = asyncio.get_running_loop(), dict[bytes, deque[socket.socket]]()
    listener.setblocking(False)
    if hasattr(socket, "TCP_DEFER_ACCEPT"):  # Linux then keeps a caller to itself until they say something
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, 30)
    while True:
        if (room := capacity - len(connections) - sum(map(len, lines.values()))) > 0:
            for link in await _take(listener, min(room, _ACCEPTED_AT_ONCE), wait=not lines):
                line = lines.setdefault(caller := _caller_of(link), deque())
                if caller and len(line) >= capacity // 4:
                    _refuse(link)
                else:
                    line.append(link)
        elif not lines:
            _drop_idle(connections)
            await asyncio.sleep(0.005 + 2e-6 * capacity)  # several times as long as that took
        due = [line.popleft() for line in lines.values() for _ in range(min(len(line), _SET_UP_AT_ONCE))]
        lines = {caller: line for caller, line in lines.items() if line}
        await asyncio.gather(
            *(loop.connect_accepted_socket(connect, link) for link in due), return_exceptions=True
        )
