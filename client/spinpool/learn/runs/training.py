"""`train`: a whole run of any trainer, with its pretraining, budget and checkpoint."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from threadpoolctl import threadpool_limits

from spinpool.files.atomic import PathLike
from spinpool.learn.models.examples import Examples, as_examples
from spinpool.learn.models.machine import TwoLayers
from spinpool.learn.runs import checkpoint as checkpoints
from spinpool.learn.runs.loop import Loop, drive
from spinpool.learn.runs.meter import UNLIMITED, Budget, Meter, Usage
from spinpool.learn.runs.recipe import SHAPE_FIELDS, Recipe
from spinpool.learn.runs.run import Run
from spinpool.learn.sampling import Sampler, with_settings
from spinpool.model.errors import InvalidRequest


def _digest(*arrays: Any) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.shape}".encode())
        for part in (array.data, array.indices, array.indptr) if issparse(array) else [array]:
            digest.update(np.ascontiguousarray(part).data)
    return f"sha256:{digest.hexdigest()[:16]}"


def _identity(
    loop: Loop,
    rows: Examples,
    start: TwoLayers | None,
    sampler: str | None,
    options: Mapping[str, Any] | None,
) -> dict[str, Any]:
    """All that a checkpoint must share with the run that goes on from it."""
    model = loop.progress.state.model
    start_arrays = start and (start.matrices() if loop.revision == 1 else start.arrays())
    return {name: value for name, value in loop.recipe if name not in SHAPE_FIELDS} | {
        **{name: getattr(loop.trainer, name) for name in ("steps", "batch", "rate")},
        "revision": loop.revision,
        "data": _digest(rows),
        "units": model.hidden_units,
        "graph": _digest(
            model.edges, model.visible_edges, *([] if model.links is None else [model.links, model.nodes])
        ),
        "starting model": _digest(*start_arrays.values()) if start_arrays else None,
        "sampler": sampler or "auto",
        "options": json.dumps(dict(options or {}), sort_keys=True, default=str),
    }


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
        loop = Loop(rows, plan, start, usage, revision)
        identity = _identity(loop, rows, start, sampler, options) if checkpoint else {}
        if checkpoint and is_resumed:
            loop.progress = checkpoints.load(checkpoint, identity, loop.progress)
        settings = {name: value for name, value in {"sampler": sampler, "options": options}.items() if value}
        meter = Meter(with_settings(pool, **settings), budget, loop.progress.usage)

        def save() -> None:
            if checkpoint and loop.done:
                checkpoints.save(checkpoint, identity, loop.progress)

        return drive(loop, meter, save, on_step, callback)
