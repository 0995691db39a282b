"""What `spinpool train` writes and says about a run."""

import csv
import textwrap
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from spinpool.cli.console import can_draw
from spinpool.files import npz
from spinpool.learn import TRAINERS, Autoencoder, BoltzmannMachine, Recipe, Run
from spinpool.learn.models import images

_Sheet = tuple[np.ndarray, str]  # images, and what they can be trusted for
_SHEET = 64  # samples
_TO_GO_ON = {
    "interrupted": "again",
    "budget spent": "with a larger budget",
    "quota spent": "once you have more quota",
}


def _write_curves(path: Path, run: Run) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(
            ["step", "loss", "validation_error" if run.measure == "error per pixel" else "validation_loss"]
        )
        table.writerows(
            [step, loss, run.validation.get(step)] for step, loss in enumerate([None, *run.losses])
        )


def _draw(named: Callable[[str], Path], run: Run, loss: str, sheet: _Sheet | None) -> None:
    from spinpool.files import pictures

    pictures.draw_curves(named("curves.png"), run.losses, run.validation, loss, run.measure)
    if run.model.shape[1]:
        pictures.draw_filters(named("filters.png"), run.model.W)
    if run.examples.size:
        rows = dict(zip(("clean", "corrupted", "restored"), run.examples, strict=True))
        pictures.draw_images(named("reconstructions.png"), rows)
    if sheet:
        pictures.draw_samples(named("samples.png"), *sheet)


def _samples(run: Run, seed: int, is_grey: bool) -> _Sheet | None:
    """Of a machine that was trained for them. A run that was cut short ends at once instead."""
    is_wanted = TRAINERS[run.method].is_generative and run.ending in ("finished", "stopped early")
    if not (is_wanted and isinstance(run.model, BoltzmannMachine)):
        return None
    model = run.model
    if TRAINERS[run.method].samples_jointly:  # as the device that it was trained through runs it
        model = run.state.effective.finished(model.prototypes)
    draws = images.anneal(model, _SHEET, seed)
    return model.visible_chances(*draws) if is_grey and model.shape[1] else draws.visible, draws.verdict


def write(out: Path, run: Run, recipe: Recipe, is_grey: bool) -> dict[str, Any]:
    """The model goes first, so that nothing after it can lose it."""
    files: list[str] = []

    def named(name: str) -> Path:
        files.append(str(out / name))
        return out / name

    if len(run.losses):
        trainer = TRAINERS[run.method]
        run.model.save(named("model.npz"))
        for name, arrays in trainer.outputs(run.state).items():
            npz.write(named(f"{name}.npz"), arrays)
        _write_curves(named("curves.csv"), run)
        if can_draw():
            _draw(named, run, trainer.loss, _samples(run, recipe.seed, is_grey))
    return {
        "ending": run.ending,
        "model": "autoencoder" if isinstance(run.model, Autoencoder) else "Boltzmann machine",
        "steps": len(run.losses),
        "resumed_from": run.resumed_from,
        "task": recipe.task,
        "measure": run.measure,
        "validation_loss": run.validation_loss,
        "validation_error": run.validation_error,
        "do_nothing_error": run.do_nothing_error,
        "usage": asdict(run.usage),
        "files": files,
    }


def describe(report: dict[str, Any]) -> str:
    usage = report["usage"]
    resumed = f" (resumed at step {report['resumed_from']:,})" if report["resumed_from"] else ""
    qpu = f" and {usage['qpu_seconds']:.3f} QPU seconds" if usage["qpu_seconds"] else ""
    calls = f"{usage['calls']:,} call{'s' * (usage['calls'] != 1)} to the sampler"
    cost = f", with {calls}{qpu}" if usage["calls"] else ""
    ending, error = report["ending"].capitalize(), report["validation_error"]
    lines = [f"{ending} after {report['steps']:,} steps{resumed}{cost}."]
    if report["measure"] != "error per pixel" and (loss := report["validation_loss"]) is not None:
        lines.append(
            f"The validation loss is {loss:.2f}. That is the {report['measure']} of the held-out "
            "examples, and lower is better."
        )
    if error is not None:
        lines.append(
            f"On the {report['task']} task, the {report['model']} restores held-out examples with an error "
            f"per pixel of {error:.4f}. Leaving them damaged gives {report['do_nothing_error']:.4f}."
        )
    if needed := _TO_GO_ON.get(report["ending"]):
        lines.append(f"To resume, run the same command {needed}.")
    lines = [textwrap.fill(line, 79) for line in lines]
    if files := report["files"]:
        lines += ["Wrote:", *(f"  {path}" for path in files)]
        lines.append(f"In Python, load the model with spinpool.learn.load_model({files[0]!r}).")
    return "\n".join(lines)
