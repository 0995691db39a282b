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
_LENGTH = "How long to search"  # a section of the help


def solve(
    file: shared.File,
    seed: shared.Seed = None,
    time_limit: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help="Search for this long, unless a solution is proven optimal sooner.",
            rich_help_panel=_LENGTH,
        ),
    ] = None,
    effort: Annotated[
        float,
        Option(
            min=1e-6,
            max=1e3,
            metavar="NUMBER",
            help="How much work the search may do, if there is no --time-limit. 1 allows roughly ten "
            "seconds, and 10 allows ten times as much. The search ends sooner if it keeps finding the same "
            "energy.",
            rich_help_panel=_LENGTH,
        ),
    ] = 1.0,
    format: shared.Format = None,
    vartype: shared.VartypeOption = None,
    maximize: shared.Maximize = None,
    problem: shared.ProblemNumber = None,
    out: shared.Out = None,
    histogram: shared.Picture = None,
    as_json: Json = False,
) -> None:
    """Find the lowest energy of the problem in a file.

    The command prints the best solution that it finds, and says whether that is proven to be optimal. Ctrl-C
    ends the search early, and prints the best solution so far. It uses your pool if you have one, and
    otherwise runs on this computer.

    Example:
      spinpool solve problem.qubo --time-limit 10 --out solution.csv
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
    unproven = (
        "the best found before the search was stopped"
        if best.was_stopped
        else "the best found, not proven optimal"
    )
    verdict = "proven optimal" if best.is_optimal else unproven
    lines = {"maximum" if instance.is_negated else "lowest energy": f"{found['energy']:.10g} ({verdict})"}
    if instance.is_maxcut:
        lines["cut"] = f"{found['cut']:.10g}"
    if constraints := constraints_met(best.result.diagnostics):
        lines["constraints"] = constraints
    for number, variables in enumerate(best.result.diagnostics["broken"], 1):
        lines[f"broken rule {number}"] = printable(
            " ".join(str(instance.labels[variable]) for variable in variables)
        )
    fits = len(best.sample) <= _SHOWN_VARIABLES
    elsewhere = f"saved in {out}" if out else "too long to show; add --out solution.csv to save it"
    lines["solution"] = " ".join(map(str, best.sample)) if fits else elsewhere
    text = "\n".join([shared.heading(info), *(f"{name:15}{value}" for name, value in lines.items())])
    if out:
        export.write(out, found)
    print(export.as_json(found) if as_json else text)
    if histogram:
        drawn = best.result.model_copy(update={"energies": info.objective(best.result.energies)})
        shared.draw_energies(histogram, drawn, shared.heading(info))
