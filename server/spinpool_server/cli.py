"""The commands that run a pool. The client's command line loads this, so it imports nothing heavy."""

import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from spinpool.cli.console import settings_from_environment, start_logging
from spinpool.model.errors import PoolError
from spinpool.model.extras import needs_extra
from spinpool_server.listening import DEFAULT_PORT, LOOPBACK, listen

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
DataDir = Annotated[Path, typer.Option(help="Where `spinpool up` keeps jobs and the token.", file_okay=False)]
RedisUrl = Annotated[
    str | None,
    typer.Option(envvar="SPINPOOL_REDIS_URL", metavar="URL", help="Use this Redis, not the pool's own."),
]
_PIPE = Path("-")
_DATA_DIR = platformdirs.user_data_path("spinpool")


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
    data_dir: DataDir = _DATA_DIR,
    workers: Annotated[int, typer.Option(min=0, max=256)] = min(os.cpu_count() or 1, 4),
    redis: RedisUrl = None,
    temporary: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run Redis, the server and workers on loopback, until Ctrl-C or SIGTERM."""
    with needs_extra("all"):
        from spinpool_server.settings import UpSettings
        from spinpool_server.up.pool import run_pool

    start_logging()
    run_pool(port, data_dir, workers, redis, settings_from_environment(UpSettings), temporary)


def _store_url(data_dir: Path, redis: str | None) -> str:
    from spinpool_server.up.redis_server import socket_url

    socket_path = data_dir.resolve() / "redis" / "redis.sock"
    if not (redis or socket_path.exists()):
        raise PoolError(f"no pool is running in {data_dir}; give its --data-dir, or its --redis URL")
    return redis or socket_url(socket_path)


def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, allow_dash=True, help="Or - for standard output.")],
    data_dir: DataDir = _DATA_DIR,
    redis: RedisUrl = None,
) -> None:
    """Write a running pool's users, ledger, jobs and results to one file."""
    with needs_extra("server"):
        from spinpool_store.backup import back_up, dump

    start_logging()
    url = _store_url(data_dir, redis)
    if file != _PIPE:
        print(f"Wrote {file}, with {back_up(url, file):,} jobs.")
    elif sys.stdout.isatty():
        raise PoolError("a backup is not text; redirect the output to a file")
    else:
        print(f"Wrote {dump(url, sys.stdout.buffer):,} jobs.", file=sys.stderr)


def restore(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, allow_dash=True, help="Or - for standard input.")
    ],
    data_dir: DataDir = _DATA_DIR,
    redis: RedisUrl = None,
) -> None:
    """Load a backup into a running pool that is still empty."""
    with needs_extra("server"):
        from spinpool_store import backup

    start_logging()
    url = _store_url(data_dir, redis)
    if file != _PIPE:
        print(f"Restored {file}, with {backup.restore(url, file):,} jobs.")
        return
    with tempfile.TemporaryFile() as copy:  # it is read twice: to check it, and to load it
        shutil.copyfileobj(sys.stdin.buffer, copy)
        print(f"Restored {backup.load(url, copy):,} jobs.")
