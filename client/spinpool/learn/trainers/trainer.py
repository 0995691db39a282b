"""What `train` needs to know of a method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from spinpool.learn.models.centred import CentredMachine


@dataclass(frozen=True, kw_only=True)
class Trainer:
    """A training method, as `train` sees it. Add one to `TRAINERS`, and `train` takes its name as `method`.

    Attributes:
        title: The method's name in reports.
        steps: The default number of steps.
        batch: The default number of examples in each step.
        rate: The default learning rate.
        schedule: A function `(steps, rate, examples)` that returns the last argument of `step`, for a run on
            that many examples. If it returns a dataclass, `train` can also set the fields `k`,
            `weight_decay`, `l1_decay` and `coupling_scale`.
        init: A function from a `CentredMachine` to the first state. It raises `InvalidRequest` for a model
            that it cannot train. A state is a named tuple or a dataclass with a field `model`. Its other
            fields hold arrays, JSON values, or more such tuples. Checkpoints store them by name.
        step: A function `(rng, state, pool, clean, corrupted, schedule)` that returns the next state and the
            loss. It must not change `state`, and must take all of its random numbers from `rng`.
        loss: What that loss measures, as a label for plots.
        is_generative: True if the method maximises the likelihood of the clean data. Its `step` then takes no
            `corrupted`, and it is validated by likelihood.
        samples_jointly: True if its jobs sample all of the units at once. Its state must then also have the
            field `effective`, the model that a device really runs, and that model is validated.
        share_on: A function `(steps, hidden_units)` that returns the fraction of hidden units that are 1 at a
            random start.
        pretrainer: The name of a method that finds the weights first, when no starting model is given.
        outputs: A function from a state to `{name: arrays}`. `spinpool train` writes each as `name.npz`
            beside the model.
        first_revision: If the method has changed since spinpool 0.1.0, the trainer that finishes checkpoints
            of that release.

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> from spinpool.learn import cd
        >>> learn.TRAINERS["cd-3"] = learn.Trainer(
        ...     title="CD-3", steps=20, batch=64, rate=0.05, init=cd.init, step=cd.step, is_generative=True,
        ...     schedule=lambda steps, rate, examples: cd.Schedule(steps, rate, k=3),
        ... )
        >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
        >>> learn.train(spinpool.Engine(), data, method="cd-3", units=4).ending
        'finished'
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
