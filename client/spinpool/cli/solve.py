"""`spinpool solve`."""

from typing import Annotated

from typer import Option

from spinpool import solving
from spinpool.cli import problem_files as shared
from spinpool.cli.options import Json
from spinpool.cli.printing import printable
from spinpool.files import export, reports
from spinpool.model.result import constraints_met
from spinpool.sdk.fallback import pool_or_engine

_SHOWN_VARIABLES = 60


def solve(
    file: shared.File,
    seed: shared.Seed = None,
    time_limit: Annotated[float | None, Option(help="Seconds to search, in place of --effort.")] = None,
    effort: Annotated[
        float, Option(min=1e-6, max=1e3, help="Times the usual most work, of some ten seconds.")
    ] = 1.0,
    format: shared.Format = None,
    vartype: shared.VartypeOption = None,
    maximize: shared.Maximize = None,
    problem: shared.ProblemNumber = None,
    out: shared.Out = None,
    histogram: shared.Picture = None,
    as_json: Json = False,
) -> None:
    """Find a problem file's lowest energy, through your pool or else in this process.

    Ctrl-C ends the search, and gives the best so far.
    """
    instance, info = shared.read_problem(
        file, out, format=format, vartype=vartype, maximize=maximize, problem=problem
    )
    with pool_or_engine() as pool:
        best = solving.solve(
            pool,
            **instance.terms,
            seed=seed,
            time_limit=time_limit,
            effort=effort,
            label=printable(file.name),
        )
    found = reports.solved(info, instance.labels, best.energy, best.sample, best.result.diagnostics)
    unproven = "the best so far; stopped" if best.was_stopped else "the best found; not proven"
    verdict = "proven optimal" if best.is_optimal else unproven
    lines = {"maximum" if instance.is_negated else "lowest energy": f"{found['energy']:.10g} ({verdict})"}
    if instance.is_maxcut:
        lines["cut"] = f"{found['cut']:.10g}"
    if constraints := constraints_met(best.result.diagnostics):
        lines["constraints"] = constraints
    for number, variables in enumerate(best.result.diagnostics["broken"], 1):
        lines[f"broken {number}"] = printable(
            " ".join(str(instance.labels[variable]) for variable in variables)
        )
    fits = len(best.sample) <= _SHOWN_VARIABLES
    lines["sample"] = (
        " ".join(map(str, best.sample)) if fits else f"in {out}" if out else "give --out or --json to see it"
    )
    text = "\n".join([shared.heading(info), *(f"{name:15}{value}" for name, value in lines.items())])
    if out:
        export.write(out, found)
    print(export.as_json(found) if as_json else text)
    if histogram:
        drawn = best.result.model_copy(update={"energies": info.objective(best.result.energies)})
        shared.draw_energies(histogram, drawn, shared.heading(info))
