"""`solve` against the better peer at equal time, on families that it was not tuned on.

Each seed is another problem, and sizes take turns. SEEDS sets how many are run for the longer time.
"""

import os
from collections import Counter

import numpy as np

from benchmarks.common import one_core, print_table
from benchmarks.solving.families import UNTUNED
from benchmarks.solving.solvers import load_kernels, solvers_for, terms_of

SEEDS = {0.1: 10, 3.0: int(os.environ.get("SEEDS", 10))}


def main() -> None:
    rows = []
    with one_core():
        load_kernels()
        for family, sizes in UNTUNED.items():
            outcomes, variables = {seconds: Counter() for seconds in SEEDS}, []
            for seed in range(max(SEEDS.values())):
                terms = terms_of(family(np.random.default_rng(100 + seed), sizes[1 - seed % 2]))
                solvers = solvers_for(terms)
                variables.append(len(terms["h"]))
                for seconds in (seconds for seconds, count in SEEDS.items() if seed < count):
                    ours, *theirs = (solver(seconds, seed) for solver in solvers.values())
                    gap, rounding = ours - min(theirs), 1e-13 * np.abs(terms["J"]).sum()
                    outcomes[seconds][int(gap > rounding) - int(gap < -rounding)] += 1
            counts = [" / ".join(str(own[sign]) for sign in (-1, 0, 1)) for own in outcomes.values()]
            rows.append(
                [family.__name__.replace("_", " "), f"{min(variables):,} to {max(variables):,}", *counts]
            )
    print_table(
        "Better / equal / worse", ["family", "variables", *(f"{seconds:g} s" for seconds in SEEDS)], rows
    )
