"""From a problem file to a report in the file's own terms, for the commands and the dashboard alike."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

from spinpool.files import problems
from spinpool.files.problems import Instance
from spinpool.model.arrays import Spins
from spinpool.model.result import is_feasible
from spinpool.wire.files import SHOWN_VARIABLES, FileInfo

_WITHOUT_A_DIRECTION = ("qbsolv", "biqmac", "orlib")
_LONGEST_NAME = 100


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def read_described(path: Path, **how: Any) -> tuple[Instance, FileInfo]:
    """`how` is as for `problems.read`."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        instance = problems.read(path, **how)
    notes = [str(warning.message) for warning in caught]
    if instance.format in _WITHOUT_A_DIRECTION and how.get("maximize") is None and not instance.is_negated:
        advice = "To maximise it, as OR-Library's bqp problems need, give --maximize."
        notes.append(f"does not say whether to minimise or maximise, so it is minimised. {advice}")
    format = "dimacs graph as max-cut" if instance.format == "dimacs" else instance.format
    kind = "-1/+1" if instance.vartype == "SPIN" else "0/1"
    variables, edges = _counted(len(instance.h), "variable"), _counted(len(instance.J), "edge")
    return instance, FileInfo(
        name=path.name,
        format=instance.format,
        description=f"{format}, {variables} ({kind}), {edges}",
        vartype=instance.vartype,
        num_variables=len(instance.h),
        variables=[str(label)[:_LONGEST_NAME] for label in instance.labels[:SHOWN_VARIABLES]],
        is_maximized=instance.is_negated,
        cut_at_zero=float(instance.cut(0)) if instance.is_maxcut else None,
        notes=notes,
    )


def sampled(file: FileInfo, variables: Sequence[Hashable], result: Mapping[str, Any]) -> dict[str, Any]:
    """A result's fields, with what the file adds. Its energies stay those that were sampled."""
    cuts = {} if file.cut_at_zero is None else {"cuts": file.cuts(result["energies"])}
    return {**result, "variables": list(variables), "is_maximized": file.is_maximized, **cuts}


def solved(
    file: FileInfo, variables: Sequence[Hashable], energy: float, sample: Spins, diagnostics: dict[str, Any]
) -> dict[str, Any]:
    found = {
        "energy": file.objective(energy),
        "sample": sample,
        "variables": list(variables),
        "is_optimal": diagnostics["is_optimal"],
        "is_feasible": is_feasible(diagnostics),
        "is_maximized": file.is_maximized,
    }
    return found | ({} if file.cut_at_zero is None else {"cut": float(file.cuts(energy))})
