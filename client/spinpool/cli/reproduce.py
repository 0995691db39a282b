"""`spinpool reproduce`."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from spinpool.cli.console import progress_bar
from spinpool.cli.options import Json
from spinpool.model.extras import needs_extra
from spinpool.sdk.fallback import pool_or_engine


class _Data(StrEnum):
    digits = "digits"
    fashion = "fashion"


def reproduce(
    out: Annotated[
        Path,
        Option(
            metavar="DIR",
            help="The folder for the report and its pictures. If the study is stopped, the same command "
            "resumes it from this folder.",
            file_okay=False,
        ),
    ] = Path("spinpool-study"),
    quick: Annotated[
        bool,
        Option(
            "--quick", help="Take only a few minutes, by using the digits alone, short runs and fewer seeds."
        ),
    ] = False,
    data: Annotated[
        list[_Data] | None,
        Option(
            metavar="NAME",
            help="The images to train on: `digits` (scikit-learn's) or `fashion` (Fashion-MNIST). May be "
            "repeated. The default is both, or `digits` with --quick.",
        ),
    ] = None,
    seeds: Annotated[
        int | None,
        Option(
            min=2,
            metavar="N",
            help="How many times to repeat each run, with another seed. The comparison of couplings uses two "
            "more than this. The default is 3, or 2 with --quick.",
        ),
    ] = None,
    fashion_dir: Annotated[
        Path, Option(metavar="DIR", help="The folder that holds Fashion-MNIST's .gz files.")
    ] = Path("/usr/share/datasets/fashion-mnist"),
    as_json: Json = False,
) -> None:
    """Run a study that compares ways to train a Boltzmann machine.

    The study trains many machines to restore damaged images. It asks which training method has the lowest
    error, on an ideal device and on a distorted one, and whether couplings between hidden units help. The
    full study takes about half an hour. It uses your pool if you have one, and otherwise runs on this
    computer.

    Example:
      spinpool reproduce --quick
    """
    with needs_extra("all"):
        from spinpool.study import design, plots, report, runs
        from spinpool.study.findings import Findings

    names = [name.value for name in data or ([_Data.digits] if quick else _Data)]
    images = {name: runs.load_images(name, fashion_dir) for name in names}
    cells = design.plan(list(images), seeds or (2 if quick else 3))
    folder = out / ("quick-runs" if quick else "runs")
    folder.mkdir(parents=True, exist_ok=True)
    scores = {}
    try:
        with progress_bar() as progress, pool_or_engine() as pool:
            study, bar = runs.Study(pool, folder, images, quick), progress.add_task("Starting")
            for cell in progress.track(cells, description="Runs"):
                progress.update(bar, description=cell.name.replace("_", " "))
                scores[cell] = study.scores(
                    cell, lambda done, total, _: progress.update(bar, completed=done, total=total)
                )
    except KeyboardInterrupt:
        print(
            f"Stopped after {len(scores)} of {len(cells)} runs. Run the same command again to resume.",
            file=sys.stderr,
        )
        raise typer.Exit(130) from None

    findings = Findings(scores)
    tables, summary = report.markdown(findings), json.dumps(findings.as_json())
    (out / "report.md").write_text(f"{tables}\n", encoding="utf-8")
    (out / "results.json").write_text(summary)
    plots.draw_errors(out / "errors.png", findings)
    plots.draw_couplings(out / "couplings.png", findings)
    print(
        summary
        if as_json
        else f"{tables}\n\nWrote report.md, results.json, errors.png and couplings.png in {out}"
    )
