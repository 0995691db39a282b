"""The threads that a large job's kernels run on. Their number never changes a result."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, partial
from itertools import islice
from typing import TypeVar

Piece = TypeVar("Piece")

MOST_THREADS = 1024


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _executor_of(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(4 * MOST_THREADS, "spinpool")


def executor() -> ThreadPoolExecutor:
    """It starts a thread only when none is idle. A forked process has none of its parent's."""
    return _executor_of(os.getpid())


def run_together(work: Callable[[int], object], pieces: int) -> None:
    """Call `work(0)`, ..., `work(pieces - 1)` at once, the first on this thread."""
    others = [executor().submit(work, piece) for piece in range(1, pieces)]
    try:
        work(0)
    finally:
        if others:
            wait(others)
    for other in others:
        other.result()


def in_batches(
    work: Callable[[int, Piece], object], pieces: Iterable[Piece], threads: int
) -> Generator[None, None, None]:
    """Call `work(thread, piece)` for each piece, `threads` at a time, and yield between such batches."""

    def take(batch: list[Piece], thread: int) -> None:
        work(thread, batch[thread])

    remaining = iter(pieces)
    batch = list(islice(remaining, threads))
    while batch:
        run_together(partial(take, batch), len(batch))
        if batch := list(islice(remaining, threads)):
            yield
