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
from spinpool.learn.models.machine import Autoencoder, BoltzmannMachine, TwoLayers
from spinpool.learn.models.rows import Bits, as_rows
from spinpool.learn.runs import checkpoint as checkpoints
from spinpool.learn.runs.meter import UNLIMITED, Budget, BudgetSpent, Meter, Usage
from spinpool.learn.runs.recipe import CORRUPTIONS, Recipe
from spinpool.learn.sampling import Sampler, with_settings
from spinpool.learn.trainers.objectives import reconstruct_all
from spinpool.model.arrays import Floats
from spinpool.model.errors import InvalidRequest, QuotaExceeded

_MOST_HELD_OUT = 2000
_FEWEST_CHECKED = 500  # a small validation set is corrupted several times over
_SHOWN = 12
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
    state: Any  # the trainer's own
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
    held = min(int(share * len(data)), _MOST_HELD_OUT)
    return np.split(data[rng.permutation(len(data))] if held else data, [held])


class _Loop:
    def __init__(self, data: Bits, recipe: Recipe, start: TwoLayers | None, usage: Usage) -> None:
        self.recipe, (self.steps, self.batch, _) = recipe, recipe.settled
        rng = np.random.default_rng(recipe.seed)
        held_out, self.data = _split(rng, data, recipe.validation)
        if recipe.patience and not len(held_out):
            raise InvalidRequest("needs validation data, and none is held out", field="patience")
        self.is_validated = bool(len(held_out))
        self.trainer = recipe.trainer(len(self.data))
        model = recipe.start(rng, self.data, start)
        state = self.trainer.init(model)
        self.now = _Progress(state, state.model.theta, usage, *[np.zeros(0)] * 4)
        self.clean = (
            np.tile(held_out, (-(-_FEWEST_CHECKED // len(held_out)), 1)) if len(held_out) else data[:_SHOWN]
        )
        self.corrupted = CORRUPTIONS[recipe.task](rng, self.clean)
        self.due = {math.ceil(self.steps * check / recipe.checks) for check in range(recipe.checks + 1)}

    @property
    def done(self) -> int:
        return len(self.now.losses)

    def check(self, pool: Sampler) -> None:
        """With nothing held out, only the end is looked at, and only for its examples."""
        now, model = self.now, self.now.state.model
        is_due = (
            self.done in self.due if self.is_validated else self.done == self.steps and not now.examples.size
        )
        if not is_due or self.done in now.checked_steps:
            return
        restored = reconstruct_all(pool, model.machine(), self.corrupted, seed=self.recipe.seed)
        shown = np.stack([rows[:_SHOWN] for rows in (self.clean, self.corrupted, restored)])
        error = float(((restored - self.clean) ** 2).mean())
        if not self.recipe.patience or error < now.checked_errors.min(initial=np.inf):
            now = now._replace(best_theta=model.theta, examples=shown)
        if self.is_validated:
            steps, errors = np.append(now.checked_steps, self.done), np.append(now.checked_errors, error)
            now = now._replace(checked_steps=steps, checked_errors=errors)
        self.now = now

    def ending(self) -> Ending | None:
        errors, patience = self.now.checked_errors, self.recipe.patience
        if self.done == self.steps:
            return "finished"
        return "stopped early" if patience and len(errors) - 1 - errors.argmin() >= patience else None

    def step(self, pool: Sampler) -> None:
        # Each step has a generator of its own, so a checkpoint needs no random state.
        rng = np.random.default_rng([self.recipe.seed, self.done + 1])
        batch = self.data[rng.integers(len(self.data), size=self.batch)]
        state, loss = self.trainer.step(rng, self.now.state, pool, batch)
        if not math.isfinite(loss):
            raise FloatingPointError(f"the loss is {loss}")
        if not (largest := np.abs(state.model.theta).max()) <= _LARGEST_PARAMETER:
            raise FloatingPointError(f"a parameter is {largest:g}")
        self.now = self.now._replace(state=state, losses=np.append(self.now.losses, loss))

    def run(self, ending: Ending, resumed_from: int) -> Run:
        now = self.now
        model = now.state.model.at(now.best_theta) if self.recipe.patience else now.state.model
        errors = now.checked_errors.tolist()
        return Run(
            model=model.machine(),
            ending=ending,
            losses=now.losses,
            validation=dict(zip(map(int, now.checked_steps), errors, strict=True)),
            validation_error=min(errors if self.recipe.patience else errors[-1:], default=None),
            do_nothing_error=float((self.clean != self.corrupted).mean()) if self.is_validated else None,
            examples=now.examples,
            usage=now.usage,
            state=now.state,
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
    rows, asked = as_rows(data, "data"), Recipe.parse(recipe)
    usage = Usage()
    if asked.method == "bbvi" and start is None:  # it leaves the weights as they are, so CD finds them first
        by_cd: dict[str, Any] = recipe | dict.fromkeys(("steps", "batch", "rate", "patience"))
        by_cd |= {"method": "cd", "separate_decoder": False}
        around: dict[str, Any] = {
            "sampler": sampler,
            "options": options,
            "budget": budget,
            "on_step": on_step,
        }
        place = Path(checkpoint).with_suffix(".cd.npz") if checkpoint else None
        if checkpoint and place and Path(checkpoint).exists() and not place.exists():
            raise InvalidRequest(f"{checkpoint} belongs to another run; choose a new place")
        first = train(pool, rows, checkpoint=place, **around, **by_cd)
        if first.ending != "finished":
            return first
        start, usage = first.model, first.usage
    # One thread: more would take the cores that a local pool needs, and could round differently on resuming.
    with threadpool_limits(1):
        loop = _Loop(rows, asked, start, usage)
        model = loop.now.state.model
        identity = {name: value for name, value in asked if name not in ("units", "hidden", "visible")} | {
            **asked.settled._asdict(),
            "data": _digest(rows),
            "units": model.hidden_units,
            "graph": _digest(model.edges, model.visible_edges),
            "starting model": _digest(*start.matrices().values()) if start else None,
            "sampler": sampler or "auto",
            "options": json.dumps(dict(options or {}), sort_keys=True, default=str),
        }
        if checkpoint and Path(checkpoint).exists():
            loop.now = checkpoints.load(checkpoint, identity, loop.now)
        settings = {name: value for name, value in {"sampler": sampler, "options": options}.items() if value}
        meter = Meter(with_settings(pool, **settings), budget, loop.now.usage)

        def save() -> None:
            if checkpoint and loop.done:
                checkpoints.save(checkpoint, identity, loop.now)

        return _drive(loop, meter, save, on_step)


def _drive(
    loop: _Loop, pool: Sampler, save: Callable[[], None], on_step: Callable[[int, int, float | None], None]
) -> Run:
    resumed_from, saved_at = loop.done, time.monotonic()
    try:
        while True:
            loop.check(pool)
            errors = loop.now.checked_errors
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
