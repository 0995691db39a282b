"""`spinpool sample` and `spinpool solve`."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer import Argument, Option

from spinpool import solving
from spinpool.cli.options import Json, SamplerName, SamplerOptions, parse_options
from spinpool.cli.tables import describe_result, printable
from spinpool.files import problems, results
from spinpool.files.problems import Instance
from spinpool.model.errors import InvalidRequest
from spinpool.model.extras import needs_extra
from spinpool.model.limits import MAX_SEED
from spinpool.model.problem import Vartype
from spinpool.model.result import Result
from spinpool.sdk.local import running_or_local
from spinpool.wire.summary import summarise

_SHOWN_VARIABLES = 60


def _check_place(path: Path | None, kinds: tuple[str, ...]) -> Path | None:
    """Before the work is done, so that a slip does not lose it."""
    if path and path.suffix.lower() not in kinds:
        raise typer.BadParameter(f"must end in {' or '.join(kinds)}")
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _check_out(path: Path | None) -> Path | None:
    return _check_place(path, results.KINDS)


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


def _read(file: Path, out: Path | None, **how: Any) -> Instance:
    if out and out.exists() and out.samefile(file):
        raise InvalidRequest(f"--out would overwrite the problem in {file}")
    with warnings.catch_warnings(record=True) as notes:
        instance = problems.read(file, **how)
    for note in notes:
        print(f"{file}: {note.message}", file=sys.stderr)
    if (
        instance.format in ("qbsolv", "biqmac", "orlib")
        and how["maximize"] is None
        and not instance.is_negated
    ):
        advice = "If high is, as in OR-Library's bqp sets, give --maximize."
        print(f"{file} does not say which way to go, so low is good. {advice}", file=sys.stderr)
    return instance


def _with_places(options: dict[str, Any], instance: Instance) -> dict[str, Any]:
    """`clamp` names variables as the file does."""
    if not isinstance(clamp := options.get("clamp"), dict):
        return options
    places = {str(label): place for place, label in enumerate(instance.labels)}
    for name in clamp.keys() - places.keys():
        raise InvalidRequest(f"the file has no variable {name!r:.40}", field="clamp")
    return options | {"clamp": {places[name]: value for name, value in clamp.items()}}


def _heading(file: Path, instance: Instance) -> str:
    kind = "-1/+1" if instance.vartype == "SPIN" else "0/1"
    size = f"{len(instance.h):,} variables of {kind}, {len(instance.J):,} edges"
    format = "dimacs graph as max-cut" if instance.format == "dimacs" else instance.format
    return f"{printable(file.name)}: {format}, {size}"


def _deliver(
    found: dict[str, Any], text: str, result: Result, out: Path | None, histogram: Path | None, as_json: bool
) -> None:
    if out:
        results.write(out, found)
    print(results.as_json(found) if as_json else text)
    if histogram:
        from spinpool.files.pictures import draw_histogram

        draw_histogram(histogram, summarise(result).energies, text.partition("\n")[0])


def sample(
    file: File,
    sampler: SamplerName = "auto",
    beta: Annotated[float, Option(help="The inverse temperature.")] = 1.0,
    reads: int = 100,
    seed: Seed = None,
    options: SamplerOptions = None,
    format: Format = None,
    vartype: VartypeOption = None,
    maximize: Maximize = None,
    problem: ProblemNumber = None,
    out: Out = None,
    histogram: Picture = None,
    as_json: Json = False,
) -> None:
    """Draw Boltzmann samples of a problem file, through your pool or else a temporary one."""
    instance = _read(file, out, format=format, vartype=vartype, maximize=maximize, problem=problem)
    settings: dict[str, Any] = {
        "sampler": sampler,
        "beta": beta,
        "num_reads": reads,
        "seed": seed,
        "options": _with_places(parse_options(options), instance),
    }
    with running_or_local() as pool:
        result = pool.sample(**instance.terms | settings, label=printable(file.name))
    found: dict[str, Any] = dict(result) | {
        "variables": list(instance.labels),
        "is_maximized": instance.is_negated,
    }
    text = (
        f"{_heading(file, instance)}{', negated' * instance.is_negated}\n{describe_result(summarise(result))}"
    )
    if instance.is_maxcut:
        found["cuts"] = instance.cut(result.energies)
        text += f"\n{'largest cut':15}{found['cuts'].max():.10g}"
    _deliver(found, text, result, out, histogram, as_json)


def solve(
    file: File,
    seed: Seed = None,
    effort: Annotated[
        float, Option(min=1e-6, max=1e3, help="Times the usual most work, of some ten seconds.")
    ] = 1.0,
    format: Format = None,
    vartype: VartypeOption = None,
    maximize: Maximize = None,
    problem: ProblemNumber = None,
    out: Out = None,
    histogram: Picture = None,
    as_json: Json = False,
) -> None:
    """Find a problem file's lowest energy, through your pool or else a temporary one."""
    instance = _read(file, out, format=format, vartype=vartype, maximize=maximize, problem=problem)
    with running_or_local() as pool:
        best = solving.solve(pool, **instance.terms, seed=seed, effort=effort, label=printable(file.name))
    sign = -1 if instance.is_negated else 1  # energies are given in the file's own terms
    found = {
        "energy": sign * best.energy + 0.0,
        "sample": best.sample,
        "variables": list(instance.labels),
        "is_optimal": best.is_optimal,
        "is_maximized": instance.is_negated,
    }
    verdict = "proven optimal" if best.is_optimal else "the best found by annealing"
    lines = {"maximum" if instance.is_negated else "lowest energy": f"{found['energy']:.10g} ({verdict})"}
    if instance.is_maxcut:
        found["cut"] = float(instance.cut(best.energy))
        lines["cut"] = f"{found['cut']:.10g}"
    fits = len(best.sample) <= _SHOWN_VARIABLES
    lines["sample"] = (
        " ".join(map(str, best.sample)) if fits else f"in {out}" if out else "give --out or --json to see it"
    )
    text = "\n".join([_heading(file, instance), *(f"{name:15}{value}" for name, value in lines.items())])
    _deliver(
        found,
        text,
        best.result.model_copy(update={"energies": sign * best.result.energies}),
        out,
        histogram,
        as_json,
    )
