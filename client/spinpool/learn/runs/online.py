"""Training on data that comes in pieces, with no end known in advance."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from spinpool.learn.models.examples import Examples
from spinpool.learn.runs.loop import require_sound
from spinpool.learn.runs.recipe import Recipe
from spinpool.learn.sampling import Sampler
from spinpool.model.arrays import Floats


class Stream(NamedTuple):
    state: Any  # the trainer's own
    losses: Floats
    examples: int  # seen so far


def begin(recipe: Recipe, examples: Examples) -> Stream:
    model = recipe.start(np.random.default_rng(recipe.seed), examples, None)
    return Stream(recipe.trainer.init(model), np.zeros(0), 0)


def feed(pool: Sampler, stream: Stream, recipe: Recipe, examples: Examples) -> Stream:
    """One pass over `examples`, in a random order. Raises `FloatingPointError` if that diverges."""
    trainer, count, done = recipe.trainer, examples.shape[0], len(stream.losses)
    rng, state, losses = np.random.default_rng([recipe.seed, done + 1]), stream.state, []
    batches = np.array_split(rng.permutation(count), -(-count // trainer.batch))
    # A schedule may bring the rate to 0 at its end, so the end is kept at least as far off as the start is.
    trainer = replace(trainer, steps=max(trainer.steps, 2 * (done + len(batches))))
    schedule = recipe.schedule(trainer, stream.examples + count)
    with threadpool_limits(1):
        for rows in batches:
            state, loss = trainer.step(rng, state, pool, *recipe.minibatch(rng, examples[rows]), schedule)
            require_sound(state, loss)
            losses.append(loss)
    return Stream(state, np.append(stream.losses, losses), stream.examples + count)
