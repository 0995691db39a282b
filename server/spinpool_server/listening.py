"""The socket that the server listens on."""

import os
import socket

from spinpool.model.errors import PoolError

DEFAULT_PORT = 8765
LOOPBACK = "127.0.0.1"


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=16_384)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise PoolError(f"cannot listen on {host}:{port}: {reason}; choose another with --port") from None
