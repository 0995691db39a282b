"""`spinpool sample`."""

from typing import Annotated, Any

from typer import Option

from spinpool.cli import problem_files as shared
from spinpool.cli.options import Json, SamplerName, SamplerOptions, parse_options
from spinpool.cli.printing import describe_result, printable
from spinpool.files import export, reports
from spinpool.files.problems import Instance
from spinpool.model.errors import InvalidRequest
from spinpool.sdk.fallback import pool_or_engine
from spinpool.wire.summary import summarise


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
    beta: Annotated[float, Option(help="The inverse temperature.")] = 1.0,
    reads: int = 100,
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
    """Draw Boltzmann samples of a problem file, through your pool or else in this process."""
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
        result = pool.sample(**instance.terms | settings, label=printable(file.name))
    found = reports.sampled(info, instance.labels, dict(result))
    title = shared.heading(info) + ", negated" * instance.is_negated
    text = f"{title}\n{describe_result(summarise(result))}"
    if instance.is_maxcut:
        text += f"\n{'largest cut':15}{found['cuts'].max():.10g}"
    if out:
        export.write(out, found, result)
    print(export.as_json(found) if as_json else text)
    if histogram:
        shared.draw_energies(histogram, result, title)
