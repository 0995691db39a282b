"""What a run of training returns."""

from dataclasses import dataclass
from typing import Any, Literal

from spinpool.learn.models.machine import Autoencoder, BoltzmannMachine
from spinpool.learn.runs.meter import Usage
from spinpool.learn.runs.validation import Measure
from spinpool.model.arrays import Floats
from spinpool.model.errors import QuotaExceeded

Ending = Literal[
    "running", "finished", "stopped early", "budget spent", "quota spent", "interrupted", "diverged"
]


@dataclass(frozen=True)
class Run:
    """What `train` returns, and what its `callback` gets after each step.

    Attributes:
        model: The last one, or with `patience` the one that validated best.
        ending: Why the run ended; "running" in a callback.
        losses: One for each step so far, as the trainer's `loss` describes.
        validation: The `measure` on the held-out rows, by steps done. Lower is better.
        measure: CD and PCD are validated by likelihood, in nats an example: exactly if that is cheap, and
            otherwise by pseudo-likelihood. The other methods are validated by their error.
        validation_loss: The `measure` at `model`'s check, or at the last before it.
        validation_error: The one-read error on the task. CD and PCD measure it once, when they are done.
        do_nothing_error: That of the corrupted rows themselves.
        examples: A few clean, corrupted and restored rows, from when that error was measured.
        usage: The jobs that were sent.
        method: The one asked for, or its pretrainer if the run ended in that.
        state: That method's own.
        resumed_from: The steps that a checkpoint held.
    """

    model: BoltzmannMachine | Autoencoder
    ending: Ending
    losses: Floats
    validation: dict[int, float]
    measure: Measure
    validation_loss: float | None
    validation_error: float | None
    do_nothing_error: float | None
    examples: Floats
    usage: Usage
    method: str
    state: Any
    resumed_from: int

    def __repr__(self) -> str:
        checked = (
            "" if self.validation_loss is None else f"; held-out {self.measure} {self.validation_loss:.4g}"
        )
        return f"<Run of {self.method}: {self.ending} after {len(self.losses):,} steps{checked}>"


def require_not_cut_short(run: Run) -> None:
    """For callers that would otherwise pass half a run off as a whole one."""
    if run.ending == "interrupted":
        raise KeyboardInterrupt
    if run.ending == "quota spent":
        raise QuotaExceeded(f"your quota ran out after {len(run.losses)} steps of training")


class Diverged(FloatingPointError):
    """`run` is the run up to its last good step, which any checkpoint also holds."""

    def __init__(self, cause: str, run: Run) -> None:
        super().__init__(cause)
        self.run = run
