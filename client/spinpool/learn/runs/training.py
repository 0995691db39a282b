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
    """Train a Boltzmann machine on the rows of `data`.

    Choose the `method` by what you want. For a model that draws new examples and has a good likelihood, use
    `"pcd"`. The default, `"field-spsa"`, learns to repair corrupted examples, and works through a device
    whose warp you do not know.

    Ctrl-C, or a spent budget or quota, ends the run early and returns it. `run.ending` says why it ended.

    Args:
        pool: An `Engine`, a `Client`, or any object with the same `sample` method.
        data: The examples, as a numpy or scipy.sparse matrix of shape `[examples, V]`. The values are 0 or 1,
            or all -1 or +1, or probabilities between 0 and 1. The machine's units are always 0 or 1.
        start: A trained model to continue from. By default the weights start at random.
        sampler: The name of the sampler for every job, such as `"emulator"`. The default is `"auto"`. If you
            give neither this nor `options`, CD and PCD draw uncoupled units themselves, with no job.
        options: That sampler's options.
        checkpoint: A file in which to save the run as it goes. If the file exists, the run resumes from it,
            and ends with the same model as an unbroken run.
        budget: The most jobs and QPU time to spend. By default there is no limit.
        on_step: A function for a progress bar. It is called with the steps done, the steps in all, and the
            last validation loss or None.
        callback: A function that is called with the `Run` so far after each step. If it returns True, the run
            stops early.
        **recipe: Any of the keywords below.

    Other Parameters:
        method (str): `"field-spsa"` (the default), `"spsa"`, `"bbvi"`, `"cd"`, `"pcd"`, `"joint-pcd"`, or a
            name that you added to `TRAINERS`. With `graph` or `units=0`, `"joint-pcd"` is the default, and
            takes the place of `"pcd"`.
        units (int): The number of hidden units. The default is 128, unless `start` or a graph sets it.
        hidden (str | ArrayLike): The couplings between hidden units. Give `"none"` (a restricted Boltzmann
            machine), `"chain"` (the default), `"grid"`, `"complete"`, `"chimera"`, `"chimera(M,N,L)"`,
            `"pegasus(M)"`, `"zephyr(M)"`, an array of edges, or a networkx graph.
        visible (str | ArrayLike): The same for the visible units. The default is `"none"`.
        mask (ArrayLike): A matrix `[V, H]` that is true where a visible and a hidden unit have a weight. By
            default every such pair has one.
        graph (str | ArrayLike): One graph for all the units, in place of `hidden`, `visible` and `mask`.
        visible_nodes (list): With `graph`, the node for each column of the data. By default they are picked
            for you. All other nodes are hidden units.
        separate_decoder (bool): If true, the way back from hidden to visible units gets weights of its own,
            and the model is an `Autoencoder`. The default is false.
        task (str): How examples are corrupted for the machine to repair. `"denoise"` (the default) flips a
            tenth of the pixels, and `"blackout"` sets a quarter of a square image to 0.
        steps (int): The number of training steps. The default is 500 for field SPSA, 1,000 for SPSA and CD,
            300 for BBVI, and 2,000 for PCD.
        batch (int): The number of examples in each step. The default is 256 for both kinds of SPSA, 512 for
            CD, and 128 for BBVI and PCD.
        rate (float): The learning rate. The default is 0.1 for field SPSA, 2 for SPSA, 0.05 for BBVI, 0.08
            for CD, and 0.02 for PCD.
        k (int): For CD and PCD, the number of sweeps in each step. The default is 1, or 5 for joint PCD.
        weight_decay (float): Each step shrinks the weights by this fraction times the learning rate. The
            default is 0.01 for field SPSA and 0.1 for CD. For PCD it is at most 0.2, and falls as the number
            of examples grows.
        l1_decay (float): For PCD, each step moves every weight towards 0 by this times the learning rate. The
            default is 0 for up to 2,000 steps, and rises to 0.0015 at 4,000. For joint PCD it is 0.
        coupling_scale (float): For field SPSA, CD and PCD, a factor on the learning rate of the hidden
            couplings. The default is 1.
        validation (float): The fraction of the examples, up to 2,000 of them, that is held out to check the
            model on. The default is 0.1.
        checks (int): How many times during the run the model is checked. The default is 20.
        patience (int): Stop after this many checks with no improvement, and return the best model instead of
            the last. By default the run makes all of its steps.
        seed (int): Fixes the result. The default is 0.

    Returns:
        The run, with the trained `model` and its losses.

    Raises:
        InvalidRequest: The data or a setting is wrong, or `checkpoint` belongs to another run or is in use.
        NotConverged: The Monte Carlo chains of a job did not converge.
        Diverged: The loss or a parameter went out of range. Try a lower `rate`.

    Examples:
        >>> import numpy as np
        >>> import spinpool
        >>> from spinpool import learn
        >>> data = np.tile([[1, 1, 0, 0], [0, 0, 1, 1]], (50, 1))
        >>> run = learn.train(spinpool.Engine(), data, method="pcd", units=4, hidden="none", steps=300)
        >>> run.ending, run.model.W.shape
        ('finished', (4, 4))
        >>> run.validation[300] < run.validation[0]  # the held-out loss has fallen
        True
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
            raise InvalidRequest(f"{checkpoint} belongs to another run; choose another path")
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
