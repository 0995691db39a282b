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

Port = Annotated[
    int, typer.Option(min=0, max=65535, metavar="N", help="The port to listen on, or 0 for any free port.")
]
DataDir = Annotated[
    Path,
    typer.Option(
        metavar="DIR",
        help="The folder where `spinpool up` keeps users, jobs, results and the admin's token.",
        file_okay=False,
    ),
]
RedisUrl = Annotated[
    str | None,
    typer.Option(
        envvar="SPINPOOL_REDIS_URL",
        metavar="URL",
        help="The address of a Redis database that you run yourself, to use in place of the one that "
        "`spinpool up` starts.",
    ),
]
_PIPE = Path("-")
_DATA_DIR = platformdirs.user_data_path("spinpool")


def server(
    host: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS", help="The address to listen on. The default accepts only this computer."
        ),
    ] = LOOPBACK,
    port: Port = DEFAULT_PORT,
    fd: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run only a pool's HTTP server (`up` does this for you).

    Use this when you run the parts of a pool separately. Set SPINPOOL_REDIS_URL to the address of the pool's
    Redis database, and SPINPOOL_TOKEN to the secret that is to be the admin's token. Jobs also need at least
    one `spinpool worker`.

    Example:
      export SPINPOOL_REDIS_URL=redis://localhost:6379 SPINPOOL_TOKEN=...
      spinpool server --port 8765
    """
    with needs_extra("server"):
        from spinpool_server.app import serve
        from spinpool_server.settings import ServerSettings

    start_logging()
    settings = settings_from_environment(ServerSettings)
    serve(settings, listen(host, port) if fd is None else socket.socket(fileno=fd))


def up(
    port: Port = DEFAULT_PORT,
    data_dir: DataDir = _DATA_DIR,
    workers: Annotated[
        int,
        typer.Option(
            min=0,
            max=256,
            metavar="N",
            help="How many worker processes run jobs. The default is one for each core, up to 4.",
            show_default=False,
        ),
    ] = min(os.cpu_count() or 1, 4),
    redis: RedisUrl = None,
    temporary: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Start a pool on this computer, and run it until Ctrl-C.

    A pool is a server that queues sampling jobs and runs them on worker processes. This command starts all
    of its parts: the server, the workers, and a Redis database that stores jobs and results. It accepts
    connections only from this computer. While it runs, your other spinpool commands and spinpool.Client()
    find it by themselves.

    Example:
      spinpool up --workers 2
    """
    with needs_extra("all"):
        from spinpool_server.settings import UpSettings
        from spinpool_server.up.pool import run_pool

    start_logging()
    run_pool(port, data_dir, workers, redis, settings_from_environment(UpSettings), temporary)


def _store_url(data_dir: Path, redis: str | None) -> str:
    from spinpool_server.up.redis_server import socket_url

    socket_path = data_dir.resolve() / "redis" / "redis.sock"
    if not (redis or socket_path.exists()):
        raise PoolError(
            f"no pool is running in {data_dir}; if yours has another --data-dir or --redis, give it here"
        )
    return redis or socket_url(socket_path)


def backup(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            dir_okay=False,
            allow_dash=True,
            help="A new file to write, or - for standard output.",
        ),
    ],
    data_dir: DataDir = _DATA_DIR,
    redis: RedisUrl = None,
) -> None:
    """Save a running pool's users, usage, jobs and results in one file.

    The pool goes on working meanwhile. The backup does not include the admin's token.

    Example:
      spinpool backup pool.backup
    """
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
        Path,
        typer.Argument(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            allow_dash=True,
            help="A file that `spinpool backup` wrote, or - for standard input.",
        ),
    ],
    data_dir: DataDir = _DATA_DIR,
    redis: RedisUrl = None,
) -> None:
    """Load a backup into a new, empty pool.

    The pool must be running, so start it first, as with `spinpool up --data-dir new-pool`.

    Example:
      spinpool restore pool.backup --data-dir new-pool
    """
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
