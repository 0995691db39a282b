"""`spinpool train`."""

import json
import math
import re
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from spinpool import learn
from spinpool.cli import run_report
from spinpool.cli.console import progress_bar
from spinpool.cli.options import Json, SamplerName, SamplerOptions, Seed, parse_options
from spinpool.files.datasets import read_data, read_edges
from spinpool.learn.runs import layout
from spinpool.learn.runs.recipe import DEFAULT_UNITS, Task
from spinpool.learn.trainers.table import DEFAULT_METHOD
from spinpool.model.errors import InvalidRequest
from spinpool.sdk.fallback import pool_or_engine

# Sections of the help.
_METHOD, _DATA, _MODEL = "What to train for", "Reading the data", "The shape of the machine"
_STEPS, _STOPPING = "Training steps", "Checking and stopping"
_EXIT_CODES = {"interrupted": 130, "diverged": 1, "quota spent": 1}


def _graph(given: str | None) -> Any:
    return read_edges(given) if given and Path(given).is_file() else given


def _nodes(given: str) -> list[int]:
    spans = [re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", part.strip()) for part in given.split(",")]
    if not all(spans):
        raise InvalidRequest(
            f"must be numbers and ranges such as 0,5,8-15, not {given!r:.40}", field="--visible-nodes"
        )
    return [node for span in spans if span for node in range(int(span[1]), int(span[2] or span[1]) + 1)]


def _defaults(setting: str) -> str:
    values = (f"{getattr(trainer, setting):g} for {name}" for name, trainer in learn.TRAINERS.items())
    return f"The default is {', '.join(values)}."


def train(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="A table with one example in each row: .npy, .npz, CSV or IDX (MNIST's format). It may be "
            "compressed (.gz, .bz2 or .xz).",
            exists=True,
            dir_okay=False,
        ),
    ],
    out: Annotated[
        Path,
        Option(
            metavar="DIR",
            help="The folder for the model, its learning curves and its pictures. If training is stopped, "
            "the same command resumes it from this folder.",
            file_okay=False,
            rich_help_panel="Where to save",
        ),
    ],
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"The training method, from the list above. The default is {DEFAULT_METHOD}, or joint-pcd "
            "with --graph or --units 0.",
            rich_help_panel=_METHOD,
        ),
    ] = None,
    task: Annotated[
        Task,
        Option(
            metavar="NAME",
            help="The damage that the machine should undo. `denoise` flips each value with probability 0.1. "
            "`blackout` blanks a quarter of each image, and needs square images.",
            rich_help_panel=_METHOD,
        ),
    ] = "denoise",
    threshold: Annotated[
        float | None,
        Option(
            metavar="T",
            help="Turn values of T or more into 1, and the others into 0. Without this or --grey, the values "
            "must already be 0/1 or -1/+1.",
            rich_help_panel=_DATA,
        ),
    ] = None,
    grey: Annotated[
        float | None,
        Option(
            metavar="TOP",
            help="Read the values as grey levels from 0 to TOP, such as 255. Each value divided by TOP is "
            "the probability of a 1.",
            rich_help_panel=_DATA,
        ),
    ] = None,
    key: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Which array to read from an .npz file that holds several.",
            rich_help_panel=_DATA,
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="Leave out a column, such as one of labels. Give its heading, or its number counted from 1. "
            "May be repeated.",
            rich_help_panel=_DATA,
        ),
    ] = None,
    units: Annotated[
        int | None,
        Option(
            metavar="N",
            help=f"The number of hidden units. The default is {DEFAULT_UNITS}, unless a graph, a mask or "
            "--init sets the number.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    hidden: Annotated[
        str | None,
        Option(
            metavar="GRAPH",
            help=f"Which hidden units are coupled to each other: {layout.NAMES}, or a file with two unit "
            "numbers on each line. The default is chain. `none` gives a restricted Boltzmann machine (RBM).",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    visible: Annotated[
        str | None,
        Option(
            metavar="GRAPH",
            help="Which visible units are coupled to each other, named as for --hidden. The default is none.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    mask: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table of 0 and 1, with a row for each visible unit and a column for each hidden unit. "
            "Only pairs with a 1 get a weight. By default all pairs do.",
            exists=True,
            dir_okay=False,
            rich_help_panel=_MODEL,
        ),
    ] = None,
    graph: Annotated[
        str | None,
        Option(
            "--graph",
            metavar="GRAPH",
            help="Put all the units on one graph, such as a chip's, named as for --hidden. It takes the "
            "place of --hidden, --visible and --mask.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    visible_nodes: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="With --graph: the node for each column of the data, as in 0,5,8-15. By default the nodes "
            "are chosen for you.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    separate_decoder: Annotated[
        bool,
        Option(
            "--separate-decoder",
            help="Use a second set of weights from the hidden units back to the visible ones. The model is "
            "then an autoencoder, which restores data better but has no likelihood.",
            rich_help_panel=_MODEL,
        ),
    ] = False,
    init: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Start from this saved model.npz, in place of random weights.",
            exists=True,
            dir_okay=False,
            rich_help_panel=_MODEL,
        ),
    ] = None,
    steps: Annotated[
        int | None,
        Option(metavar="N", help=f"How many steps to take. {_defaults('steps')}", rich_help_panel=_STEPS),
    ] = None,
    batch: Annotated[
        int | None,
        Option(
            metavar="N",
            help=f"How many examples each step uses. {_defaults('batch')}",
            rich_help_panel=_STEPS,
        ),
    ] = None,
    rate: Annotated[
        float | None,
        Option(metavar="NUMBER", help=f"The learning rate. {_defaults('rate')}", rich_help_panel=_STEPS),
    ] = None,
    k: Annotated[
        int | None,
        Option(
            "--k",
            metavar="N",
            help="For cd and pcd: the number of sweeps in each step. A sweep updates every unit once. The "
            "default is 1.",
            rich_help_panel=_STEPS,
        ),
    ] = None,
    weight_decay: Annotated[
        float | None,
        Option(
            metavar="D",
            help="Each step shrinks the weights by the fraction D times the learning rate. The default is "
            "0.01 for field-spsa and 0.1 for cd. For pcd it depends on the number of examples.",
            rich_help_panel=_STEPS,
        ),
    ] = None,
    l1_decay: Annotated[
        float | None,
        Option(
            metavar="D",
            help="For pcd: each step moves every weight towards 0 by D times the learning rate. The default "
            "is 0 for a run of up to 2,000 steps, rising to 0.0015 for a run of 4,000.",
            rich_help_panel=_STEPS,
        ),
    ] = None,
    validation: Annotated[
        float,
        Option(
            metavar="SHARE",
            help="The fraction of the examples that is held out from training, up to 2,000 of them. The "
            "model is checked on these 20 times during the run.",
            rich_help_panel=_STOPPING,
        ),
    ] = 0.1,
    patience: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Stop once N checks in a row show no improvement, and keep the best model. By default "
            "every step is taken.",
            rich_help_panel=_STOPPING,
        ),
    ] = None,
    max_calls: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Stop before making more than N calls to the sampler. By default there is no limit.",
            rich_help_panel=_STOPPING,
        ),
    ] = None,
    max_qpu_seconds: Annotated[
        float | None,
        Option(
            min=0,
            metavar="SECONDS",
            help="Stop before using more QPU time than this. By default there is no limit.",
            rich_help_panel=_STOPPING,
        ),
    ] = None,
    sampler: SamplerName = "auto",
    options: SamplerOptions = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train a Boltzmann machine on a table of binary data.

    The machine has a visible unit for each column of the data, and hidden units that learn features. The
    command uses your pool if you have one, and otherwise runs on this computer.

    To learn the data's distribution, and draw new examples from it:
      pcd         persistent contrastive divergence, the usual choice
      cd          plain contrastive divergence
      joint-pcd   PCD for a machine on any graph (see --graph)

    To restore damaged examples (see --task), even through a noisy device:
      field-spsa  tries small random changes to the hidden units' fields
      spsa        tries small random changes to all parameters; use --init
      bbvi        fits a distribution over the hidden biases and couplings

    SPSA is simultaneous perturbation stochastic approximation, and BBVI is black-box variational inference.

    Example:
      spinpool train digits.npy --out run --method pcd --hidden none
    """
    start = learn.load_model(init) if init else None
    shape = {
        "hidden": _graph(hidden),
        "visible": _graph(visible),
        "graph": _graph(graph),
        "visible_nodes": _nodes(visible_nodes) if visible_nodes else None,
        "mask": read_data(mask, ignore=["none"]) if mask else None,
        "units": units,
        "separate_decoder": separate_decoder,
    }
    schedule = {"steps": steps, "batch": batch, "rate": rate, "validation": validation, "patience": patience}
    schedule |= {"k": k, "weight_decay": weight_decay, "l1_decay": l1_decay}
    recipe = learn.Recipe.for_start({"method": method, "task": task, "seed": seed} | shape | schedule, start)
    settings: dict[str, Any] = {"sampler": sampler, "options": parse_options(options)}
    budget = learn.Budget(max_calls or math.inf, math.inf if max_qpu_seconds is None else max_qpu_seconds)
    if (out / "model.npz").exists() and not any(out.glob("checkpoint*.npz")):
        raise InvalidRequest(f"{out} already holds a model.npz; give another --out, or delete it")
    rows = read_data(data, threshold=threshold, grey=grey, key=key, ignore=ignore or ())
    out.mkdir(parents=True, exist_ok=True)
    share = f"{rows.mean():.0%} of them 1" if grey is None else f"with a mean of {rows.mean():.2f}"
    print(f"Read {len(rows):,} examples of {rows.shape[1]:,} values, {share}.", file=sys.stderr)
    if recipe.trainer.pretrainer and not init:
        first = learn.TRAINERS[recipe.trainer.pretrainer].title
        print(f"There is no --init, so {first} runs first to find starting weights.", file=sys.stderr)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cluster's time limit keeps the model too

    with pool_or_engine() as pool, progress_bar() as progress:
        bar = progress.add_task("Training", visible=False)

        def show(done: int, total: int, error: float | None) -> None:
            title = "Training" if error is None else f"Training, validation loss {error:.4f}"
            progress.update(bar, completed=done, total=total, description=title, visible=True)

        running: dict[str, Any] = {
            "start": start,
            "checkpoint": out / "checkpoint.npz",
            "budget": budget,
            "on_step": show,
        }
        try:
            run = learn.train(pool, rows, **settings | running | dict(recipe))
        except learn.Diverged as error:
            print(f"spinpool: {error}", file=sys.stderr)
            run = error.run
        report = run_report.write(out, run, recipe, is_grey=grey is not None)
    print(json.dumps(report) if as_json else run_report.describe(report))
    raise typer.Exit(_EXIT_CODES.get(run.ending, 0))
