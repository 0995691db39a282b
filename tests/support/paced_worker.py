"""`spinpool worker`, with tiny slices. Each takes TESTS_PACE seconds more, and adds a byte to TESTS_TALLY."""

import os
import time

from spinpool.cli.main import main
from spinpool_engine.monte_carlo.ensemble import VectorEnsemble


def _paced(*args, run_blocks=VectorEnsemble._run_blocks):
    time.sleep(float(os.environ["TESTS_PACE"]))
    with open(os.environ["TESTS_TALLY"], "ab") as tally:
        tally.write(b".")
    run_blocks(*args)


if __name__ == "__main__":
    VectorEnsemble._run_blocks, VectorEnsemble.updates_per_slice = _paced, 1
    main()
