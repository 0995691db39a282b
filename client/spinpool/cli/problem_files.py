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
        raise typer.BadParameter(f"the file's name must end in {' or '.join(kinds)}")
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


_READING, _OUTPUT = "Reading the file", "Saving the result"  # sections of the help

File = Annotated[
    Path,
    Argument(
        metavar="FILE",
        help="An Ising, QUBO or max-cut problem, in any format that --format lists. It may be compressed "
        "(.gz, .bz2 or .xz).",
        exists=True,
        dir_okay=False,
    ),
]
Format = Annotated[
    problems.Format | None,
    Option(
        metavar="NAME",
        help=f"The file's format: {', '.join(get_args(problems.Format))}. By default it is recognised from "
        "the file, and you are told if several formats fit.",
        rich_help_panel=_READING,
    ),
]
VartypeOption = Annotated[
    Vartype | None,
    Option(
        metavar="SPIN|BINARY",
        help="Whether the variables are -1/+1 (SPIN) or 0/1 (BINARY). Needed only if the file does not say, "
        "as with a plain matrix.",
        case_sensitive=False,
        rich_help_panel=_READING,
    ),
]
Maximize = Annotated[
    bool | None,
    Option(
        "--maximize/--minimize",
        help="Whether high or low values of the file's objective are good. By default it is minimised, "
        "unless the file says to maximise it.",
        show_default=False,
        rich_help_panel=_READING,
    ),
]
ProblemNumber = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="Which problem to read from an OR-Library file that holds several. The first is 1.",
        rich_help_panel=_READING,
    ),
]
Seed = Annotated[
    int | None,
    Option(
        min=0,
        max=MAX_SEED,
        metavar="N",
        help="The seed of the random numbers. The same seed gives the same result, unless a time limit or a "
        "QPU is involved. By default each run has a new seed.",
    ),
]
Out = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Save the result in this file, whose name must end in .npz, .csv or .json.",
        dir_okay=False,
        callback=_check_out,
        rich_help_panel=_OUTPUT,
    ),
]
Picture = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Draw a histogram of the energies in this .png, .svg or .pdf file. Needs matplotlib.",
        dir_okay=False,
        callback=_check_picture,
        rich_help_panel=_OUTPUT,
    ),
]


def read_problem(file: Path, out: Path | None, **how: Any) -> tuple[Instance, FileInfo]:
    if out and out.exists() and out.samefile(file):
        raise InvalidRequest(f"--out would overwrite the problem in {file}; choose another name")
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
