"""The time to an RMS error of 0.03 in the spins' means on C4 spin glasses, against the exact sampler.

neal's reads are independent, so one run of a setting gives its bias and its variance, and from them the
reads that it needs. It gets the best of those noisy estimates. Our setting is chosen on some seeds, and its
error is then measured on others.
"""

import itertools
import math
from functools import partial
from typing import Any

import neal
import numpy as np

from benchmarks.common import as_bqm, in_process, interleaved, print_table, spin_glass, timed
from spinpool import graphs

TARGET = 0.03
Problem = tuple[np.ndarray, np.ndarray, np.ndarray]
_SWEEPS = [round(4 * 2 ** (step / 2)) for step in range(28)]
_READS = (1024, 896, 768, 640, 512, 384, 256)
_SEEDS = 40


def best_neal(problem: Problem, beta: float, exact: np.ndarray) -> tuple[float, str]:
    bqm, sampler, best = as_bqm(*problem), neal.SimulatedAnnealingSampler(), (math.inf, "none reached it")
    variance, trial_reads = float(np.mean(1 - exact**2)), 6000 if beta <= 1 else 1000
    for sweeps in _SWEEPS[:: 1 if beta <= 1 else 2]:
        for start, rule in itertools.product((0.2, 0.5 * beta, beta), ("Gibbs", "Metropolis")):
            if start == beta and sweeps > 300:  # by then annealing is far ahead
                continue
            schedule = {"beta_range": (start, beta), "beta_schedule_type": "linear", "num_sweeps": sweeps}
            run = partial(sampler.sample, bqm, proposal_acceptance_criteria=rule, seed=sweeps, **schedule)
            seconds, drawn = timed(partial(run, num_reads=trial_reads))
            means = drawn.record.sample[:, np.argsort(list(drawn.variables))].mean(axis=0)
            spread = float(np.mean(1 - means**2))
            bias = max(float(np.mean((means - exact) ** 2)) - spread / trial_reads, 0)
            if bias < TARGET**2:
                reads = math.ceil(spread / (TARGET**2 - bias))
                setting = f"{rule}, beta {start:g} to {beta:g}, {sweeps} sweeps, {reads} reads"
                best = min(best, (seconds * reads / trial_reads, setting))
        if 2 * seconds / trial_reads * variance / TARGET**2 > best[0]:  # even with no bias, longer is slower
            break
    return best


def best_ours(problem: Problem, beta: float, exact: np.ndarray) -> tuple[float, str, float]:
    def error(job: dict[str, Any], first_seed: int) -> float:
        runs = (in_process(*problem, **job, seed=seed) for seed in range(first_seed, first_seed + _SEEDS))
        return math.sqrt(np.mean([(run.samples.mean(axis=0) - exact) ** 2 for run in runs]))

    best: tuple[float, dict[str, Any]] = (0.05, {})
    for sampler, reads in itertools.product(("gibbs", "tempering")[:: 1 if beta <= 1 else -1], _READS):
        for sweeps in _SWEEPS:
            job = {"sampler": sampler, "beta": beta, "num_reads": reads, "options": {"num_sweeps": sweeps}}
            seconds = interleaved({"": partial(in_process, *problem, **job)}, rounds=3)[""]
            if seconds > best[0]:
                break
            if error(job, 0) < 0.95 * TARGET:  # a margin, so that it holds on other seeds
                best = (seconds, job)
                break
    job = best[1]
    seconds = interleaved({"": partial(in_process, *problem, **job)}, rounds=51)[""]
    setting = f"`{job['sampler']}`, {job['options']['num_sweeps']} sweeps, {job['num_reads']} reads"
    return seconds, setting, error(job, 100)


def run() -> dict[str, tuple[float, float]]:
    rows, times, by_default = [], {}, []
    for beta, seed in itertools.product((1, 3), range(3)):
        problem = spin_glass(graphs.chimera(4), seed)
        exact = in_process(*problem, beta=beta, options={"marginals": True}).marginals
        (ours, setting, error), (theirs, their_setting) = (
            f(problem, beta, exact) for f in (best_ours, best_neal)
        )
        times[f"beta {beta}\nglass {seed}"] = ours, theirs
        rows.append(
            [
                f"{beta}, {seed}",
                f"{ours * 1e3:.3g}",
                setting,
                f"{error:.3f}",
                f"{theirs * 1e3:.0f}",
                their_setting,
                f"{theirs / ours:.0f}",
            ]
        )
        if beta == 3:
            seconds, result = timed(
                partial(in_process, *problem, beta=beta, sampler="tempering", num_reads=1000)
            )
            gap = math.sqrt(np.mean((result.samples.mean(axis=0) - exact) ** 2))
            by_default.append(
                [str(seed), f"{gap:.3f}", str(result.diagnostics["num_sweeps"]), f"{seconds * 1e3:.0f}"]
            )
    header = ["beta, glass", "ours, ms", "setting", "error", "neal, ms", "its best setting", "ratio"]
    print_table(f"Time to an RMS error of {TARGET}", header, rows)
    print_table(
        "`tempering` with no options, 1,000 reads, beta 3", ["glass", "error", "sweeps", "ms"], by_default
    )
    return times
