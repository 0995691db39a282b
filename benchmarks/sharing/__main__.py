"""python -m benchmarks.sharing [PART ...]"""

from benchmarks.common import run_parts

run_parts(
    "benchmarks.sharing", ["crashes", "resuming", "turns", "extremes", "crowds", "backups", "search", "load"]
)
