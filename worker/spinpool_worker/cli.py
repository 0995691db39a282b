"""`spinpool worker`. The client's command line loads this module, so it imports nothing heavy."""

import typer

from spinpool.console import needs_extra, settings_from_environment, start_logging


def worker() -> None:
    """Run one worker against SPINPOOL_REDIS_URL."""
    with needs_extra("worker"):
        from spinpool_worker.service import WorkerSettings, serve

    start_logging()
    if not serve(settings_from_environment(WorkerSettings)):
        raise typer.Exit(1)
