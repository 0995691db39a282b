"""Default calls on generated problems with exact answers: how many are answered, and how many wrongly."""

import itertools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from benchmarks.common import print_table
from spinpool import NotConverged
from spinpool_engine.work import work
from tests.support import families
from tests.support.adversarial import TUNED, UNTUNED
from tests.support.families import in_three_forms
from tests.support.seeded import fields
from tests.support.solved import Solved

Family = Callable[[np.random.Generator, int], Solved]

FIRST_SEED = 1000  # the tests, and all tuning, use lower ones
READS = (100, 200, 500)
LARGEST_FOR_MANY_READS, LARGEST_FOR_LN_Z = 300, 100


class Outcome(NamedTuple):
    family: str
    sampler: str
    size: int
    seconds: float
    faults: list[str] | None  # None if there was no answer


def _attempt(family: Family, problem: Solved, patience: float, **settings: Any) -> Outcome:
    """A job counts as refused after `patience` seconds, and as many again for each 200 variables."""
    size, started, faults = len(problem.h), time.process_time(), None
    slices = work(fields(**problem.terms, **settings))
    try:
        while time.process_time() - started < patience * (1 + size / 200):
            next(slices)
    except StopIteration as end:
        assert end.value.diagnostics["converged"], "it must be too wide for `exact`"
        faults = problem.faults(end.value)
    except NotConverged:
        pass
    if faults:
        print(f"wrong {faults}: {family.__name__} of {size} variables, with {settings}", flush=True)
    return Outcome(family.__name__, settings["sampler"], size, time.process_time() - started, faults)


def _attempts(family: Family, size: int, seed: int, patience: float) -> list[Outcome]:
    forms, found = in_three_forms(family, size, seed), []
    for k, problem in enumerate(forms):
        reads = READS[(seed + k) % 3 * (size <= LARGEST_FOR_MANY_READS)]
        found.append(_attempt(family, problem, patience, sampler="auto", num_reads=reads, seed=3 * seed + k))
    if size <= LARGEST_FOR_LN_Z and seed % 2:
        found.append(_attempt(family, forms[seed % 3], patience, sampler="tempering", seed=seed))
    return found


def _row(name: str, outcomes: list[Outcome]) -> list[str]:
    cells = [name, f"{min(o.size for o in outcomes)} to {max(o.size for o in outcomes)}"]
    for sampler in ("auto", "tempering"):
        own = [o for o in outcomes if o.sampler == sampler]
        answered = [o for o in own if o.faults is not None]
        cells += [f"{len(answered):,} of {len(own):,}", str(sum(bool(o.faults) for o in answered))]
    return [*cells, f"{np.median([o.seconds for o in outcomes if o.sampler == 'auto']):.2f}"]


def report(title: str, kinds: Sequence[Family], sizes: Sequence[int], patience: float) -> None:
    """One problem of each family at each size."""
    cases = itertools.product(enumerate(sizes), kinds)
    jobs = [(family, size, FIRST_SEED + k, patience) for (k, size), family in cases]
    with ProcessPoolExecutor() as processes:
        outcomes = [o for found in processes.map(_attempts, *zip(*jobs, strict=True)) for o in found]
    names = [family.__name__ for family in kinds]
    print_table(
        f"{title}: {len(jobs):,} problems",
        ["family", "variables", "`auto` answered", "wrong", "`tempering` answered", "wrong", "median s"],
        [_row(name.replace("_", " "), [o for o in outcomes if o.family == name]) for name in names]
        + [_row("all", outcomes)],
    )


def usual() -> None:
    sizes = 30 * 32 ** np.linspace(0, 1, 40) ** 3  # most are small, and the largest is near 1,000
    report("Usual families", families.FAMILIES, sizes.astype(int).tolist(), patience=5)


def tuned() -> None:
    report("Families made to break it, which it was then tuned on", TUNED, [120], patience=1)


def untuned() -> None:
    report("The last round of such families, which it was not tuned on", UNTUNED, [40, 100], patience=5)
