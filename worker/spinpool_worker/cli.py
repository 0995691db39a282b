"""`spinpool worker`. The client's command line loads this module, so it imports nothing heavy."""

from typing import Annotated

import typer

from spinpool.cli.console import settings_from_environment, start_logging
from spinpool.model.errors import NoWorker
from spinpool.model.extras import needs_extra


def worker(
    qpu: Annotated[
        bool,
        typer.Option(
            "--qpu",
            help="Run only `qpu` jobs, on a D-Wave annealer. The worker reads D-Wave's usual settings, from "
            "`dwave config create` or DWAVE_API_TOKEN.",
        ),
    ] = False,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Start no worker, but check that one on this computer is connected to the pool. The exit "
            "code is 0 if so.",
        ),
    ] = False,
) -> None:
    """Add one worker process to a pool.

    A worker takes jobs from the pool's queue and runs them. `spinpool up` starts its own workers, so use this
    to add another computer or a QPU. Set SPINPOOL_REDIS_URL to the address of the pool's Redis database,
    which `spinpool up` prints.

    Example:
      SPINPOOL_REDIS_URL=redis://localhost:6379 spinpool worker
    """
    with needs_extra("worker"):
        from spinpool_store.leases import has_live_worker_here
        from spinpool_worker.settings import WorkerSettings

        settings = settings_from_environment(WorkerSettings)
        if check:
            if not has_live_worker_here(settings):
                raise NoWorker("no worker on this computer is connected to the pool")
            return
        from spinpool_worker.service import serve

    start_logging()
    if not serve(settings, qpu):
        raise typer.Exit(1)
