"""A whole run of any trainer: validation, early stopping, a budget, checkpoints and Ctrl-C."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from spinpool.files.atomic import PathLike
from spinpool.learn.models.examples import Bits, as_rows
from spinpool.learn.models.machine import Autoencoder, BoltzmannMachine, TwoLayers
from spinpool.learn.runs import checkpoint as checkpoints
from spinpool.learn.runs.meter import UNLIMITED, Budget, BudgetSpent, Meter, Usage
from spinpool.learn.runs.recipe import CORRUPTIONS, Recipe
from spinpool.learn.sampling import Sampler, with_settings
from spinpool.learn.trainers.reconstruction import reconstruct_all
from spinpool.model.arrays import Floats
from spinpool.model.errors import InvalidRequest, QuotaExceeded

_MAX_VALIDATION_ROWS = 2000
_MIN_CHECKED_ROWS = 500  # a small validation set is corrupted several times over
_SHOWN_ROWS = 12
_SAVE_SECONDS = 10
_LARGEST_PARAMETER = 1e6  # far past any useful model, and far short of overflow

Ending = Literal["finished", "stopped early", "budget spent", "quota spent", "interrupted", "diverged"]


class _Progress(NamedTuple):
    """Immutable, so that whenever a run is cut short it has the whole of its last step."""

    state: Any
    best_theta: Floats
    usage: Usage
    losses: Floats
    checked_steps: Floats
    checked_errors: Floats
    examples: Floats


@dataclass(frozen=True)
class Run:
    """`model` is the last one, or with `patience` the one that validated best."""

    model: BoltzmannMachine | Autoencoder
    ending: Ending
    losses: Floats  # of each step's minibatch
    validation: dict[int, float]  # the one-read error on the task, by steps done
    validation_error: float | None  # at `model`'s check, or the last before it
    do_nothing_error: float | None
    examples: Floats  # a few clean, corrupted and restored rows, from that check
    usage: Usage
    method: str  # the one asked for, or its pretrainer if the run ended in that
    state: Any  # that method's own
    resumed_from: int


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


def _digest(*arrays: np.ndarray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return f"sha256:{digest.hexdigest()[:16]}"


def _split(rng: np.random.Generator, data: Bits, share: float) -> list[Bits]:
    held = min(int(share * len(data)), _MAX_VALIDATION_ROWS)
    return np.split(data[rng.permutation(len(data))] if held else data, [held])


class _Loop:
    def __init__(self, data: Bits, recipe: Recipe, start: TwoLayers | None, usage: Usage) -> None:
        self.recipe, self.trainer = recipe, recipe.trainer
        self.steps = self.trainer.steps
        rng = np.random.default_rng(recipe.seed)
        held_out, self.data = _split(rng, data, recipe.validation)
        if recipe.patience and not len(held_out):
            raise InvalidRequest("needs validation data, and none is held out", field="patience")
        self.is_validated = bool(len(held_out))
        self.schedule = self.trainer.schedule(self.steps, self.trainer.rate, len(self.data))
        model = recipe.start(rng, self.data, start)
        state = self.trainer.init(model)
        self.progress = _Progress(state, state.model.theta, usage, *[np.zeros(0)] * 4)
        self.clean = data[:_SHOWN_ROWS]
        if self.is_validated:
            self.clean = np.tile(held_out, (math.ceil(_MIN_CHECKED_ROWS / len(held_out)), 1))
        self.corrupted = CORRUPTIONS[recipe.task](rng, self.clean)
        self.due = {math.ceil(self.steps * check / recipe.checks) for check in range(recipe.checks + 1)}

    @property
    def done(self) -> int:
        return len(self.progress.losses)

    def check(self, pool: Sampler) -> None:
        """With nothing held out, only the end is looked at, and only for its examples."""
        progress, model = self.progress, self.progress.state.model
        is_last = self.done == self.steps and not progress.examples.size
        is_due = self.done in self.due if self.is_validated else is_last
        if not is_due or self.done in progress.checked_steps:
            return
        restored = reconstruct_all(pool, model.machine(), self.corrupted, seed=self.recipe.seed)
        shown = np.stack([rows[:_SHOWN_ROWS] for rows in (self.clean, self.corrupted, restored)])
        error = float(((restored - self.clean) ** 2).mean())
        if not self.recipe.patience or error < progress.checked_errors.min(initial=np.inf):
            progress = progress._replace(best_theta=model.theta, examples=shown)
        if self.is_validated:
            progress = progress._replace(
                checked_steps=np.append(progress.checked_steps, self.done),
                checked_errors=np.append(progress.checked_errors, error),
            )
        self.progress = progress

    def ending(self) -> Ending | None:
        errors, patience = self.progress.checked_errors, self.recipe.patience
        if self.done == self.steps:
            return "finished"
        return "stopped early" if patience and len(errors) - 1 - errors.argmin() >= patience else None

    def step(self, pool: Sampler) -> None:
        # Each step has a generator of its own, so a checkpoint needs no random state.
        rng = np.random.default_rng([self.recipe.seed, self.done + 1])
        clean = self.data[rng.integers(len(self.data), size=self.trainer.batch)]
        corrupted = [] if self.trainer.is_generative else [CORRUPTIONS[self.recipe.task](rng, clean)]
        state, loss = self.trainer.step(rng, self.progress.state, pool, clean, *corrupted, self.schedule)
        if not math.isfinite(loss):
            raise FloatingPointError(f"the loss is {loss}")
        if not (largest := np.abs(state.model.theta).max()) <= _LARGEST_PARAMETER:
            raise FloatingPointError(f"a parameter is {largest:g}")
        self.progress = self.progress._replace(state=state, losses=np.append(self.progress.losses, loss))

    def run(self, ending: Ending, resumed_from: int) -> Run:
        progress = self.progress
        model = progress.state.model.at(progress.best_theta) if self.recipe.patience else progress.state.model
        errors = progress.checked_errors.tolist()
        return Run(
            model=model.machine(),
            ending=ending,
            losses=progress.losses,
            validation=dict(zip(map(int, progress.checked_steps), errors, strict=True)),
            validation_error=min(errors if self.recipe.patience else errors[-1:], default=None),
            do_nothing_error=float((self.clean != self.corrupted).mean()) if self.is_validated else None,
            examples=progress.examples,
            usage=progress.usage,
            method=self.recipe.method,
            state=progress.state,
            resumed_from=resumed_from,
        )


def train(
    pool: Sampler,
    data: ArrayLike,
    *,
    start: TwoLayers | None = None,
    sampler: str | None = None,
    options: Mapping[str, Any] | None = None,
    checkpoint: PathLike | None = None,
    budget: Budget = UNLIMITED,
    on_step: Callable[[int, int, float | None], None] = lambda done, steps, error: None,
    **recipe: Any,
) -> Run:
    """Train on the 0/1 rows of `data`. The other keywords are the fields of `Recipe`.

    Ctrl-C, or a spent budget or quota, ends the run and returns it. If `checkpoint` exists, the run goes on
    from it, to the very result that an unbroken one has. `on_step` also gets the last validation error.
    """
    rows, plan = as_rows(data, "data"), Recipe.parse(recipe)
    usage = Usage()
    if (pretrainer := plan.trainer.pretrainer) and start is None:
        pretraining: dict[str, Any] = recipe | dict.fromkeys(("steps", "batch", "rate", "patience"))
        pretraining |= {"method": pretrainer, "separate_decoder": False}
        shared: dict[str, Any] = {
            "sampler": sampler,
            "options": options,
            "budget": budget,
            "on_step": on_step,
        }
        place = Path(checkpoint).with_suffix(f".{pretrainer}.npz") if checkpoint else None
        if checkpoint and place and Path(checkpoint).exists() and not place.exists():
            raise InvalidRequest(f"{checkpoint} belongs to another run; choose a new place")
        first = train(pool, rows, checkpoint=place, **shared, **pretraining)
        if first.ending != "finished":
            return first
        start, usage = first.model, first.usage
    # One thread: more would take the cores that the sampler needs, and could round differently on resuming.
    with threadpool_limits(1):
        loop = _Loop(rows, plan, start, usage)
        model = loop.progress.state.model
        identity = {name: value for name, value in plan if name not in ("units", "hidden", "visible")} | {
            **{name: getattr(loop.trainer, name) for name in ("steps", "batch", "rate")},
            "data": _digest(rows),
            "units": model.hidden_units,
            "graph": _digest(model.edges, model.visible_edges),
            "starting model": _digest(*start.matrices().values()) if start else None,
            "sampler": sampler or "auto",
            "options": json.dumps(dict(options or {}), sort_keys=True, default=str),
        }
        if checkpoint and Path(checkpoint).exists():
            loop.progress = checkpoints.load(checkpoint, identity, loop.progress)
        settings = {name: value for name, value in {"sampler": sampler, "options": options}.items() if value}
        meter = Meter(with_settings(pool, **settings), budget, loop.progress.usage)

        def save() -> None:
            if checkpoint and loop.done:
                checkpoints.save(checkpoint, identity, loop.progress)

        return _drive(loop, meter, save, on_step)


def _drive(
    loop: _Loop, pool: Sampler, save: Callable[[], None], on_step: Callable[[int, int, float | None], None]
) -> Run:
    resumed_from, saved_at = loop.done, time.monotonic()
    try:
        while True:
            loop.check(pool)
            errors = loop.progress.checked_errors
            on_step(loop.done, loop.steps, float(errors[-1]) if len(errors) else None)
            if ending := loop.ending():
                return loop.run(ending, resumed_from)
            loop.step(pool)
            if loop.done in loop.due or time.monotonic() > saved_at + _SAVE_SECONDS:
                save()
                saved_at = time.monotonic()
    except KeyboardInterrupt:
        return loop.run("interrupted", resumed_from)
    except BudgetSpent:
        return loop.run("budget spent", resumed_from)
    except QuotaExceeded:
        if not loop.done:
            raise
        return loop.run("quota spent", resumed_from)
    except FloatingPointError as error:
        cause = f"training diverged in step {loop.done + 1} ({error!s:.100}); try a lower rate"
        raise Diverged(cause, loop.run("diverged", resumed_from)) from None
    finally:
        save()
