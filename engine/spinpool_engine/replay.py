"""The loops through which a job can go on from where another worker left it.

A job that is resumed runs again from its start, which is cheap, because each costly loop loads what it had
made and skips the steps that it had done. `recording.py` does that; `docs/architecture.md` has the rules.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from spinpool_engine.slices import Span, spans

if TYPE_CHECKING:
    from spinpool_engine.task import Timer

Item = TypeVar("Item")


class Replay:
    """Plain loops, for a job that saves nothing.

    A loop's `state` must hold all that its steps change and that is read afterwards: arrays, lists of arrays
    or of numbers, and objects that name such attributes in `saved`.
    """

    caught_up_at = 0.0  # by the kernels' clock; work before then was counted by an earlier worker

    def passes(self, times: int, count: int, step: int, *state: object) -> Iterator[tuple[int, int, int]]:
        """`spans(count, step)`, so many times over, each span after the number of its pass.

        `step` may differ between workers, unless there are loops inside this one.
        """
        return ((number, *span) for number in range(times) for span in spans(count, step))

    def spans(self, count: int, step: int, *state: object) -> Iterator[Span]:
        return ((first, end) for _, first, end in self.passes(1, count, step, *state))

    def each(self, items: Sequence[Item], *state: object) -> Iterator[Item]:
        return (items[at] for _, at, _ in self.passes(1, len(items), 1, *state))

    def recall(self, number: float) -> float:
        """A number that depends on the clock, or what it was when the job first came here."""
        return number

    def follow(self, timer: "Timer") -> None:
        """The first timer is the job's own. It goes on from the time that was used before."""


NO_REPLAY = Replay()
