"""`spinpool worker`. The client's command line loads this module, so it imports nothing heavy."""

from typing import Annotated

import typer

from spinpool.cli.console import settings_from_environment, start_logging
from spinpool.model.errors import NoWorker
from spinpool.model.extras import needs_extra


def worker(
    qpu: Annotated[
        bool,
        typer.Option("--qpu", help="Serve `qpu` jobs, with D-Wave's usual configuration, and no others."),
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Only test that a worker on this host is in touch with the pool.")
    ] = False,
) -> None:
    """Run one worker against SPINPOOL_REDIS_URL."""
    with needs_extra("worker"):
        from spinpool_store.leases import has_live_worker_here
        from spinpool_worker.settings import WorkerSettings

        settings = settings_from_environment(WorkerSettings)
        if check:
            if not has_live_worker_here(settings):
                raise NoWorker("no worker on this host is registered")
            return
        from spinpool_worker.service import serve

    start_logging()
    if not serve(settings, qpu):
        raise typer.Exit(1)
