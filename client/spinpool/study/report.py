"""The study's tables, in Markdown."""

from collections import Counter
from collections.abc import Iterable
from itertools import product

from scipy.stats import sem

from spinpool.learn import TRAINERS
from spinpool.model.arrays import Floats
from spinpool.study.design import DEVICES, METHODS, SHAPES, SPSAS, TASKS
from spinpool.study.findings import LIKELIHOOD, Findings, Gain, Key
from spinpool.study.runs import SIZES


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _digits(measure: str) -> int:
    return 2 if measure == LIKELIHOOD else 4


def _mean(values: Floats, measure: str) -> str:
    return f"{values.mean():.{_digits(measure)}f} ± {sem(values):.{_digits(measure)}f}"


def _gain(gain: Gain, measure: str) -> str:
    return f"{gain.mean:+.{_digits(measure)}f} ± {gain.margin:.{_digits(measure)}f}, {gain.verdict}"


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
            *(_mean(findings.errors(data, method, *column), column[1]) for column in columns),
        ]
        for method in METHODS
    )
    return [
        f"## Test error on {data}",
        "Error per pixel from one sample, with its standard error over seeds. "
        f"Doing nothing gives {untouched}.",
        _table(["method", *(f"{task}, {device}" for device, task in columns)], rows),
    ]


def _coupling_row(findings: Findings, key: Key, gain: Gain) -> list[str]:
    couplings, fields, changed = findings.sizes[key].values()
    scores = _mean(findings.uncoupled(key), key.measure), _gain(gain, key.measure)
    sizes = f"{couplings:.1f}", f"{fields:.1f}", f"{changed:.1%}"
    return [key.data, SHAPES[key.shape].title, key.graph, key.measure, *scores, *sizes]


def markdown(findings: Findings) -> str:
    spsa, couplings = findings.spsa_claim(), findings.coupling_claim()
    spsa_rows = (
        [*place, *(_gain(gain, place[2]) for gain in gains.values())] for place, gains in spsa.items()
    )
    return "\n\n".join(
        [
            *(part for data in findings.datasets for part in _errors(findings, data)),
            "## Does SPSA have the lowest error?",
            "Its gain over the better of CD and BBVI, with a 95% interval.",
            _table(["data", "device", "task", *(TRAINERS[method].title for method in SPSAS)], spsa_rows),
            "\n".join(
                _tally(f"For {TRAINERS[method].title}", (gains[method] for gains in spsa.values()))
                for method in SPSAS
            ),
            "## Do couplings help?",
            "The gain over no couplings on the ideal device, with a 95% interval from runs that are paired "
            "by seed. Errors are field SPSA's. Log-likelihoods are PCD's, in nats an image: exact, or on the "
            f"chip estimated to a standard error of at most {findings.likelihood_error:.2f}. The couplings "
            "and the hidden units' fields are root mean squares.",
            _table(
                ["data", "machine", "graph", "measure", "no couplings", "gain", *SIZES],
                (_coupling_row(findings, key, gain) for key, gain in couplings.items()),
            ),
            "\n".join(
                _tally(
                    f"With {SHAPES[shape].title}",
                    (gain for key, gain in couplings.items() if key.shape == shape),
                )
                for shape in dict.fromkeys(key.shape for key in couplings)
            ),
        ]
    )
