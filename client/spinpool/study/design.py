"""Which runs the study is made of."""

from itertools import product
from typing import NamedTuple

from spinpool.learn import TRAINERS

GRAPHS = ("none", "chain", "chimera")
METHODS = ("cd", "spsa", "field-spsa", "bbvi")
DEVICES = ("ideal", "warped")
TASKS = ("denoise", "blackout")
MANY_UNITS, FEW_UNITS = 128, 16
SPSAS, RIVALS = ("spsa", "field-spsa"), ("cd", "bbvi")  # the two sides of the claim about SPSA
PRETRAINER, PRETRAINED = "cd", ("spsa", "bbvi")
FOR_LIKELIHOOD = "pcd"


class Cell(NamedTuple):
    data: str
    units: int
    graph: str
    method: str
    device: str
    task: str
    seed: int

    @property
    def name(self) -> str:
        return "_".join(map(str, self))

    @property
    def tested_on(self) -> tuple[str, ...]:
        """A generative method trains once, for both tasks."""
        return TASKS if TRAINERS[self.method].is_generative else (self.task,)

    @property
    def start(self) -> "Cell | None":
        return self._replace(method=PRETRAINER, task=TASKS[0]) if self.method in PRETRAINED else None


def plan(datasets: list[str], seeds: int) -> list[Cell]:
    """The full grid, then the runs where couplings should matter more. Starts come before their uses."""

    def grid(
        data: str, units: int, methods: tuple[str, ...], devices: tuple[str, ...], seeds: int
    ) -> list[Cell]:
        return [
            Cell(data, units, graph, method, device, task, seed)
            for seed, device, graph, method in product(range(seeds), devices, GRAPHS, methods)
            for task in (TASKS[:1] if TRAINERS[method].is_generative else TASKS)
        ]

    return [
        cell
        for data in datasets
        for cell in grid(data, MANY_UNITS, METHODS, DEVICES, seeds)
        + grid(data, MANY_UNITS, (FOR_LIKELIHOOD,), ("ideal",), seeds)
        + grid(
            data, FEW_UNITS, ("field-spsa", FOR_LIKELIHOOD), ("ideal",), 2 * seeds
        )  # small machines vary more
    ]
