"""D-Wave's Solver API, as far as `DWaveSampler` uses it, over any backend. The pool does not serve it yet."""
