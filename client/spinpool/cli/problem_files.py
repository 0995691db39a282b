"""What `spinpool sample` and `spinpool solve` share: a problem file in, and files out."""

import sys
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer import Argument, Option

from spinpool.cli.printing import printable
from spinpool.files import export, problems
from spinpool.files.problems import Instance
from spinpool.files.reports import read_described
from spinpool.model.errors import InvalidRequest
from spinpool.model.extras import needs_extra
from spinpool.model.limits import MAX_SEED
from spinpool.model.problem import Vartype
from spinpool.model.result import Result
from spinpool.wire.files import FileInfo


def _check_place(path: Path | None, kinds: tuple[str, ...]) -> Path | None:
    """Before the work is done, so that a slip does not lose it."""
    if path and path.suffix.lower() not in kinds:
        raise typer.BadParameter(f"must end in {' or '.join(kinds)}")
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _check_out(path: Path | None) -> Path | None:
    return _check_place(path, export.KINDS)


def _check_picture(path: Path | None) -> Path | None:
    if path:
        with needs_extra("all"):
            import matplotlib  # noqa: F401
    return _check_place(path, (".png", ".svg", ".pdf"))


File = Annotated[
    Path, Argument(help="A problem file, which may end in .gz, .bz2 or .xz.", exists=True, dir_okay=False)
]
Format = Annotated[
    problems.Format | None,
    Option(
        metavar="NAME", help=f"Where the file does not settle it: {', '.join(get_args(problems.Format))}."
    ),
]
VartypeOption = Annotated[
    Vartype | None,
    Option(
        help="SPIN is -1/+1 and BINARY is 0/1. For a matrix, or COO with no header.", case_sensitive=False
    ),
]
Maximize = Annotated[
    bool | None,
    Option(
        "--maximize/--minimize",
        help="Which way the file's objective is to go.",
        show_default="as the file says, or else minimize",
    ),
]
ProblemNumber = Annotated[
    int | None, Option(min=1, metavar="N", help="Which problem of an OR-Library file that has several.")
]
Seed = Annotated[int | None, Option(min=0, max=MAX_SEED, metavar="N", help="Fixes the outcome.")]
Out = Annotated[
    Path | None, Option(help="Also write a .json, .csv or .npz.", dir_okay=False, callback=_check_out)
]
Picture = Annotated[
    Path | None, Option(help="Draw the energies in this file.", dir_okay=False, callback=_check_picture)
]


def read_problem(file: Path, out: Path | None, **how: Any) -> tuple[Instance, FileInfo]:
    if out and out.exists() and out.samefile(file):
        raise InvalidRequest(f"--out would overwrite the problem in {file}")
    instance, info = read_described(file, **how)
    for note in info.notes:
        print(f"{file}: {note}", file=sys.stderr)
    return instance, info


def heading(info: FileInfo) -> str:
    return f"{printable(info.name)}: {info.description}"


def draw_energies(path: Path, result: Result, title: str) -> None:
    from spinpool.files.pictures import draw_histogram
    from spinpool.wire.summary import summarise

    draw_histogram(path, summarise(result).energies, title)
