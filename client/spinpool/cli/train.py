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
from spinpool.learn.runs.recipe import Task
from spinpool.learn.trainers.table import DEFAULT_METHOD
from spinpool.model.errors import InvalidRequest
from spinpool.sdk.fallback import pool_or_engine

_DATA, _MODEL, _RUN = "Data", "Model", "The run"
_GRAPHS = f"{layout.NAMES}, or a file with two unit numbers on each line"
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


def train(
    data: Annotated[
        Path, typer.Argument(help=".npy, .npz, CSV or IDX; may end in .gz.", exists=True, dir_okay=False)
    ],
    out: Annotated[Path, Option(help="Where the files go. The same command resumes there.", file_okay=False)],
    method: Annotated[
        str | None,
        Option(
            metavar="M",
            help=f"One of {', '.join(learn.TRAINERS)}.",
            show_default=f"{DEFAULT_METHOD}; joint-pcd with --graph",
        ),
    ] = None,
    task: Task = "denoise",
    sampler: SamplerName = "auto",
    options: SamplerOptions = None,
    threshold: Annotated[float | None, Option(help="Read this or more as 1.", rich_help_panel=_DATA)] = None,
    grey: Annotated[
        float | None,
        Option(metavar="TOP", help="Read a value over TOP as the chance of a 1.", rich_help_panel=_DATA),
    ] = None,
    key: Annotated[str | None, Option(help="The array of an .npz.", rich_help_panel=_DATA)] = None,
    ignore: Annotated[
        list[str] | None, Option(help="A column's heading or number; may be repeated.", rich_help_panel=_DATA)
    ] = None,
    hidden: Annotated[
        str | None, Option(help=f"{_GRAPHS}.", show_default="chain", rich_help_panel=_MODEL)
    ] = None,
    visible: Annotated[
        str | None, Option(help="As --hidden.", show_default="none", rich_help_panel=_MODEL)
    ] = None,
    units: Annotated[
        int | None, Option(help="Hidden units.", show_default="128", rich_help_panel=_MODEL)
    ] = None,
    graph: Annotated[
        str | None, Option(help="As --hidden, but one graph for all the units.", rich_help_panel=_MODEL)
    ] = None,
    visible_nodes: Annotated[
        str | None,
        Option(
            help="Its node for each column, as in 0,5,8-15.",
            show_default="spread out",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    mask: Annotated[
        Path | None,
        Option(
            help="A table of 0 and 1 in W's shape: where it has weights.",
            exists=True,
            dir_okay=False,
            rich_help_panel=_MODEL,
        ),
    ] = None,
    separate_decoder: Annotated[
        bool, Option("--separate-decoder", help="Train an autoencoder instead.", rich_help_panel=_MODEL)
    ] = False,
    init: Annotated[
        Path | None,
        Option(help="A model to start from.", exists=True, dir_okay=False, rich_help_panel=_MODEL),
    ] = None,
    steps: Annotated[int | None, Option(show_default="by method", rich_help_panel=_RUN)] = None,
    batch: Annotated[int | None, Option(show_default="by method", rich_help_panel=_RUN)] = None,
    rate: Annotated[float | None, Option(show_default="by method", rich_help_panel=_RUN)] = None,
    k: Annotated[
        int | None,
        Option("--k", help="CD's and PCD's sweeps a step.", show_default="1", rich_help_panel=_RUN),
    ] = None,
    weight_decay: Annotated[float | None, Option(show_default="by method", rich_help_panel=_RUN)] = None,
    l1_decay: Annotated[
        float | None,
        Option(help="PCD's pull of each weight to 0.", show_default="by the steps", rich_help_panel=_RUN),
    ] = None,
    validation: Annotated[float, Option(help="The share held out.", rich_help_panel=_RUN)] = 0.1,
    patience: Annotated[
        int | None, Option(help="Stop after this many of the 20 checks show no gain.", rich_help_panel=_RUN)
    ] = None,
    max_calls: Annotated[int | None, Option(min=1, help="A budget in jobs.", rich_help_panel=_RUN)] = None,
    max_qpu_seconds: Annotated[
        float | None, Option(min=0, help="A budget in QPU time.", rich_help_panel=_RUN)
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train a Boltzmann machine on rows of data, through your pool or else in this process."""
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
    print(f"Read {len(rows):,} rows of {rows.shape[1]:,} values, {share}.", file=sys.stderr)
    if recipe.trainer.pretrainer and not init:
        first = learn.TRAINERS[recipe.trainer.pretrainer].title
        print(f"With no --init, a default run of {first} comes first, for the weights.", file=sys.stderr)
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
