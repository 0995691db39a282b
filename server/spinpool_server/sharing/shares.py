"""A fixed number of places, of which no user can take the last."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from spinpool.model.errors import PoolBusy


class Shares:
    """A user may hold `most_each`, but never more than half of what the others leave."""

    def __init__(self, total: int, most_each: int, what: str, advice: str) -> None:
        self.held, self._free = Counter[Hashable](), total
        self._most_each, self._what, self._advice = most_each, what, advice

    @contextmanager
    def place(self, user: Hashable) -> Iterator[None]:
        if (held := self.held[user]) >= min(self._most_each, self._free):
            cause = f"you have {held:,} {self._what}, which is all that this server has room for"
            raise PoolBusy(f"{cause}; {self._advice}")
        self.held[user], self._free = held + 1, self._free - 1
        try:
            yield
        finally:
            self.held[user] -= 1
            self._free += 1
            if not self.held[user]:
                del self.held[user]
