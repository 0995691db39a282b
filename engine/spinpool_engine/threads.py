"""The threads that a large job's kernels run on. Their number never changes a result."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

count = 1


@cache
def _executor(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "kernel")


def run_together(work: Callable[[int], object], pieces: int) -> None:
    """Call `work(0)`, ..., `work(pieces - 1)` at once, the first on this thread."""
    others = [_executor(count - 1).submit(work, piece) for piece in range(1, pieces)]
    try:
        work(0)
    finally:
        if others:
            wait(others)
    for other in others:
        other.result()
