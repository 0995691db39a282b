import argparse
from pathlib import Path

from benchmarks.common import processor
from benchmarks.samplers import (
    accuracy,
    critical,
    defaults,
    easy_problems,
    emulator,
    exact,
    heavy,
    lattices,
    plot,
    rbm,
    scaling,
    speed,
    time_to_error,
    updates,
)

PARTS = {
    part.__name__.rpartition(".")[2]: part
    for part in (
        speed,
        exact,
        time_to_error,
        defaults,
        rbm,
        updates,
        critical,
        lattices,
        accuracy,
        easy_problems,
        scaling,
        heavy,
        emulator,
    )
}

parser = argparse.ArgumentParser(description="Prints the tables of docs/benchmarks/sampling.md.")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all of them by default")
parser.add_argument("--plots", default="docs/images", type=Path, help="the folder for the pictures")
arguments = parser.parse_args()

print(processor())
measured = {name: PARTS[name].run() for name in arguments.parts or PARTS}
if {"speed", "time_to_error"} <= measured.keys():
    plot.draw(arguments.plots / "samplers.png", measured["speed"], measured["time_to_error"])
if "defaults" in measured:
    plot.draw_defaults(arguments.plots / "defaults.png", measured["defaults"])
