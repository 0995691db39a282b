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
    """The outcome of `train`. Its `callback` also gets one after each step.

    Attributes:
        model: The model after the last step, or with `patience` the one that did best on the held-out
            examples.
        ending: Why the run ended: `"finished"`, `"stopped early"`, `"budget spent"`, `"quota spent"`,
            `"interrupted"` or `"diverged"`. In a callback it is `"running"`.
        losses: The training loss of each step so far. `TRAINERS[method].loss` says what it measures.
        validation: The loss on the held-out examples at each check, by the number of steps done. Lower is
            better.
        measure: What that loss is. For CD and PCD it is the `"negative log-likelihood"` of an example if that
            is quick to compute, and otherwise the `"negative log pseudo-likelihood"`. For the other methods
            it is the `"error per pixel"`.
        validation_loss: The held-out loss of `model`, or of the last check before it. It is None if no
            examples were held out.
        validation_error: The mean squared error per pixel in repairing corrupted held-out examples. CD and
            PCD measure it only when they are done, and joint PCD does not measure it.
        do_nothing_error: The error of the corrupted examples themselves. A useful model does better.
        examples: A few clean, corrupted and repaired examples, with shape `[3, count, V]`. It is empty until
            a repair has been made.
        usage: The jobs and QPU time that the run has spent.
        method: The training method. If the run ended while another method was finding its starting weights,
            it is that method.
        state: The method's own state, such as a `pcd.State`.
        resumed_from: How many steps had been made when the run resumed from a checkpoint, or 0.

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
        >>> run = learn.train(spinpool.Engine(), data, units=4, steps=50)
        >>> run.ending, len(run.losses), run.measure
        ('finished', 50, 'error per pixel')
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
    """Training stopped because the loss or a parameter went out of range. Try a lower `rate`.

    It is a `FloatingPointError`.

    Attributes:
        run (Run): The run up to its last good step. A checkpoint holds the same step.
    """

    def __init__(self, cause: str, run: Run) -> None:
        super().__init__(cause)
        self.run = run
