"""D-Wave's Solver API, as far as `DWaveSampler` and the `dwave` command use it."""
