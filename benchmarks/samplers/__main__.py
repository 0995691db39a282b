import argparse

from benchmarks.common import processor
from benchmarks.samplers import (
    accuracy,
    critical,
    easy_problems,
    emulator,
    exact,
    heavy,
    plot,
    scaling,
    speed,
    time_to_error,
)

PARTS = {
    part.__name__.rpartition(".")[2]: part
    for part in (speed, exact, time_to_error, critical, accuracy, easy_problems, scaling, heavy, emulator)
}

parser = argparse.ArgumentParser(description="Prints the tables of docs/benchmarks.md.")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all of them by default")
parser.add_argument("--plot", default="docs/samplers.png", help="where a full run draws its picture")
arguments = parser.parse_args()

print(processor())
measured = {name: PARTS[name].run() for name in arguments.parts or PARTS}
if {"speed", "time_to_error"} <= measured.keys():
    plot.draw(arguments.plot, measured["speed"], measured["time_to_error"])
