"""Keeps one user's large requests and results from filling the server's memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spinpool.model.errors import PoolBusy
from spinpool.model.limits import MAX_BODY_BYTES

_SMALL_BYTES = 2**16  # these are not counted, so a user's small calls always get through
_USER_BYTES = MAX_BODY_BYTES + 128 * 2**20


class MemoryBudget:
    def __init__(self) -> None:
        self._held: defaultdict[str, int] = defaultdict(int)

    @contextmanager
    def reserve(self, user: str, size: int = 0) -> Iterator[Callable[[int], None]]:
        """Gives a function to call with the new size, if it grows."""
        held = 0

        def grow_to(size: int) -> None:
            nonlocal held
            if size > max(held, _SMALL_BYTES):
                if self._held[user] + size - held > _USER_BYTES:
                    raise PoolBusy(
                        f"your open requests hold over {_USER_BYTES // 2**20} MiB; send fewer at once"
                    )
                self._held[user], held = self._held[user] + size - held, size

        try:
            grow_to(size)
            yield grow_to
        finally:
            self._held[user] -= held
