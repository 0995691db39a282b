"""The study's tables, in Markdown."""

from collections import Counter
from collections.abc import Iterable
from itertools import product

from scipy.stats import sem

from spinpool.learn import TRAINERS
from spinpool.study.design import DEVICES, GRAPHS, MANY_UNITS, METHODS, SPSAS, TASKS
from spinpool.study.findings import LIKELIHOOD, Findings, Gain, Key


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _digits(measure: str) -> int:
    return 2 if measure == LIKELIHOOD else 4


def _mean(findings: Findings, key: Key) -> str:
    values, digits = findings.values[key], _digits(key.measure)
    return f"{values.mean():.{digits}f} ± {sem(values):.{digits}f}"


def _gains(gains: dict[str, Gain], measure: str) -> list[str]:
    digits = _digits(measure)
    return [f"{gain.mean:+.{digits}f} ± {gain.margin:.{digits}f}, {gain.verdict}" for gain in gains.values()]


def _tally(name: str, gains: Iterable[Gain]) -> str:
    counts = Counter(gain.verdict for gain in gains)
    return (
        f"- {name}: "
        + "; ".join(f"{verdict} in {count}" for verdict, count in counts.most_common())
        + f" of {counts.total()}."
    )


def _errors(findings: Findings, data: str) -> list[str]:
    untouched = " and ".join(f"{findings.untouched[data, task]:.4f}" for task in TASKS)
    columns = list(product(DEVICES, TASKS))
    rows = (
        [
            TRAINERS[method].title,
            graph,
            *(_mean(findings, Key(data, MANY_UNITS, method, *column, graph)) for column in columns),
        ]
        for method, graph in product(METHODS, GRAPHS)
    )
    return [
        f"## Test error on {data}",
        f"Per pixel, from one read, with its standard error over seeds. Doing nothing gives {untouched}.",
        _table(["method", "couplings", *(f"{task}, {device}" for device, task in columns)], rows),
    ]


def markdown(findings: Findings) -> str:
    spsa, couplings = findings.spsa_claim(), findings.coupling_claim()
    spsa_rows = ([*place, *_gains(gains, place[2])] for place, gains in spsa.items())
    coupling_rows = (
        [
            key.data,
            str(key.units),
            TRAINERS[key.method].title,
            key.measure,
            _mean(findings, key),
            *_gains(gains, key.measure),
        ]
        for key, gains in couplings.items()
    )
    return "\n\n".join(
        [
            *(part for data in findings.datasets for part in _errors(findings, data)),
            "## Does SPSA have the lowest error?",
            "Its gain over the better of CD and BBVI, averaged over the graphs, with a 95% interval.",
            _table(["data", "device", "task", *(TRAINERS[method].title for method in SPSAS)], spsa_rows),
            "\n".join(
                _tally(f"For {TRAINERS[method].title}", (gains[method] for gains in spsa.values()))
                for method in SPSAS
            ),
            "## Do couplings help?",
            "The gain over no couplings on the ideal device, with a 95% interval. Log-likelihoods are in "
            "nats an image: exact for few units, else estimated to a standard error of at most "
            f"{findings.likelihood_error:.2f}.",
            _table(["data", "units", "method", "measure", "no couplings", *GRAPHS[1:]], coupling_rows),
            "\n".join(
                _tally(f"For {graph}", (gains[graph] for gains in couplings.values())) for graph in GRAPHS[1:]
            ),
        ]
    )
