"""One worker's part in a job: it catches up with what was saved, and goes on from there."""

import logging
from contextlib import closing
from typing import Any

from spinpool.model.result import Result
from spinpool_engine.recording import Recorder
from spinpool_engine.slices import LONG_STEPS, Slices
from spinpool_engine.state import UnusableState
from spinpool_engine.work import Monitor, work
from spinpool_store.leases import Lease
from spinpool_worker.resuming.records import Account, StoredRecords

log = logging.getLogger(__name__)


def _work_from_records(
    fields: dict[str, Any], threads: int, lease: Lease, has_restarted: bool
) -> Slices[Result]:
    def progress() -> str:
        return records.account.progress if recorder.is_catching_up else monitor.read().model_dump_json()

    def settle_account() -> None:
        """Work that is done twice counts once."""
        if recorder.has_resumed or has_restarted:
            lease.count_from(records.account.seconds, records.account.cpu_seconds)

    monitor = Monitor()
    records = StoredRecords(
        lease.saves, lambda: Account(lease.worked, lease.billable, progress()), has_restarted
    )
    recorder = Recorder(records, lambda: lease.age, settle_account)
    lease.progress, lease.save_soon, lease.stop = progress, recorder.save_soon, monitor.stop
    lease.saved_seconds = lambda: records.account.seconds
    settle_account()
    with closing(work(fields, threads, lease.journal, monitor, recorder)) as slices:
        try:
            while True:
                signal, lease.last_slice = next(slices), lease.age
                yield LONG_STEPS if recorder.is_bulky else signal
        except StopIteration as end:
            return end.value


def work_resumably(fields: dict[str, Any], threads: int, lease: Lease) -> Slices[Result]:
    try:
        return (yield from _work_from_records(fields, threads, lease, has_restarted=False))
    except UnusableState as error:
        log.warning(
            "job starts from the beginning, because its saved state cannot be used: %s",
            error,
            extra={"job": lease.saves.job_id},
        )
    return (yield from _work_from_records(fields, threads, lease, has_restarted=True))
