"""A whole run of any trainer: validation, early stopping, a budget, checkpoints and Ctrl-C."""

import hashlib
import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from threadpoolctl import threadpool_limits

from spinpool.files.atomic import PathLike
from spinpool.learn.chains import BriefSampler
from spinpool.learn.models.examples import Examples, as_examples
from spinpool.learn.models.machine import Autoencoder, BoltzmannMachine, TwoLayers
from spinpool.learn.models.prototypes import find_prototypes
from spinpool.learn.runs import checkpoint as checkpoints
from spinpool.learn.runs.meter import UNLIMITED, Budget, BudgetSpent, Meter, Usage
from spinpool.learn.runs.recipe import SHAPE_FIELDS, Recipe
from spinpool.learn.runs.validation import MOST_ROWS, SHOWN_ROWS, Measure, Validation
from spinpool.learn.sampling import Sampler, with_settings, without_settings
from spinpool.model.arrays import Floats
from spinpool.model.errors import InvalidRequest, QuotaExceeded

_SAVE_SECONDS = 10
_LARGEST_PARAMETER = 1e6  # far past any useful model, and far short of overflow

Ending = Literal[
    "running", "finished", "stopped early", "budget spent", "quota spent", "interrupted", "diverged"
]


class _Progress(NamedTuple):
    """Immutable, so that whenever a run is cut short it has the whole of its last step."""

    state: Any
    best_theta: Floats
    usage: Usage
    losses: Floats
    checked_steps: Floats
    checked_errors: Floats
    examples: Floats
    task_error: float | None = None  # of a run that is validated by likelihood, once it has ended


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


def _digest(*arrays: Any) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.shape}".encode())
        for part in (array.data, array.indices, array.indptr) if issparse(array) else [array]:
            digest.update(np.ascontiguousarray(part).data)
    return f"sha256:{digest.hexdigest()[:16]}"


def _split(rng: np.random.Generator, data: Examples, share: float) -> tuple[Examples, Examples]:
    held = min(int(share * data.shape[0]), MOST_ROWS)
    shuffled = data[rng.permutation(data.shape[0])] if held else data
    return shuffled[:held], shuffled[held:]


def require_sound(state: Any, loss: float) -> None:
    """Raises `FloatingPointError` if a step has diverged."""
    if not math.isfinite(loss):
        raise FloatingPointError(f"the loss is {loss}")
    if not (largest := np.abs(state.model.theta).max()) <= _LARGEST_PARAMETER:
        raise FloatingPointError(f"a parameter is {largest:g}")


class _Loop:
    def __init__(
        self,
        data: Examples,
        recipe: Recipe,
        start: TwoLayers | None,
        usage: Usage,
        revision: int,
    ) -> None:
        self.recipe, self.trainer = recipe, recipe.trainer
        if revision == 1 and (first := self.trainer.first_revision):
            self.trainer = replace(self.trainer, schedule=first.schedule, init=first.init, step=first.step)
        self.steps = self.trainer.steps
        rng = np.random.default_rng(recipe.seed)
        held_out, self.data = _split(rng, data, recipe.validation)
        self.is_validated = bool(held_out.shape[0])
        if recipe.patience and not self.is_validated:
            raise InvalidRequest("needs validation data, and none is held out", field="patience")
        self.schedule = recipe.schedule(self.trainer, self.data.shape[0])
        model = recipe.start(rng, self.data, start)
        state = self.trainer.init(model)
        none = np.zeros(0)
        self.progress = _Progress(state, state.model.theta, usage, none, none, none, none)
        self.by_error = revision == 1 or not self.trainer.is_generative
        rows = held_out if self.is_validated else data[:SHOWN_ROWS]
        self.validation = Validation(rng, rows, recipe, model.machine(), self.by_error)
        self.prototypes = find_prototypes(rng, self.data, model.parts.W.size)
        self.due = {math.ceil(self.steps * check / recipe.checks) for check in range(recipe.checks + 1)}

    @property
    def done(self) -> int:
        return len(self.progress.losses)

    @property
    def model(self) -> BoltzmannMachine | Autoencoder:
        model = self.progress.state.model
        theta = self.progress.best_theta if self.recipe.patience else model.theta
        return model.at(theta).finished(self.prototypes)

    def check(self, pool: Sampler) -> None:
        progress, model = self.progress, self.progress.state.model
        if not self.is_validated or self.done not in self.due or self.done in progress.checked_steps:
            return
        if self.by_error:
            loss, shown = self.validation.restore(pool, model.machine())
        elif self.trainer.samples_jointly:  # judged as a device would run it, and at no cost to that device
            brief, effective = BriefSampler(without_settings(pool)), progress.state.effective.machine()
            loss, shown = self.validation.by_likelihood(brief, effective), progress.examples
        else:
            loss, shown = self.validation.by_likelihood(pool, model.machine()), progress.examples
        if not self.recipe.patience or loss < progress.checked_errors.min(initial=np.inf):
            progress = progress._replace(best_theta=model.theta, examples=shown)
        self.progress = progress._replace(
            checked_steps=np.append(progress.checked_steps, self.done),
            checked_errors=np.append(progress.checked_errors, loss),
        )

    def finish(self, pool: Sampler) -> None:
        """Restores some rows, if no check has."""
        if not self.progress.examples.size and not self.trainer.samples_jointly:
            error, shown = self.validation.restore(
                pool, self.model, None if self.is_validated else SHOWN_ROWS
            )
            self.progress = self.progress._replace(examples=shown, task_error=error)

    def ending(self) -> Ending | None:
        errors, patience = self.progress.checked_errors, self.recipe.patience
        if self.done == self.steps:
            return "finished"
        return "stopped early" if patience and len(errors) - 1 - errors.argmin() >= patience else None

    def step(self, pool: Sampler) -> None:
        # Each step has a generator of its own, so a checkpoint needs no random state.
        rng = np.random.default_rng([self.recipe.seed, self.done + 1])
        examples = self.data[rng.integers(self.data.shape[0], size=self.trainer.batch)]
        batch = self.recipe.minibatch(rng, examples)
        state, loss = self.trainer.step(rng, self.progress.state, pool, *batch, self.schedule)
        require_sound(state, loss)
        progress = self.progress._replace(state=state, losses=np.append(self.progress.losses, loss))
        if progress.task_error is not None:  # a callback had stopped the run, and it has been resumed
            progress = progress._replace(examples=np.zeros(0), task_error=None)
        self.progress = progress

    def run(self, ending: Ending, resumed_from: int) -> Run:
        progress = self.progress
        errors = progress.checked_errors.tolist()
        loss = min(errors if self.recipe.patience else errors[-1:], default=None)
        return Run(
            model=self.model,
            ending=ending,
            losses=progress.losses,
            validation=dict(zip(map(int, progress.checked_steps), errors, strict=True)),
            measure=self.validation.measure,
            validation_loss=loss,
            validation_error=loss if self.by_error or not self.is_validated else progress.task_error,
            do_nothing_error=self.validation.do_nothing_error if self.is_validated else None,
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
    callback: Callable[[Run], object] | None = None,
    **recipe: Any,
) -> Run:
    """Train a machine on the rows of `data`.

    Ctrl-C, or a spent budget or quota, ends the run and returns it.

    Args:
        pool: A `Client`, an `Engine`, or anything else with their `sample`.
        data: `[examples, V]`, as numpy or scipy.sparse. Its values are 0/1, or all -1/+1, or grey levels
            between 0 and 1, which are read as probabilities. The machine's units are always 0/1.
        start: A model to go on from.
        sampler, options: For every job. CD and PCD draw uncoupled units themselves, unless one is given.
        checkpoint: If this file exists, the run goes on from it, to the result that an unbroken one has.
        budget: The most jobs and QPU time to spend.
        on_step: For a progress bar. Gets the steps done, the steps in all, and the last validation loss.
        callback: Gets the `Run` so far after each step, with its model and losses. If it returns True, the
            run stops early.
        recipe: The fields of `Recipe`, such as `method`, `units`, `hidden`, `steps`, `k` and `weight_decay`.

    Raises:
        InvalidRequest: The data or a setting is wrong, or `checkpoint` belongs to another run or is in use.
        Diverged: The loss or a parameter went out of range.
    """
    rows, plan = as_examples(data, "data"), Recipe.for_start(recipe, start)
    if plan.trainer.samples_jointly and plan.k is None:
        plan = plan.model_copy(update={"k": (options or {}).get("num_sweeps")})
    plan.schedule(plan.trainer, rows.shape[0])  # a wrong setting is refused before any pretraining
    usage = Usage()
    if (pretrainer := plan.trainer.pretrainer) and start is None:
        pretraining: dict[str, Any] = recipe | dict.fromkeys(("steps", "batch", "rate", "patience"))
        pretraining |= {"method": pretrainer, "separate_decoder": False}
        shared: dict[str, Any] = {
            "sampler": sampler,
            "options": options,
            "budget": budget,
            "on_step": on_step,
            "callback": callback,
        }
        place = Path(checkpoint).with_suffix(f".{pretrainer}.npz") if checkpoint else None
        if checkpoint and place and Path(checkpoint).exists() and not place.exists():
            raise InvalidRequest(f"{checkpoint} belongs to another run; choose a new place")
        with checkpoints.held(checkpoint):
            first = train(pool, rows, checkpoint=place, **shared, **pretraining)
        if first.ending != "finished":
            return first
        start, usage = first.model, first.usage
    # One thread: more would take the cores that the sampler needs, and could round differently on resuming.
    with threadpool_limits(1), checkpoints.held(checkpoint):
        is_resumed = checkpoint and Path(checkpoint).exists()
        revision = checkpoints.revision(checkpoint) if checkpoint and is_resumed else checkpoints.REVISION
        loop = _Loop(rows, plan, start, usage, revision)
        model = loop.progress.state.model
        identity = {name: value for name, value in plan if name not in SHAPE_FIELDS} | {
            **{name: getattr(loop.trainer, name) for name in ("steps", "batch", "rate")},
            "revision": revision,
            "data": _digest(rows) if checkpoint else None,
            "units": model.hidden_units,
            "graph": _digest(
                model.edges, model.visible_edges, *([] if model.links is None else [model.links, model.nodes])
            ),
            "starting model": _digest(*(start.matrices() if revision == 1 else start.arrays()).values())
            if start and checkpoint
            else None,
            "sampler": sampler or "auto",
            "options": json.dumps(dict(options or {}), sort_keys=True, default=str),
        }
        if checkpoint and is_resumed:
            loop.progress = checkpoints.load(checkpoint, identity, loop.progress)
        settings = {name: value for name, value in {"sampler": sampler, "options": options}.items() if value}
        meter = Meter(with_settings(pool, **settings), budget, loop.progress.usage)

        def save() -> None:
            if checkpoint and loop.done:
                checkpoints.save(checkpoint, identity, loop.progress)

        return _drive(loop, meter, save, on_step, callback)


def _drive(
    loop: _Loop,
    pool: Sampler,
    save: Callable[[], None],
    on_step: Callable[[int, int, float | None], None],
    callback: Callable[[Run], object] | None,
) -> Run:
    resumed_from, saved_at = loop.done, time.monotonic()
    try:
        while True:
            loop.check(pool)
            errors = loop.progress.checked_errors
            on_step(loop.done, loop.steps, float(errors[-1]) if len(errors) else None)
            answer = (
                callback(loop.run("running", resumed_from)) if callback and loop.done > resumed_from else None
            )
            if ending := loop.ending() or ("stopped early" if answer is True or answer is np.True_ else None):
                loop.finish(pool)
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
