"""`spinpool worker`, but its jobs do not get on while the file in TESTS_HOLD exists."""

import os
import time

from rq import get_current_job

from spinpool.cli.main import main
from spinpool_store import rq_worker
from spinpool_worker import jobs


def _held(work):
    while os.path.exists(os.environ["TESTS_HOLD"]):
        time.sleep(float(os.environ.get("TESTS_SLICE_SECONDS", 0.01)))
        yield
    return (yield from work)


def _run_held(run=jobs.run):
    run()
    lease = get_current_job().lease
    lease.work = _held(lease.work)


if __name__ == "__main__":
    jobs.run, rq_worker.HUNG_SECONDS = _run_held, 1
    main()
