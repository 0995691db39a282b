"""Which runs the study is made of."""

from itertools import product
from typing import NamedTuple

GRAPHS = ("none", "chain", "chimera")
METHODS = ("cd", "spsa", "field-spsa", "bbvi")
DEVICES = ("ideal", "warped")
TASKS = ("denoise", "blackout")
MANY_UNITS, FEW_UNITS = 128, 16
BY_LIKELIHOOD = ("cd", "pcd")  # these train once, and are tested on both tasks
FROM_CD = ("spsa", "bbvi")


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
        return TASKS if self.method in BY_LIKELIHOOD else (self.task,)

    @property
    def start(self) -> "Cell | None":
        return self._replace(method="cd", task=TASKS[0]) if self.method in FROM_CD else None


def plan(datasets: list[str], seeds: int) -> list[Cell]:
    """The full grid, then the runs where couplings should matter more. Starts come before their uses."""

    def grid(
        data: str, units: int, methods: tuple[str, ...], devices: tuple[str, ...], seeds: int
    ) -> list[Cell]:
        return [
            Cell(data, units, graph, method, device, task, seed)
            for seed, device, graph, method in product(range(seeds), devices, GRAPHS, methods)
            for task in (TASKS[:1] if method in BY_LIKELIHOOD else TASKS)
        ]

    return [
        cell
        for data in datasets
        for cell in grid(data, MANY_UNITS, METHODS, DEVICES, seeds)
        + grid(data, MANY_UNITS, ("pcd",), ("ideal",), seeds)
        + grid(data, FEW_UNITS, ("field-spsa", "pcd"), ("ideal",), 2 * seeds)  # small machines vary more
    ]
