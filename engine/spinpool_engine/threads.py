"""The threads that a large job's kernels run on. Their number never changes a result."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, wait
from functools import partial
from itertools import islice
from threading import Thread
from typing import Any, TypeVar

Piece = TypeVar("Piece")
Value = TypeVar("Value")

MOST_THREADS = 1024


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start(work: Callable[..., Value], *args: Any) -> Future[Value]:
    """On a new thread. A pool's idle threads would be missing after a fork, and Ctrl-C can strand one."""
    future: Future[Value] = Future()

    def run() -> None:
        try:
            future.set_result(work(*args))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, name="spinpool").start()
    return future


def run_together(work: Callable[[int], object], pieces: int) -> None:
    """Call `work(0)`, ..., `work(pieces - 1)` at once, the first on this thread."""
    others = [start(work, piece) for piece in range(1, pieces)]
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
