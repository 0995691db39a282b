"""python -m benchmarks.solving [PART ...]"""

from benchmarks.common import run_parts

run_parts("benchmarks.solving", ["best_known", "equal_time"])
