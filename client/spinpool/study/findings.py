"""From each run's scores to means, and to verdicts on the two claims."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import sem
from scipy.stats import t as student

from spinpool.model.arrays import Floats
from spinpool.study.design import DEVICES, FOR_LIKELIHOOD, GRAPHS, MANY_UNITS, RIVALS, SPSAS, TASKS, Cell

LIKELIHOOD = "log-likelihood"
_SMALLEST_GAIN = 0.01  # relative; a smaller one is no reason to prefer anything


class Key(NamedTuple):
    data: str
    units: int
    method: str
    device: str
    measure: str
    graph: str


class Gain(NamedTuple):
    """How much better one side is, in the measure's own unit, with the half-width of its 95% interval."""

    mean: float
    margin: float
    verdict: str


def _gain(ours: Floats, theirs: Floats, measure: str) -> Gain:
    """Runs with one seed share their start and their minibatches, so they are compared in pairs."""
    gaps = ours - theirs if measure == LIKELIHOOD else theirs - ours
    mean, margin = float(gaps.mean()), float(student.ppf(0.975, len(gaps) - 1) * sem(gaps))
    side = "better" if mean > 0 else "worse"
    is_small = abs(mean) < _SMALLEST_GAIN * abs(float(theirs.mean()))
    return Gain(
        mean, margin, "no clear difference" if abs(mean) <= margin else f"{side}{' by under 1%' * is_small}"
    )


class Findings:
    def __init__(self, scores: Mapping[Cell, Mapping[str, float]]) -> None:
        by_seed: defaultdict[Key, list[float]] = defaultdict(list)
        self.untouched: dict[tuple[str, str], float] = {}
        for cell, found in scores.items():
            for measure in filter(found.__contains__, (*TASKS, LIKELIHOOD)):
                by_seed[Key(cell.data, cell.units, cell.method, cell.device, measure, cell.graph)].append(
                    found[measure]
                )
            self.untouched |= {(cell.data, task): found[f"untouched {task}"] for task in cell.tested_on}
        self.values = {key: np.array(values) for key, values in by_seed.items()}
        self.datasets = list(dict.fromkeys(key.data for key in self.values))
        self.likelihood_error = max(found.get(f"{LIKELIHOOD} error", 0) for found in scores.values())

    def over_graphs(self, data: str, method: str, device: str, task: str) -> Floats:
        return np.mean([self.values[Key(data, MANY_UNITS, method, device, task, g)] for g in GRAPHS], axis=0)

    def spsa_claim(self) -> dict[tuple[str, str, str], dict[str, Gain]]:
        """Each kind of SPSA against the better of CD and BBVI, averaged over the graphs."""
        claim = {}
        for data, device, task in product(self.datasets, DEVICES, TASKS):
            rival = min((self.over_graphs(data, method, device, task) for method in RIVALS), key=np.mean)
            claim[data, device, task] = {
                method: _gain(self.over_graphs(data, method, device, task), rival, task) for method in SPSAS
            }
        return claim

    def coupling_claim(self) -> dict[Key, dict[str, Gain]]:
        """Each graph against none. Only on the ideal device: the warp's leak follows the edges."""
        return {
            key: {
                graph: _gain(self.values[key._replace(graph=graph)], none, key.measure)
                for graph in GRAPHS[1:]
            }
            for key, none in self.values.items()
            if (key.graph, key.device) == ("none", "ideal")
            and (key.method != FOR_LIKELIHOOD or key.measure == LIKELIHOOD)
        }

    def as_json(self) -> dict[str, Any]:
        def gains(each: dict[str, Gain]) -> dict[str, Any]:
            return {name: gain._asdict() for name, gain in each.items()}

        return {
            "results": [
                key._asdict()
                | {"mean": values.mean(), "standard_error": sem(values), "by_seed": values.tolist()}
                for key, values in self.values.items()
            ],
            "spsa_against_cd_and_bbvi": [
                dict(zip(("data", "device", "task"), place, strict=True)) | gains(each)
                for place, each in self.spsa_claim().items()
            ],
            "couplings_against_none": [
                key._asdict() | gains(each) for key, each in self.coupling_claim().items()
            ],
        }
