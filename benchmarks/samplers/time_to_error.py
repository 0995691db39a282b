"""The time to an RMS error of 0.03 in the spins' means on C4 spin glasses, against the exact sampler.

neal's reads are independent, so one run of a setting gives its bias and its variance, and from them the
reads that it needs. It gets the best of those noisy estimates. Our setting is chosen on some seeds, and its
error is then measured on others. The two winners are timed in turns.
"""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import neal
import numpy as np

from benchmarks.common import as_bqm, in_process, interleaved, print_table, spin_glass, timed
from spinpool import graphs

TARGET = 0.03
Problem = tuple[np.ndarray, np.ndarray, np.ndarray]
_SWEEPS = [round(16 * 2 ** (step / 4)) for step in range(48)]
_SEEDS = 40


class Setting(NamedTuple):
    cost: float
    label: str
    run: Callable[..., object]


def best_neal(problem: Problem, beta: float, exact: np.ndarray) -> Setting:
    bqm, sampler, best = as_bqm(*problem), neal.SimulatedAnnealingSampler(), Setting(math.inf, "", print)
    fewest_reads, trial_reads = np.mean(1 - exact**2) / TARGET**2, 6000 if beta <= 1 else 1000
    for sweeps in _SWEEPS[:: 2 if beta <= 1 else 4]:
        if sweeps * fewest_reads > best.cost:  # even with no bias, longer runs cost more
            break
        for start, rule in itertools.product((0.2, 0.5 * beta, beta), ("Gibbs", "Metropolis")):
            if start == beta and sweeps > 300:  # by then annealing is far ahead
                continue
            schedule = {"beta_range": (start, beta), "beta_schedule_type": "linear", "num_sweeps": sweeps}
            run = partial(sampler.sample, bqm, proposal_acceptance_criteria=rule, seed=sweeps, **schedule)
            drawn = run(num_reads=trial_reads)
            means = drawn.record.sample[:, np.argsort(list(drawn.variables))].mean(axis=0)
            spread = float(np.mean(1 - means**2))
            bias = max(float(np.mean((means - exact) ** 2)) - spread / trial_reads, 0)
            reads = math.ceil(spread / (TARGET**2 - bias)) if bias < TARGET**2 else math.inf
            if sweeps * reads < best.cost:
                label = f"{rule}, beta {start:g} to {beta:g}, {sweeps} sweeps, {reads} reads"
                best = Setting(sweeps * reads, label, partial(run, num_reads=reads))
    return best


def _error(run: Callable[..., object], exact: np.ndarray, first_seed: int) -> float:
    results = (run(seed=seed) for seed in range(first_seed, first_seed + _SEEDS))
    return math.sqrt(np.mean([(result.samples.mean(axis=0) - exact) ** 2 for result in results]))


def best_ours(problem: Problem, beta: float, exact: np.ndarray) -> Setting:
    sampler, read_counts = ("gibbs", range(1024, 575, -64)) if beta <= 1 else ("tempering", (512, 1024))
    lengths = [sweeps for sweeps in _SWEEPS if beta <= 1 or sweeps >= 192]  # shorter ones need more ladders
    best = Setting(math.inf, "", print)
    for reads in read_counts:
        for sweeps in itertools.takewhile(lambda s, r=reads, b=best: s * r < b.cost, lengths):
            settings = {
                "sampler": sampler,
                "beta": beta,
                "num_reads": reads,
                "options": {"num_sweeps": sweeps},
            }
            run = partial(in_process, *problem, **settings)
            if _error(run, exact, 0) < 0.97 * TARGET:  # a margin, so that it holds on other seeds
                best = Setting(sweeps * reads, f"`{sampler}`, {sweeps} sweeps, {reads} reads", run)
                break
    return best


def run() -> dict[str, tuple[float, float]]:
    rows, times, by_default = [], {}, []
    for beta, seed in itertools.product((1, 3), range(3)):
        problem = spin_glass(graphs.chimera(4), seed)
        exact = in_process(*problem, beta=beta, options={"marginals": True}).marginals
        ours, peer = best_ours(problem, beta, exact), best_neal(problem, beta, exact)
        our_time, peer_time = interleaved({"ours": ours.run, "neal": peer.run}, rounds=4, burst=5).values()
        times[f"beta {beta}\nglass {seed}"] = our_time, peer_time
        our_cells = [f"{our_time * 1e3:.3g}", ours.label, f"{_error(ours.run, exact, 100):.3f}"]
        rows.append(
            [
                f"{beta}, {seed}",
                *our_cells,
                f"{peer_time * 1e3:.0f}",
                peer.label,
                f"{peer_time / our_time:.0f}",
            ]
        )
        if beta == 3:
            seconds, result = timed(
                partial(in_process, *problem, beta=3, sampler="tempering", num_reads=1000)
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
