"""The steps of a run: minibatches, validation, early stopping, and the ways that it can end."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spinpool.learn.chains import BriefSampler
from spinpool.learn.models.examples import Examples
from spinpool.learn.models.machine import Autoencoder, BoltzmannMachine, TwoLayers
from spinpool.learn.models.prototypes import find_prototypes
from spinpool.learn.runs.meter import BudgetSpent, Usage
from spinpool.learn.runs.recipe import Recipe
from spinpool.learn.runs.run import Diverged, Ending, Run
from spinpool.learn.runs.validation import MOST_ROWS, SHOWN_ROWS, Validation
from spinpool.learn.sampling import Sampler, without_settings
from spinpool.model.arrays import Floats
from spinpool.model.errors import InvalidRequest, QuotaExceeded

_SAVE_SECONDS = 10
_LARGEST_PARAMETER = 1e6  # far past any useful model, and far short of overflow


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


class Loop:
    """A run in progress. `revision` is that of the trainers which it was started with."""

    def __init__(
        self, data: Examples, recipe: Recipe, start: TwoLayers | None, usage: Usage, revision: int
    ) -> None:
        self.recipe, self.trainer, self.revision = recipe, recipe.trainer, revision
        if revision == 1 and (first := self.trainer.first_revision):
            self.trainer = replace(self.trainer, schedule=first.schedule, init=first.init, step=first.step)
        self.steps = self.trainer.steps
        rng = np.random.default_rng(recipe.seed)
        held_out, self.data = _split(rng, data, recipe.validation)
        self.is_validated = bool(held_out.shape[0])
        if recipe.patience and not self.is_validated:
            raise InvalidRequest(
                "needs validation data, and none is held out; raise `validation`", field="patience"
            )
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


def drive(
    loop: Loop,
    pool: Sampler,
    save: Callable[[], None],
    on_step: Callable[[int, int, float | None], None],
    callback: Callable[[Run], object] | None,
) -> Run:
    """Steps, checks and saves until the run ends, for whatever reason."""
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
