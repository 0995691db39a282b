"""Decides whether chains have converged. `docs/reference/convergence.md` explains the method.

A fixed limit on R-hat raises false alarms in a large batch. The limits here are tail bounds for independent
snapshots, which grow with the number of statistics.
"""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np

from spinpool.model.arrays import Floats
from spinpool_engine.kernels import mixing
from spinpool_engine.monte_carlo.effort import DIAGNOSTIC_CHAINS
from spinpool_engine.monte_carlo.ensemble import Ensemble

FALSE_ALARM = 1e-4  # for a whole job
_FEWEST_CHAINS = 4
# Snapshots need not be independent. At this autocorrelation time a run is still dozens of such times long.
_TOLERATED_CORRELATION = 2.0
_TILTS = np.geomspace(0.002, 0.95, 40)

UNASSESSED: dict[str, Any] = {"converged": None, "r_hat": None, "ess": None}


@cache
def _log_generating_function(snapshots: int) -> Floats:
    """`ln E exp(tilt * surprise)` of one chain's count, for the chance that makes it largest."""
    counts, chances = np.arange(snapshots + 1), np.geomspace(0.05 / snapshots, 0.5, 60)[:, None]

    def log_likelihood(chance: Floats) -> Floats:
        return np.log(chance**counts * (1 - chance) ** (snapshots - counts))

    ways = np.array([math.comb(snapshots, count) for count in counts], float)
    surprises = log_likelihood(counts / snapshots) - log_likelihood(chances)
    terms = ways * np.exp(log_likelihood(chances) + _TILTS[:, None, None] * surprises)
    return np.log(terms.sum(axis=2)).max(axis=1)


@lru_cache(maxsize=256)
def alarm_limits(chains: int, snapshots: int, statistics: int) -> tuple[float, float]:
    """Chernoff bounds on the surprise of all of a row's chains together, and of any one of them."""
    rarity = math.log(2 * statistics / FALSE_ALARM)
    of_all = float(((chains * _log_generating_function(snapshots) + rarity) / _TILTS).min())
    of_one = rarity + math.log(2 * (chains + 1))
    return _TOLERATED_CORRELATION * of_all, _TOLERATED_CORRELATION * of_one


def assess(ensemble: Ensemble, snapshots: int) -> tuple[dict[str, Any], Floats, float]:
    """The verdict, each row's worst statistic over its limit (an alarm above 1), and the total surprise."""
    task, chains = ensemble.task, ensemble.effort.chains
    if not snapshots or chains < _FEWEST_CHAINS:
        return dict(UNASSESSED), np.zeros(task.rows), 0.0
    worst = np.zeros((task.rows, len(mixing.COLUMNS)))
    mixing.measure_mixing(
        ensemble.chains.ups, ensemble.chains.energies, ensemble.row_starts, chains, snapshots, worst
    )
    of_all, of_one = alarm_limits(
        chains, snapshots, task.rows * (ensemble.chains.ups.shape[1] + len(mixing.QUANTILES))
    )
    excesses = np.maximum(
        worst[:, mixing.SURPRISE_OF_ALL] / of_all, worst[:, mixing.SURPRISE_OF_ONE] / of_one
    )
    alarms = excesses > 1

    # Silence means little if slow chains could have passed, or if all of them were put in one place.
    slowest_passing = 2 * of_all / chains
    given = ensemble.given_chains
    could_tell = slowest_passing <= snapshots / 3 and (not given or chains - given >= DIAGNOSTIC_CHAINS)
    inflation, variance_ratio = (
        worst[:, [mixing.INFLATION, mixing.VARIANCE_RATIO]].max(axis=0).clip(1).tolist()
    )
    verdict = {
        "converged": False if alarms.any() else could_tell or None,
        "r_hat": math.sqrt(variance_ratio),
        "ess": chains * snapshots / inflation,
        "unconverged_rows": int(alarms.sum()),
    }
    return verdict, excesses, float(worst[:, mixing.TOTAL_SURPRISE].sum())
