"""`spinpool up` and `spinpool server`. The client's command line loads this, so it imports nothing heavy."""

import os
import socket
from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from spinpool.console import needs_extra, settings_from_environment, start_logging
from spinpool_server.listening import DEFAULT_PORT, LOOPBACK, listen

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


def server(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = LOOPBACK,
    port: Port = DEFAULT_PORT,
    fd: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the HTTP server alone, against SPINPOOL_REDIS_URL, with SPINPOOL_TOKEN as the admin's."""
    with needs_extra("server"):
        from spinpool_server.app import serve
        from spinpool_server.settings import ServerSettings

    start_logging()
    settings = settings_from_environment(ServerSettings)
    serve(settings, listen(host, port) if fd is None else socket.socket(fileno=fd))


def up(
    port: Port = DEFAULT_PORT,
    data_dir: Annotated[
        Path, typer.Option(help="Where jobs and the token are kept.", file_okay=False)
    ] = platformdirs.user_data_path("spinpool"),  # noqa: B008
    workers: Annotated[int, typer.Option(min=0, max=256)] = min(os.cpu_count() or 1, 4),
    redis: Annotated[
        str | None,
        typer.Option(envvar="SPINPOOL_REDIS_URL", metavar="URL", help="Use this Redis and start none."),
    ] = None,
    temporary: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run Redis, the server and workers on loopback, until Ctrl-C or SIGTERM."""
    with needs_extra("all"):
        from spinpool_server.settings import UpSettings
        from spinpool_server.up.pool import run_pool

    start_logging()
    token = settings_from_environment(UpSettings).token
    run_pool(port, data_dir, workers, redis, token.get_secret_value() if token else None, temporary)
