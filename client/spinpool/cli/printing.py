"""Prints what the pool says, as aligned columns or as JSON."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pydantic_core

if TYPE_CHECKING:
    from spinpool.wire.status import ResultSummary
    from spinpool.wire.users import Account


def printable(text: object) -> str:
    """Other people's names and labels must not be able to steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def print_json(value: object) -> None:
    print(pydantic_core.to_json(value).decode())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(map(printable, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _against(used: float, quota: float | None) -> str:
    return f"{used:,.2f}" + (" (no limit)" if quota is None else f" of {quota:,.10g}")


def print_accounts(accounts: Iterable["Account"]) -> None:
    header = ["USER", "PERIOD", "JOBS", "CPU SECONDS", "QPU SECONDS", "QPU RESERVED", "STORED"]
    rows = (
        [
            account.name + " (disabled)" * account.disabled,
            f"{account.quota.period} from {account.period_start:%F}",
            f"{account.jobs:,}",
            _against(account.cpu_seconds, account.quota.cpu_seconds),
            _against(account.qpu_seconds, account.quota.qpu_seconds),
            f"{account.qpu_seconds_reserved:,.2f}",
            f"{account.stored_bytes / 1e6:,.1f} MB",
        ]
        for account in accounts
    )
    print_table(header, rows)


def describe_result(result: "ResultSummary", largest_cut: float | None = None) -> str:
    verdicts = {True: "converged", False: "NOT converged", None: "convergence unknown"}
    verdict = f", {verdicts[result.diagnostics['converged']]}" if "converged" in result.diagnostics else ""
    betas = " ".join(
        f"{beta:g}" for beta in (result.beta if isinstance(result.beta, list) else [result.beta])
    )
    beta = "" if result.guarantee == "heuristic" else f"beta {betas}, "
    error = f" +- {result.log_z_error:.2g}" if result.log_z_error else ""
    lines = {
        "sampler": f"{result.sampler} ({result.guarantee}{verdict}), {beta}seed {result.seed}",
        "lowest energy": f"{result.lowest_energy:.10g}",
        "mean energy": f"{result.mean_energy:.10g}",
        "ln Z": None if result.log_z is None else f"{result.log_z:.10g}{error}",
        "largest cut": None if largest_cut is None else f"{largest_cut:.10g}",
    }
    count = sum(result.energies.counts)
    trust = textwrap.fill(f"Drew {count:,} sample{'s' * (count != 1)}. {result.verdict}", 79)
    return "\n".join([*(f"{name:15}{value}" for name, value in lines.items() if value), "", trust])
