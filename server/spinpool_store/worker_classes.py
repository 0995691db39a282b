"""The classes of workers. Each has queues and fair turns of its own, and a quota named `CLASS_seconds`."""

from typing import NamedTuple


class WorkerClass(NamedTuple):
    command: str  # starts such a worker
    # Whether a job's cost is set aside from the quota at admission. If not, it is counted turn by turn.
    reserves: bool
    timeout_seconds: int  # the longest that a job may run, unless the pool sets another


WORKER_CLASSES = {
    "cpu": WorkerClass("spinpool worker", reserves=False, timeout_seconds=7 * 24 * 3600),
    "qpu": WorkerClass("spinpool worker --qpu", reserves=True, timeout_seconds=3600),  # it takes no turns
}


def as_lua() -> str:
    entries = (f"{name} = {{reserves = {str(it.reserves).lower()}}}" for name, it in WORKER_CLASSES.items())
    return f"local CLASSES = {{{', '.join(entries)}}}\n"
