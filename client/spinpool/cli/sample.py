"""`spinpool sample`."""

from typing import Annotated, Any

from typer import Option

from spinpool.cli import problem_files as shared
from spinpool.cli.options import SAMPLING, Json, SamplerName, SamplerOptions, parse_options
from spinpool.cli.printing import describe_result, printable
from spinpool.files import export, reports
from spinpool.files.problems import Instance
from spinpool.model.errors import InvalidRequest, NotConverged
from spinpool.sdk.fallback import pool_or_engine
from spinpool.wire.summary import summarise

_HOW_TO_SET_OPTIONS = (
    "On the command line, these are written as in --sampler auto, --beta 0.5 and --option max_sweeps=100000."
)


def _with_places(options: dict[str, Any], instance: Instance) -> dict[str, Any]:
    """`clamp` names variables as the file does."""
    if not isinstance(clamp := options.get("clamp"), dict):
        return options
    places = {str(label): place for place, label in enumerate(instance.labels)}
    for name in clamp.keys() - places.keys():
        raise InvalidRequest(f"the file has no variable {name!r:.40}", field="clamp")
    return options | {"clamp": {places[name]: value for name, value in clamp.items()}}


def sample(
    file: shared.File,
    sampler: SamplerName = "auto",
    beta: Annotated[
        float,
        Option(
            metavar="NUMBER",
            help="One over the temperature. At 0 every state is equally likely, and a larger beta favours "
            "low energies more strongly.",
            rich_help_panel=SAMPLING,
        ),
    ] = 1.0,
    reads: Annotated[
        int, Option(metavar="N", help="How many samples to draw.", rich_help_panel=SAMPLING)
    ] = 100,
    seed: shared.Seed = None,
    options: SamplerOptions = None,
    format: shared.Format = None,
    vartype: shared.VartypeOption = None,
    maximize: shared.Maximize = None,
    problem: shared.ProblemNumber = None,
    out: shared.Out = None,
    histogram: shared.Picture = None,
    as_json: Json = False,
) -> None:
    """Draw Boltzmann samples of the problem in a file.

    Each state is drawn with a probability proportional to exp(-beta * energy). The command prints a summary
    that says whether the samples can be trusted, and --out saves the samples themselves. It uses your pool
    if you have one, and otherwise runs on this computer.

    Example:
      spinpool sample problem.qubo --beta 2 --reads 1000 --out samples.npz
    """
    instance, info = shared.read_problem(
        file, out, format=format, vartype=vartype, maximize=maximize, problem=problem
    )
    settings: dict[str, Any] = {
        "sampler": sampler,
        "beta": beta,
        "num_reads": reads,
        "seed": seed,
        "options": _with_places(parse_options(options), instance),
    }
    with pool_or_engine() as pool:
        try:
            result = pool.sample(**instance.terms | settings, label=printable(file.name))
        except NotConverged as error:
            raise NotConverged(f"{error}.\n{_HOW_TO_SET_OPTIONS}") from None
    found = reports.sampled(info, instance.labels, dict(result))
    title = shared.heading(info) + ", energy = -objective" * instance.is_negated
    cut = found["cuts"].max() if instance.is_maxcut else None
    saved = f"Wrote {out}." if out else "To save the samples, add --out samples.npz (or .csv or .json)."
    text = f"{title}\n{describe_result(summarise(result), cut)}\n{saved}"
    if out:
        export.write(out, found, result)
    print(export.as_json(found) if as_json else text)
    if histogram:
        shared.draw_energies(histogram, result, title)
