"""What `train` needs to know of a method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spinpool.learn.models.centred import CentredMachine


@dataclass(frozen=True, kw_only=True)
class Trainer:
    """A method of training. Its module defines one, and `table.py` gives it its name.

    Attributes:
        title: Its name in reports.
        steps, batch, rate: Its defaults.
        schedule: `(steps, rate, examples) -> schedule`, for a run on that many examples. If it is a
            dataclass, `train` can also set its fields `k`, `weight_decay`, `l1_decay` and `coupling_scale`.
        init: `model -> state`. It raises `InvalidRequest` for a model that it cannot train. A state is a
            named tuple or dataclass with a `model`, and holds arrays, JSON values and more of its kind.
            Checkpoints store its fields by name.
        step: `(rng, state, pool, clean, corrupted, schedule) -> (state, loss)`. It leaves `state` as it is,
            and takes all of its randomness from `rng`.
        loss: What that loss measures.
        is_generative: It raises the likelihood of the clean data, so its `step` takes no `corrupted`, and
            it is validated by likelihood.
        samples_jointly: Its jobs have all of the units at once. Its state also has the `effective` model that
            a device then runs, and that one is validated.
        share_on: `(steps, hidden units) -> share` of those units that are on at a random start.
        pretrainer: The method that first finds the weights, when no starting model is given.
        outputs: `state -> {name: arrays}`: each is written as `name.npz` beside the model.
        first_revision: If the method has changed since 0.1.0, a trainer whose `schedule`, `init` and `step`
            finish those checkpoints.
    """

    title: str
    steps: int
    batch: int
    rate: float
    schedule: Callable[[int, float, int], Any]
    init: Callable[[CentredMachine], Any]
    step: Callable[..., tuple[Any, float]]
    loss: str = "Error per pixel, perturbed"
    is_generative: bool = False
    samples_jointly: bool = False
    share_on: Callable[[int, int], float] = lambda steps, units: 0.5
    pretrainer: str | None = None
    outputs: Callable[[Any], dict[str, dict[str, Any]]] = lambda state: {}
    first_revision: "Trainer | None" = None
